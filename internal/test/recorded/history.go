// Package recorded holds what a real kubelet did to the pods of the jobs in
// test/node, for tests that run without one. "make node RECORD=1" writes the
// files anew, and docs/contributing/real-node.md describes each job.
package recorded

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podsteward/podsteward/internal/kube/podstate"
)

// History is what a watch of one job's pods and their events showed.
type History struct {
	Name string `json:"-"`
	// Kubelet is the version of the kubelet that ran the pods.
	Kubelet  string   `json:"kubelet"`
	Settings Settings `json:"settings"`
	// Steps are in the order of arrival. Pods and events come from two watches.
	Steps []Step `json:"-"`
}

// Settings are those of the Steward that ran the job. A zero duration or count of
// restarts stands for the library's default.
type Settings struct {
	Members int `json:"members"`
	// Retries is the budget for faults of the infrastructure.
	Retries int32 `json:"retries,omitempty"`
	// Grace is the grace period for a failed pull, a lost node and a plain exit among peers.
	Grace             time.Duration `json:"grace,omitempty"`
	CrashLoopRestarts int32         `json:"crashLoopRestarts,omitempty"`
	ForceAfter        time.Duration `json:"forceAfter,omitempty"`
}

// Step is one change. Exactly one of Pod, Event and Abort is set.
type Step struct {
	At time.Time
	// Pod is a pod's new state, or with Gone the one in which it was removed.
	Pod  *corev1.Pod
	Gone bool
	// BySteward says that the change is a delete by the Steward, and so its answer
	// to earlier steps: the start of the pod's termination, or a removal by force.
	BySteward bool
	// Event is an event about one of the pods, new or with a higher count.
	Event *corev1.Event
	// Abort says that the user aborted the job.
	Abort bool
}

// Pod is one pod's part of a history.
type Pod struct {
	// Attempt counts from 1. Member is the value of the member label.
	Attempt int
	Member  string
	// States are the steps that have this pod, from its creation.
	States []Step
	// Events are the steps that have an event about it.
	Events []Step
}

// Pods splits the history by pod, in order of creation.
func (h History) Pods() []*Pod {
	var pods []*Pod
	byUID, attempts := map[types.UID]*Pod{}, map[string]int{}
	for _, step := range h.Steps {
		if step.Pod == nil {
			continue
		}
		pod := byUID[step.Pod.UID]
		if pod == nil {
			submission := step.Pod.Labels["podsteward.dev/submission"]
			if attempts[submission] == 0 {
				attempts[submission] = len(attempts) + 1
			}
			pod = &Pod{Attempt: attempts[submission], Member: step.Pod.Labels["podsteward.dev/member"]}
			byUID[step.Pod.UID], pods = pod, append(pods, pod)
		}
		pod.States = append(pod.States, step)
	}
	for _, step := range h.Steps {
		if step.Event == nil {
			continue
		}
		if pod := byUID[step.Event.InvolvedObject.UID]; pod != nil {
			pod.Events = append(pod.Events, step)
		}
	}
	return pods
}

// Last returns the pod's last state.
func (p *Pod) Last() *corev1.Pod { return p.States[len(p.States)-1].Pod }

// EventsAt returns the pod's events as a list at that time would have.
func (p *Pod) EventsAt(now time.Time) []corev1.Event {
	var events []corev1.Event
	index := map[string]int{}
	for _, step := range p.Events {
		if step.At.After(now) {
			break
		}
		if i, known := index[step.Event.Name]; known {
			events[i] = *step.Event
		} else {
			index[step.Event.Name], events = len(events), append(events, *step.Event)
		}
	}
	return events
}

// String describes the step in one line, for a test's log.
func (s Step) String() string {
	text := s.At.UTC().Format("15:04:05.000 ")
	switch {
	case s.Abort:
		return text + "abort"
	case s.Event != nil:
		return text + fmt.Sprintf("%s: event %s: %s", s.Event.InvolvedObject.Name, s.Event.Reason, s.Event.Message)
	}
	text += strings.TrimSpace(fmt.Sprintf("%s: %s %s", s.Pod.Name, s.Pod.Status.Phase, s.Pod.Status.Reason))
	for status := range podstate.Statuses(s.Pod) {
		switch state := status.State; {
		case state.Waiting != nil:
			text += fmt.Sprintf(", %s waits (%s)", status.Name, state.Waiting.Reason)
		case state.Terminated != nil:
			text += fmt.Sprintf(", %s exited %d (%s)", status.Name, state.Terminated.ExitCode, state.Terminated.Reason)
		default:
			text += fmt.Sprintf(", %s runs", status.Name)
		}
	}
	if grace := s.Pod.DeletionGracePeriodSeconds; grace != nil {
		text += fmt.Sprintf(", deleted with %d s", *grace)
	}
	if s.BySteward {
		text += " by the Steward"
	}
	if s.Gone {
		text += ", gone"
	}
	return text
}
