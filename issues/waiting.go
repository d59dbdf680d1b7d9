package issues

import (
	"cmp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/internal/podstate"
)

const containersStarting = "the pod's containers are starting"

// containerProgress judges the containers of a pod that has not ended.
func (e *exam) containerProgress() finding {
	if s := e.blockingInit(); s != nil {
		return e.initProgress(s)
	}
	f := healthy
	for s, init := range podstate.Statuses(e.Pod) {
		switch {
		case s.State.Running != nil:
		case !e.counts(s.Name, init) && hasRun(s):
			// A proxy or sidecar that has started may come and go as it likes.
		default:
			f = worse(f, e.notRunning(s))
		}
	}
	return f
}

// blockingInit returns the init container that the rest of the pod waits for.
func (e *exam) blockingInit() *corev1.ContainerStatus {
	if e.Pod.Status.Phase == corev1.PodRunning || e.condition(corev1.PodInitialized, corev1.ConditionTrue) != nil {
		return nil
	}
	for i := range e.Pod.Status.InitContainerStatuses {
		s := &e.Pod.Status.InitContainerStatuses[i]
		if isSidecar(e.Pod, s.Name) {
			if s.State.Running == nil || s.Started != nil && !*s.Started {
				return s
			}
		} else if s.State.Terminated == nil || s.State.Terminated.ExitCode != 0 {
			return s
		}
	}
	return nil
}

func (e *exam) initProgress(s *corev1.ContainerStatus) finding {
	if s.State.Running == nil {
		if f := e.notRunning(s); f.Kind != "" {
			return f
		}
		return starting(containersStarting, time.Time{})
	}
	since := e.stageStart()
	if !isSidecar(e.Pod, s.Name) {
		return e.initRunning(s.Name, since)
	}
	if deadline, ok := e.quiet(since, e.grace.Starting); ok {
		return starting(containersStarting, deadline)
	}
	return e.after(since, e.grace.Starting, e.problem(KindStuckStarting, ActionRetry, BlameUnknown,
		"is held up by sidecar "+s.Name+", which has not passed its startup probe", "").in(s.Name))
}

// initRunning reports a slow init container, and gives up on it only if Grace.Init is set.
func (e *exam) initRunning(container string, since time.Time) finding {
	if deadline, ok := e.quiet(since, min(e.grace.Starting, cmp.Or(e.grace.Init, e.grace.Starting))); ok {
		return starting("the pod is running an init container", deadline)
	}
	f := e.problem(KindStuckStarting, ActionRetry, BlameUnknown, "is held up by init container "+container+", which is still running", "").in(container)
	if e.grace.Init > 0 {
		return e.after(since, e.grace.Init, f)
	}
	f.since = since
	return f.waitingUntil(time.Time{})
}

// notRunning judges a container that is waiting, or has exited without ending the pod.
func (e *exam) notRunning(s *corev1.ContainerStatus) finding {
	if exit := s.State.Terminated; exit != nil {
		if exit.ExitCode == 0 || podstate.PlannedRestart(e.Pod, s.Name, exit) {
			return healthy
		}
		return e.crashLoop(s, exit)
	}
	var waiting corev1.ContainerStateWaiting
	if s.State.Waiting != nil {
		waiting = *s.State.Waiting
	}
	since, last := e.waitingStart(s), s.LastTerminationState.Terminated
	kind, action, blame, grace := KindStuckStarting, ActionRetry, BlameUnknown, e.grace.Starting
	switch waiting.Reason {
	case "", "ContainerCreating", "PodInitializing", podstate.ReasonRestartingAll:
		return e.creating(since)
	case "CrashLoopBackOff":
		return e.crashLoop(s, last)
	case "ErrImagePull", "ImagePullBackOff":
		return e.pullFailed(s, since)
	case "RegistryUnavailable", "ImageInspectError":
		kind, blame, grace = KindImagePullFailed, BlameInfrastructure, e.grace.ImagePull
	case "InvalidImageName", "ErrImageNeverPull":
		kind, action, blame, grace = KindBadImage, ActionFail, BlameUser, 0
	case "SignatureValidationFailed":
		kind, action, blame, grace = KindBadImage, ActionFail, BlameUser, e.grace.MissingImage
	case "CreateContainerConfigError":
		if kind, blame = KindFailedStarting, configBlame(waiting.Message); blame == BlameUser {
			action, grace = ActionFail, e.grace.MissingConfig
		}
	case "CreateContainerError", "RunContainerError":
		kind, blame = KindFailedStarting, launchBlame(waiting.Message)
	case "PreCreateHookError", "PreStartHookError":
		kind, blame = KindFailedStarting, BlameInfrastructure
	case "PostStartHookError":
		kind, blame = KindFailedStarting, BlameUser
	}
	f := e.after(since, grace,
		e.problem(kind, action, blame, "cannot start container "+s.Name, explain(waiting.Reason, waiting.Message)).in(s.Name))
	if !f.due() && last != nil && s.RestartCount >= e.restarts && kind == KindFailedStarting {
		return e.crashLoop(s, last) // each failed launch resets the timer
	}
	return f
}

// crashLoop takes the container's latest exit, which may be nil.
func (e *exam) crashLoop(s *corev1.ContainerStatus, exit *corev1.ContainerStateTerminated) finding {
	action, blame, what, detail := ActionFail, BlameUser, "container "+s.Name+" keeps exiting", ""
	if exit != nil {
		// Whose fault an exit is does not depend on the restart policy.
		once := e.failedExit(s.Name, exit)
		action, blame, what, detail = once.Action, once.Blame, e.describeExit(s.Name, exit), exit.Message
	}
	f := e.problem(KindCrashLoop, action, blame, "is crashing: "+what, detail).in(s.Name)
	if exit != nil {
		f.since, f.started = exit.FinishedAt.Time, exit.StartedAt.Time
	}
	// Restarts that the pod's own rules ask for back off too, and have no limit.
	if s.RestartCount < e.restarts || exit != nil && podstate.PlannedRestart(e.Pod, s.Name, exit) {
		return f.waitingUntil(time.Time{})
	}
	return f
}

// pullFailed gives ErrImagePull and ImagePullBackOff, which alternate, one timer.
func (e *exam) pullFailed(s *corev1.ContainerStatus, since time.Time) finding {
	image, message := s.Image, s.State.Waiting.Message
	if c := podstate.Container(e.Pod, s.Name); c != nil && c.Image != "" {
		image = c.Image
	}
	blame := pullBlame(message, image)
	if blame == BlameUnknown && s.State.Waiting.Reason == "ImagePullBackOff" {
		// Older kubelets leave the cause out of the back-off message.
		event := e.lastEvent(func(event *corev1.Event) bool {
			return event.Reason == "Failed" && strings.HasPrefix(event.Message, `Failed to pull image "`+image+`"`)
		})
		if event != nil {
			message, blame = event.Message, pullBlame(event.Message, image)
		}
	}
	what := "cannot pull the image of container " + s.Name
	if blame == BlameUser {
		return e.after(since, e.grace.MissingImage, e.problem(KindBadImage, ActionFail, blame, what, message).in(s.Name))
	}
	return e.after(since, e.grace.ImagePull, e.problem(KindImagePullFailed, ActionRetry, BlameInfrastructure, what, message).in(s.Name))
}

// creating judges a wait whose cause, if it has one, shows only in events.
func (e *exam) creating(since time.Time) finding {
	blame, what, detail := BlameUnknown, "is stuck starting", ""
	if event := e.startWarning(since); event != nil {
		detail = explain(event.Reason, event.Message)
		if namesMissingConfig(event) {
			return e.after(since, e.grace.MissingConfig, e.problem(KindFailedStarting, ActionFail, BlameUser, "cannot start", detail))
		}
		blame = warningBlame(event)
	} else if status := &e.Pod.Status; status.Reason != "" {
		detail = explain(status.Reason, status.Message) // such as a virtual kubelet's ProviderFailed
	} else if deadline, ok := e.quiet(since, e.grace.Starting); ok {
		return starting(containersStarting, deadline)
	} else if pull := e.unfinishedPull(); pull != nil {
		what, detail = "is still pulling an image", pull.Message
	}
	return e.after(since, e.grace.Starting, e.problem(KindStuckStarting, ActionRetry, blame, what, detail))
}
