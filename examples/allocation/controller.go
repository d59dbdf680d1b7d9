package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"github.com/podsteward/podsteward"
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

type controller struct {
	client         kubernetes.Interface
	namespace      string
	evidenceDir    string
	grace, backoff time.Duration
	out            io.Writer

	// A scheduler rebuilds its state from the pods at each start, so the records need not last.
	store   lifecycle.MemoryStore
	steward *podsteward.Steward
}

// run works until ctx ends.
func (c *controller) run(ctx context.Context) error {
	scheme, err := grouping.NewScheme(layout)
	if err != nil {
		return err
	}
	classifier, err := issues.New(issues.Options{Grace: issues.Grace{Binding: c.grace}})
	if err != nil {
		return err
	}
	c.steward, err = podsteward.New(c.client.CoreV1(), &c.store, podsteward.Options{
		Scheme: scheme, Classifier: classifier, Backoff: c.backoff,
		Hooks: podsteward.Hooks{Recover: c.recoverPod, Evidence: c.saveEvidence, Outcome: c.release},
	})
	if err != nil {
		return err
	}
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[grouping.Job]())
	context.AfterFunc(ctx, queue.ShutDown)
	pods := coreinformers.NewPodInformer(c.client, c.namespace, 0, nil)
	if err := c.steward.Attach(pods, queue.Add); err != nil {
		return err
	}
	go pods.RunWithContext(ctx)
	cache.WaitForCacheSync(ctx.Done(), c.steward.HasSynced)

	for job, closed := queue.Get(); !closed; job, closed = queue.Get() {
		result, err := c.sync(ctx, job)
		if err != nil && ctx.Err() == nil {
			slog.Error("Will try again", "task", job, "err", err)
			queue.AddRateLimited(job)
		} else {
			queue.Forget(job)
		}
		if result.RequeueAfter > 0 {
			queue.AddAfter(job, result.RequeueAfter)
		}
		queue.Done(job)
	}
	return nil
}

// sync keeps a task's record for as long as it has a pod, or is still to be released.
func (c *controller) sync(ctx context.Context, job grouping.Job) (podsteward.Result, error) {
	status, err := c.steward.Status(ctx, job)
	switch {
	case err != nil:
		return podsteward.Result{}, err
	case len(c.steward.Cache().Job(job)) > 0:
		return c.steward.Sync(ctx, job, task)
	case status.State.Outcome() == lifecycle.Failed:
		// Not for an undecided task: that would abort it, and its pod may only have lost its label.
		if result, err := c.steward.Finalize(ctx, job); !result.Finalized {
			return result, err
		}
	}
	if err := c.store.Delete(ctx, job); err != nil {
		return podsteward.Result{}, err
	}
	return c.steward.ReleaseOrphans(ctx, job)
}

// recoverPod changes the pod, which makes its kubelet look at it again. A scheduler
// would also repeat the binding here. The UID keeps the patch off a later pod of that name.
func (c *controller) recoverPod(ctx context.Context, incident podsteward.Incident) (tried bool, err error) {
	pod := incident.Pod
	patch, err := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
		UID: pod.UID, Annotations: map[string]string{recoveryAnnotation: time.Now().UTC().Format(time.RFC3339Nano)},
	}})
	if err != nil {
		return false, err
	}
	if _, err := c.client.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
		return false, err
	}
	_, err = fmt.Fprintf(c.out, "recovering %s: %s\n", pod.Name, incident.Issue.Message)
	return true, err
}

// saveEvidence writes a file named for the pod's UID. The pod stays until that has worked.
func (c *controller) saveEvidence(_ context.Context, incident podsteward.Incident) error {
	evidence := incident.Evidence()
	text, err := json.MarshalIndent(evidence, "", "  ")
	if err != nil {
		return err
	}
	path := filepath.Join(c.evidenceDir, string(evidence.UID)+".json")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		return err
	}
	_, err = fmt.Fprintf(c.out, "evidence %s: %s\n", evidence.Name, path)
	return err
}

// release is where a scheduler frees the allocation. A task is Failed only once its pod is gone.
func (c *controller) release(_ context.Context, _ grouping.Job, status lifecycle.Status) error {
	if status.State != lifecycle.Failed {
		return nil
	}
	_, err := fmt.Fprintf(c.out, "released %s: %s\n", status.Pod, status.Reason)
	return err
}
