package issues

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podsteward/podsteward/internal/printable"
)

const (
	maxEvidenceBytes = 32 << 10 // as JSON, before logs
	maxEvidenceItems = 20       // of each list
	maxEvidenceText  = 1024
	maxObjectName    = 253
)

// Evidence is what a pod showed when an issue was found. As JSON it takes at
// most 32 KiB, or 64 KiB with logs, and all of its text is printable.
//
// It takes nothing from the pod's spec but the node's name, so it holds no
// environment values, commands or annotations. Messages and logs are the
// workload's own words, and hold whatever it chose to print.
type Evidence struct {
	// UID is the key under which to store the evidence.
	UID       types.UID `json:"uid"`
	Namespace string    `json:"namespace"`
	Name      string    `json:"name"`
	Node      string    `json:"node,omitempty"`
	// Time is when the evidence was taken.
	Time  time.Time `json:"time"`
	Issue Issue     `json:"issue"`
	// DeletionDeadline is the pod's deletionTimestamp.
	DeletionDeadline time.Time `json:"deletionDeadline,omitzero"`
	// Status holds the phase, reason, message, start time, conditions and
	// container states.
	Status corev1.PodStatus `json:"status"`
	// Events are the pod's latest events, oldest first.
	Events []EventRecord `json:"events,omitempty"`
	// Logs is filled in by [Evidence.AddLogs].
	Logs []LogTail `json:"logs,omitempty"`
	// Omitted counts the conditions, containers and events that did not fit.
	Omitted int `json:"omitted,omitempty"`
}

// EventRecord is an event as kept in [Evidence].
type EventRecord struct {
	Type     string    `json:"type,omitempty"`
	Reason   string    `json:"reason"`
	Message  string    `json:"message,omitempty"`
	Count    int32     `json:"count"`
	LastSeen time.Time `json:"lastSeen,omitzero"`
}

// NewEvidence records a pod and those of the events that are about it. The
// result shares no memory that can change with its arguments. A nil pod, one
// that vanished unseen, gives a record of the issue alone.
func NewEvidence(pod *corev1.Pod, events []corev1.Event, issue Issue, now time.Time) Evidence {
	if pod == nil {
		pod, events = &corev1.Pod{}, nil
	}
	var own []*corev1.Event
	for i := range events {
		if isAbout(&events[i], pod) {
			own = append(own, &events[i])
		}
	}
	slices.SortFunc(own, compareEvents)

	// Escaping can make text six times longer, so only the encoded size will do.
	for limit := (limits{maxEvidenceItems, maxEvidenceText}); ; limit = (limits{limit.items * 3 / 4, limit.text / 2}) {
		evidence := limit.evidence(pod, own, issue)
		evidence.Time = now
		if limit.items == 0 || encodedSize(evidence) <= maxEvidenceBytes {
			return evidence
		}
	}
}

// encodedSize is zero for what cannot be encoded, which no trimming would mend.
func encodedSize[T Evidence | LogTail](v T) int {
	data, _ := json.Marshal(v)
	return len(data)
}

// limits bound the length of each list and the bytes of each text.
type limits struct{ items, text int }

func (l limits) line(s string) string { return printable.Abridge(s, l.text) }

// identifier keeps whole any name that Kubernetes accepts.
func identifier[S ~string](s S) S { return S(printable.Line(string(s), maxObjectName)) }

func (l limits) evidence(pod *corev1.Pod, events []*corev1.Event, issue Issue) Evidence {
	status := &pod.Status
	e := Evidence{
		UID: identifier(pod.UID), Namespace: identifier(pod.Namespace), Name: identifier(pod.Name), Node: identifier(pod.Spec.NodeName),
		Issue: Issue{
			Kind: identifier(issue.Kind), Action: identifier(issue.Action), Blame: identifier(issue.Blame),
			Message:   printable.Line(issue.Message, maxMessageBytes),
			Container: identifier(issue.Container), Rule: identifier(issue.Rule), Deadline: issue.Deadline,
		},
		Status: corev1.PodStatus{
			Phase: identifier(status.Phase), Reason: identifier(status.Reason), Message: l.line(status.Message),
			StartTime:             status.StartTime.DeepCopy(),
			InitContainerStatuses: l.containers(status.InitContainerStatuses, issue.Container),
			ContainerStatuses:     l.containers(status.ContainerStatuses, issue.Container),
		},
	}
	if pod.DeletionTimestamp != nil {
		e.DeletionDeadline = pod.DeletionTimestamp.Time
	}
	for _, c := range status.Conditions[:min(len(status.Conditions), l.items)] {
		c.Type, c.Status, c.Reason, c.Message = identifier(c.Type), identifier(c.Status), identifier(c.Reason), l.line(c.Message)
		e.Status.Conditions = append(e.Status.Conditions, c)
	}
	for _, event := range events[max(0, len(events)-l.items):] {
		count := max(1, event.Count)
		if event.Series != nil {
			count = max(count, event.Series.Count)
		}
		e.Events = append(e.Events, EventRecord{identifier(event.Type), identifier(event.Reason), l.line(event.Message), count, lastSeen(event)})
	}
	for _, n := range []int{len(status.Conditions), len(status.InitContainerStatuses), len(status.ContainerStatuses), len(events)} {
		e.Omitted += max(0, n-l.items)
	}
	return e
}

// containers keeps the culprit, then those in trouble, then the rest.
func (l limits) containers(all []corev1.ContainerStatus, culprit string) []corev1.ContainerStatus {
	all = slices.Clone(all)
	sortByTrouble(all, culprit)
	var kept []corev1.ContainerStatus
	for _, s := range all[:min(len(all), l.items)] {
		kept = append(kept, corev1.ContainerStatus{
			Name: identifier(s.Name), Image: l.line(s.Image), ImageID: l.line(s.ImageID), Ready: s.Ready, RestartCount: s.RestartCount,
			State: l.state(s.State), LastTerminationState: l.state(s.LastTerminationState),
		})
	}
	return kept
}

func sortByTrouble(list []corev1.ContainerStatus, culprit string) {
	rank := func(s corev1.ContainerStatus) int {
		switch {
		case s.Name == culprit:
			return 0
		case s.State.Waiting != nil || s.State.Terminated != nil && s.State.Terminated.ExitCode != 0:
			return 1
		default:
			return 2
		}
	}
	slices.SortStableFunc(list, func(a, b corev1.ContainerStatus) int { return cmp.Compare(rank(a), rank(b)) })
}

func (l limits) state(original corev1.ContainerState) corev1.ContainerState {
	state := *original.DeepCopy()
	if w := state.Waiting; w != nil {
		w.Reason, w.Message = identifier(w.Reason), l.line(w.Message)
	}
	if t := state.Terminated; t != nil {
		t.Reason, t.Message, t.ContainerID = identifier(t.Reason), l.line(t.Message), l.line(t.ContainerID)
	}
	return state
}
