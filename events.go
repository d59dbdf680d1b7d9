package podsteward

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/events"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/kube/podlist"
	"github.com/podsteward/podsteward/internal/printable"
	"github.com/podsteward/podsteward/lifecycle"
)

// maxNote is the API server's limit on an Event's note.
const maxNote = 1024

// FetchEvents returns the default of Hooks.Events, for another client or to wrap. It needs permission to list events.
func FetchEvents(client typedcorev1.EventsGetter) func(context.Context, *corev1.Pod) ([]corev1.Event, error) {
	return func(ctx context.Context, pod *corev1.Pod) ([]corev1.Event, error) {
		return podlist.Events(ctx, client, pod)
	}
}

// WithRecorder returns hooks that also publish each issue and transition as a
// Kubernetes Event on the job's owner. owner returns that object, or a
// *corev1.ObjectReference to it, or nil to publish nothing.
func (h Hooks) WithRecorder(recorder events.EventRecorder, owner func(context.Context, grouping.Job) runtime.Object) Hooks {
	publish := func(ctx context.Context, job grouping.Job, related runtime.Object, warn bool, reason, action, note string) {
		eventType := corev1.EventTypeNormal
		if warn {
			eventType = corev1.EventTypeWarning
		}
		if regarding := owner(ctx, job); regarding != nil {
			recorder.Eventf(regarding, related, eventType, reason, action, "%s", printable.Line(note, maxNote))
		}
	}
	onIssue, onTransition := h.Issue, h.Transition
	h.Issue = func(ctx context.Context, i Incident) {
		// The recorder merges Events that differ only in their note, so name the pod.
		pod := &corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: i.Submission.Job.Namespace, Name: i.PodName}
		publish(ctx, i.Submission.Job, pod, true, string(i.Issue.Kind), string(i.Issue.Action), i.Issue.Message)
		if onIssue != nil {
			onIssue(ctx, i)
		}
	}
	h.Transition = func(ctx context.Context, job grouping.Job, from, to lifecycle.Status) {
		warn := to.State.Outcome() == lifecycle.Failed || to.Pod != ""
		publish(ctx, job, nil, warn, string(to.State), fmt.Sprint("Attempt", to.Attempt),
			fmt.Sprintf("Attempt %d is %s. %s", to.Attempt, to.State, to.Message))
		if onTransition != nil {
			onTransition(ctx, job, from, to)
		}
	}
	return h
}
