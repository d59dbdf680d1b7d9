package issues

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/internal/kube/podstate"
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
	initialized := e.Pod.Status.Phase == corev1.PodRunning || podstate.Condition(e.Pod, corev1.PodInitialized, corev1.ConditionTrue) != nil
	if initialized && !e.initializesAgain() {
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

// initializesAgain reports whether the init containers may be running anew, after a restart of
// all containers or of the sandbox. Initialized stays True through that.
func (e *exam) initializesAgain() bool {
	statuses := e.Pod.Status.ContainerStatuses
	return len(statuses) > 0 && !slices.ContainsFunc(statuses, func(s corev1.ContainerStatus) bool {
		return s.State.Waiting == nil || s.State.Waiting.Reason != "PodInitializing" && s.State.Waiting.Reason != podstate.ReasonRestartingAll
	})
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
	cannotStart := func(kind Kind, action Action, blame Blame) finding {
		return e.problem(kind, action, blame, "cannot start container "+s.Name, explain(waiting.Reason, waiting.Message)).in(s.Name)
	}
	switch waiting.Reason {
	case "", "ContainerCreating", "PodInitializing", podstate.ReasonRestartingAll:
		return e.creating(since)
	case "CrashLoopBackOff":
		return e.crashLoop(s, last)
	case "ErrImagePull", "ImagePullBackOff":
		return e.pullFailed(s, since)
	case "RegistryUnavailable", "ImageInspectError":
		return e.after(since, e.grace.ImagePull, cannotStart(KindImagePullFailed, ActionRetry, BlameInfrastructure))
	case "InvalidImageName", "ErrImageNeverPull":
		return e.after(since, 0, cannotStart(KindBadImage, ActionFail, BlameUser))
	case "SignatureValidationFailed":
		return e.after(since, e.grace.MissingImage, cannotStart(KindBadImage, ActionFail, BlameUser))
	}
	step, kind := stepOf(waiting.Reason), KindFailedStarting
	if step == noStep {
		kind = KindStuckStarting
	}
	f := e.stepFailed(since, cannotStart(kind, ActionRetry, e.blameFor(step, waiting.Message)))
	if !f.due() && last != nil && s.RestartCount >= e.restarts && f.Kind == KindFailedStarting {
		return e.crashLoop(s, last) // each failed launch resets the timer
	}
	return f
}

// stepFailed times a step that its component keeps trying. If the spec is at fault, a new pod
// would fail alike, and only an object that is about to be created is worth a short wait.
func (e *exam) stepFailed(since time.Time, f finding) finding {
	if f.Blame != BlameUser {
		return e.after(since, e.grace.Starting, f)
	}
	f.Kind, f.Action = KindFailedStarting, ActionFail
	return e.after(since, e.grace.MissingConfig, f)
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
			return isPullFailure(event) && strings.Contains(event.Message, `image "`+image+`"`)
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
		blame, detail = e.eventBlame(event), explain(event.Reason, event.Message)
	} else if status := &e.Pod.Status; status.Reason != "" {
		blame, detail = e.blameFor(stepOf(status.Reason), status.Message), explain(status.Reason, status.Message)
	} else if deadline, ok := e.quiet(since, e.grace.Starting); ok {
		return starting(containersStarting, deadline)
	} else if pull := e.unfinishedPull(); pull != nil {
		what, detail = "is still pulling an image", pull.Message
	}
	if blame == BlameUser {
		what = "cannot start"
	}
	return e.stepFailed(since, e.problem(KindStuckStarting, ActionRetry, blame, what, detail))
}
