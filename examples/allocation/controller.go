package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/controller"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
)

const (
	appLabel           = "yunikorn.apache.org/app-id"
	recoveryAnnotation = "example.podsteward.dev/recovered-at"
)

// layout makes each pod a job of its own, since a scheduler releases one allocation at a time.
var layout = grouping.Layout{Project: []grouping.Source{grouping.Label(appLabel)}, Job: []grouping.Source{grouping.UID()}}

// task is the spec of every pod. Any other issue is for the pod's owner to handle.
var task = podsteward.Spec{
	External: true,
	Members:  1,
	MemberOf: func(*corev1.Pod) (int, bool) { return 0, true },
	OnIssue: func(_ podsteward.Member, issue issues.Issue) podsteward.Response {
		if issue.Kind == issues.KindFailedAfterAllocation {
			return podsteward.FailJob
		}
		return podsteward.IgnoreIssue
	},
}

type scheduler struct {
	client         kubernetes.Interface
	namespace      string
	evidenceDir    string
	grace, backoff time.Duration
	out            io.Writer

	// A scheduler rebuilds its state from the pods at each start, so the records need not last.
	store lifecycle.MemoryStore
}

// run works until ctx ends. A task exists for as long as its pod has the label.
func (s *scheduler) run(ctx context.Context) error {
	scheme, schemeErr := grouping.NewScheme(layout)
	classifier, err := issues.New(issues.Options{Grace: issues.Grace{Binding: s.grace}})
	if err = errors.Join(schemeErr, err); err != nil {
		return err
	}
	var c *controller.Controller[podsteward.Spec]
	pods := controller.Source[podsteward.Spec]{Get: func(_ context.Context, job grouping.Job) (podsteward.Spec, error) {
		if len(c.Steward.Cache().Job(job)) == 0 {
			return task, controller.ErrGone
		}
		return task, nil
	}}
	hooks := podsteward.Hooks{Recover: s.recoverPod, Evidence: s.saveEvidence, Outcome: s.release}
	c, err = controller.New("allocation", s.client, pods, func(_ context.Context, spec podsteward.Spec) (podsteward.Spec, error) { return spec, nil },
		controller.Options[podsteward.Spec]{
			Namespace: s.namespace, Store: &s.store, Steward: podsteward.Options{Scheme: scheme, Classifier: classifier, Backoff: s.backoff, Hooks: hooks},
		})
	if err != nil {
		return err
	}
	return c.Run(ctx)
}

// recoverPod changes the pod, which makes its kubelet look at it again. A scheduler
// would also repeat the binding here. The UID keeps the patch off a later pod of that name.
func (s *scheduler) recoverPod(ctx context.Context, incident podsteward.Incident) (tried bool, err error) {
	pod := incident.Pod
	patch, err := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
		UID: pod.UID, Annotations: map[string]string{recoveryAnnotation: time.Now().UTC().Format(time.RFC3339Nano)},
	}})
	if err != nil {
		return false, err
	}
	if _, err := s.client.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
		return false, err
	}
	_, err = fmt.Fprintf(s.out, "recovering %s: %s\n", pod.Name, incident.Issue.Message)
	return true, err
}

// saveEvidence writes a file named for the pod's UID. The pod stays until that has worked.
func (s *scheduler) saveEvidence(_ context.Context, incident podsteward.Incident) error {
	evidence := incident.Evidence()
	text, err := json.MarshalIndent(evidence, "", "  ")
	if err != nil {
		return err
	}
	path := filepath.Join(s.evidenceDir, string(evidence.UID)+".json")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		return err
	}
	_, err = fmt.Fprintf(s.out, "evidence %s: %s\n", evidence.Name, path)
	return err
}

// release is where a scheduler frees the allocation. A task is Failed only once its pod is gone.
func (s *scheduler) release(_ context.Context, _ grouping.Job, status lifecycle.Status) error {
	if status.State != lifecycle.Failed {
		return nil
	}
	_, err := fmt.Fprintf(s.out, "released %s: %s\n", status.Pod, status.Reason)
	return err
}
