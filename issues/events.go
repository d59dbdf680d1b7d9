package issues

import (
	"cmp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"

	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/internal/timestamp"
)

// CoreEvent converts an events.k8s.io/v1 event to the core/v1 form that this
// package reads. The two share memory. A nil event gives an empty one.
func CoreEvent(event *eventsv1.Event) corev1.Event {
	if event == nil {
		return corev1.Event{}
	}
	core := corev1.Event{
		ObjectMeta:          event.ObjectMeta,
		InvolvedObject:      event.Regarding,
		Related:             event.Related,
		Type:                event.Type,
		Reason:              event.Reason,
		Message:             event.Note,
		Action:              event.Action,
		EventTime:           event.EventTime,
		FirstTimestamp:      event.DeprecatedFirstTimestamp,
		LastTimestamp:       event.DeprecatedLastTimestamp,
		Count:               event.DeprecatedCount,
		Source:              event.DeprecatedSource,
		ReportingController: event.ReportingController,
		ReportingInstance:   event.ReportingInstance,
	}
	if s := event.Series; s != nil {
		core.Series = &corev1.EventSeries{Count: s.Count, LastObservedTime: s.LastObservedTime}
	}
	return core
}

// isAbout matches by UID, since names are reused. Only a fake's pods have none.
func isAbout(event *corev1.Event, pod *corev1.Pod) bool {
	ref := &event.InvolvedObject
	if pod.UID != "" || ref.UID != "" {
		return ref.UID == pod.UID
	}
	return ref.Name == pod.Name && cmp.Or(ref.Namespace, event.Namespace) == pod.Namespace && (ref.Kind == "" || ref.Kind == "Pod")
}

func firstSeen(event *corev1.Event) time.Time {
	if first := timestamp.Earliest(event.FirstTimestamp.Time, event.EventTime.Time); !first.IsZero() {
		return first
	}
	return lastSeen(event)
}

func lastSeen(event *corev1.Event) time.Time {
	last := timestamp.Latest(timestamp.Latest(event.FirstTimestamp.Time, event.LastTimestamp.Time), event.EventTime.Time)
	if event.Series != nil {
		last = timestamp.Latest(last, event.Series.LastObservedTime.Time)
	}
	if last.IsZero() {
		return event.CreationTimestamp.Time
	}
	return last
}

func isOlder(event *corev1.Event, than time.Time) bool {
	last := lastSeen(event)
	return !last.IsZero() && last.Before(than)
}

// compareEvents orders by time, then by text, so that the order given never matters.
func compareEvents(a, b *corev1.Event) int {
	return cmp.Or(lastSeen(a).Compare(lastSeen(b)), cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Message, b.Message),
		firstSeen(b).Compare(firstSeen(a)))
}

// concerns leaves out what happens to a debugger's container, which is not the pod's work.
func (e *exam) concerns(event *corev1.Event) bool {
	return isAbout(event, e.Pod) && !strings.HasPrefix(event.InvolvedObject.FieldPath, "spec.ephemeralContainers")
}

// lastEvent returns the pod's latest event that matches, or nil.
func (e *exam) lastEvent(match func(*corev1.Event) bool) *corev1.Event {
	var last *corev1.Event
	for i := range e.Events {
		if event := &e.Events[i]; e.concerns(event) && match(event) && (last == nil || compareEvents(event, last) > 0) {
			last = event
		}
	}
	return last
}

// eventWindow tells the events of the pod's present stage from those of earlier ones.
type eventWindow struct {
	since   time.Time // the stage's start, or the kubelet's latest step within it
	mounted bool
}

func (e *exam) eventWindow(since time.Time) eventWindow {
	c := eventWindow{since, podstate.Condition(e.Pod, corev1.PodReadyToStartContainers, corev1.ConditionTrue) != nil}
	for i := range e.Events {
		event := &e.Events[i]
		if !e.concerns(event) || !isProgress(event) {
			continue
		}
		// The kubelet repeats the earlier steps each time that a later one fails.
		step := firstSeen(event)
		if event.Reason == "Started" {
			step = lastSeen(event)
		}
		c = eventWindow{timestamp.Latest(c.since, step), true}
	}
	return c
}

func (c eventWindow) holds(event *corev1.Event) bool {
	// Volumes are mounted before the sandbox is made and before any pull, even
	// if the timestamps, in whole seconds, do not show it.
	if c.mounted && event.Reason == "FailedMount" {
		return false
	}
	return !isOlder(event, c.since)
}

// startWarning returns the event that best explains a wait which began at since.
func (e *exam) startWarning(since time.Time) *corev1.Event {
	stage := e.eventWindow(since)
	current := func(event *corev1.Event) bool { return stage.holds(event) && stepOf(event.Reason) != noStep }
	// The kubelet follows a precise attach or mount error with vague timeouts.
	return cmp.Or(
		e.lastEvent(func(event *corev1.Event) bool { return current(event) && e.eventBlame(event) == BlameUser }),
		e.lastEvent(func(event *corev1.Event) bool { return current(event) && !vagueMountFailure.in(event.Message) }),
		e.lastEvent(current),
	)
}

// unfinishedPull returns the Pulling event of an image that has not arrived, or nil.
func (e *exam) unfinishedPull() *corev1.Event {
	pull := e.lastEvent(func(event *corev1.Event) bool { return event.Reason == "Pulling" })
	if pull == nil {
		return nil
	}
	pulled := e.lastEvent(func(event *corev1.Event) bool {
		return event.Reason == "Pulled" && containerOf(event) == containerOf(pull) && !isOlder(event, lastSeen(pull))
	})
	if pulled != nil {
		return nil
	}
	return pull
}

// containerOf returns the container in a field path such as spec.containers{main}, if any.
func containerOf(event *corev1.Event) string {
	_, name, _ := strings.Cut(event.InvolvedObject.FieldPath, "{")
	return strings.TrimSuffix(name, "}")
}

func (e *exam) eventBlame(event *corev1.Event) Blame {
	if isPullFailure(event) || event.Reason == "BackOff" {
		return BlameUnknown // the container's state will tell
	}
	return e.blameFor(stepOf(event.Reason), event.Message)
}

func isPullFailure(event *corev1.Event) bool {
	return event.Reason == "Failed" && strings.HasPrefix(messageOf(event), "Failed to pull image ")
}

func isProgress(event *corev1.Event) bool {
	return event.Reason == "Pulling" || event.Reason == "Pulled" || event.Reason == "Created" || event.Reason == "Started"
}

func isFromKubelet(event *corev1.Event) bool {
	return event.Source.Component == "kubelet" || event.ReportingController == "kubelet" || isProgress(event)
}

func isSchedulingFailure(event *corev1.Event) bool {
	return event.Reason == "FailedScheduling" || event.Reason == "PodUnschedulable" || isBindFailure(event)
}

// isBindFailure knows the default scheduler's wording and YuniKorn's reasons.
func isBindFailure(event *corev1.Event) bool {
	return event.Reason == "PodBindFailure" || event.Reason == "PodVolumesBindFailure" || strings.HasPrefix(event.Reason, "AssumePod") ||
		event.Reason == "FailedScheduling" && bindFailure.in(event.Message)
}

// isClaimFailure recognises a device claim that cannot be made for want of its template.
func isClaimFailure(event *corev1.Event) bool {
	return event.Reason == "FailedResourceClaimCreation" && faultsSpec(event.Message)
}
