package issues

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// probeKillLag bounds the time from a probe's last failure to the kill that it causes.
const probeKillLag = time.Minute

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
	if kill.Message == "FailedPostStartHook" {
		return "postStart hook"
	}
	if probe := probeIn(kill.Message); probe != "" {
		return probe
	}
	// When no other container is left running, the message is just "Stopping container NAME".
	failure := during("Unhealthy", func(event *corev1.Event) bool {
		head, _, _ := strings.Cut(event.Message, ":") // the rest is the probe's own output
		return probeIn(head) != "" && !firstSeen(event).After(lastSeen(kill)) && !isOlder(event, lastSeen(kill).Add(-probeKillLag))
	})
	if failure == nil {
		return ""
	}
	head, _, _ := strings.Cut(failure.Message, ":")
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

// isAboutContainer takes an event with no field path to be about a pod's only container.
func (e *exam) isAboutContainer(event *corev1.Event, container string) bool {
	if name := containerOf(event); name != "" {
		return name == container
	}
	return len(e.Pod.Spec.Containers) == 1 && e.Pod.Spec.Containers[0].Name == container
}
