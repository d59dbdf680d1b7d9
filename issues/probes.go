package issues

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/internal/kube/podstate"
)

const (
	// probeKillLag bounds the time from a probe's last failure to the kill that it causes.
	probeKillLag = time.Minute
	// eventBurst is how many warnings about one pod a kubelet sends before it drops all but one in five minutes.
	eventBurst = 25
	// combinedPrefix starts an event that stands for many of one reason, of which it keeps the last message and the first container.
	combinedPrefix = "(combined from similar events): "
)

// killedFor names the probe or hook for which the kubelet killed a container in
// the run that ended with exit, if any. Only events show this.
func (e *exam) killedFor(container string, exit *corev1.ContainerStateTerminated) string {
	if len(e.Events) == 0 {
		return ""
	}
	during := func(reason string, match func(*corev1.Event) bool) *corev1.Event {
		return e.lastEvent(func(event *corev1.Event) bool {
			return event.Reason == reason && e.isAboutContainer(event, container) && !isOlder(event, exit.StartedAt.Time) && match(event)
		})
	}
	// A hook also fails if its container exits first, so the exit bounds the event.
	inTime := func(event *corev1.Event) bool {
		return exit.FinishedAt.IsZero() || firstSeen(event).Unix() <= exit.FinishedAt.Unix()
	}
	if during("FailedPostStartHook", inTime) != nil {
		return "postStart hook"
	}
	kill := during("Killing", inTime)
	if kill == nil {
		return "" // a probe that fails now and then kills nothing
	}
	if messageOf(kill) == "FailedPostStartHook" {
		return "postStart hook"
	}
	if probe := probeIn(kill.Message); probe != "" {
		return probe
	}
	// When no other container is left running, the message is just "Stopping container NAME".
	failure := during("Unhealthy", func(event *corev1.Event) bool {
		return failedProbe(event) != "" && !firstSeen(event).After(lastSeen(kill)) && !isOlder(event, lastSeen(kill).Add(-probeKillLag))
	})
	if failure != nil {
		return failedProbe(failure)
	}
	if e.warningsAreIncomplete() && !e.wasBeingStopped(lastSeen(kill)) {
		return probeOf(podstate.Container(e.Pod, container))
	}
	return ""
}

// warningsAreIncomplete reports whether the kubelet may have dropped or overwritten the event of a probe's failure.
func (e *exam) warningsAreIncomplete() bool {
	var warnings int32
	for i := range e.Events {
		switch event := &e.Events[i]; {
		case !isAbout(event, e.Pod) || event.Type != corev1.EventTypeWarning || isSchedulingFailure(event):
		case event.Reason == "Unhealthy" && isCombined(event):
			return true
		case event.Series != nil:
			warnings += min(event.Series.Count, eventBurst)
		default:
			warnings += min(max(event.Count, 1), eventBurst)
		}
	}
	return warnings >= eventBurst
}

// wasBeingStopped reports whether the kubelet had a reason to stop the whole pod at that time.
func (e *exam) wasBeingStopped(at time.Time) bool {
	deleted := e.deletion()
	return e.Pod.Status.Reason != "" || podstate.Condition(e.Pod, corev1.DisruptionTarget, corev1.ConditionTrue) != nil ||
		deleted.requested && !deleted.at.Add(-deleted.doubt-deletionMargin).After(at)
}

func failedProbe(unhealthy *corev1.Event) string {
	head, _, _ := strings.Cut(messageOf(unhealthy), ":") // the rest is the probe's own output
	return probeIn(head)
}

// probeIn returns the probe that a message names, if it is one that can kill.
func probeIn(message string) string {
	message = strings.ToLower(message)
	for _, probe := range [...]string{"liveness probe", "startup probe"} {
		if strings.Contains(message, probe) {
			return probe
		}
	}
	return ""
}

// probeOf names the probes that can kill the container, which may be nil.
func probeOf(c *corev1.Container) string {
	switch {
	case c == nil || c.LivenessProbe == nil && c.StartupProbe == nil:
		return ""
	case c.StartupProbe == nil:
		return "liveness probe"
	case c.LivenessProbe == nil:
		return "startup probe"
	}
	return "liveness or startup probe"
}

// isAboutContainer takes an event with no field path to be about a pod's only container.
func (e *exam) isAboutContainer(event *corev1.Event, container string) bool {
	if name := containerOf(event); name != "" {
		return name == container
	}
	return len(e.Pod.Spec.Containers) == 1 && e.Pod.Spec.Containers[0].Name == container
}

func isCombined(event *corev1.Event) bool { return strings.HasPrefix(event.Message, combinedPrefix) }

func messageOf(event *corev1.Event) string { return strings.TrimPrefix(event.Message, combinedPrefix) }
