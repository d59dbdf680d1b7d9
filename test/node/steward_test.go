//go:build realnode

package node

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podcache"
)

// controller runs one job on a Steward in this process.
type controller struct {
	job     *job
	steward *podsteward.Steward
	// stop ends the controller, as a crash would.
	stop func()

	mu       sync.Mutex
	status   lifecycle.Status
	forced   []string
	evidence []issues.Evidence
}

// run starts a controller for the job, with these pods.
func (j *job) run(pods template) *controller { return j.runSpec(j.spec(pods)) }

func (j *job) spec(pods template) podsteward.Spec {
	return podsteward.Spec{
		Members:    j.settings.Members,
		Pod:        func(_ context.Context, member podsteward.Member) (*corev1.Pod, error) { return pods(member), nil },
		MaxRetries: &lifecycle.Retries{Infrastructure: j.settings.Retries},
	}
}

func (j *job) runSpec(spec podsteward.Spec) *controller {
	c := &controller{job: j}
	store, err := lifecycle.NewConfigMapStore(client.CoreV1(), lifecycle.ConfigMapOptions{})
	require.NoError(j.t, err)
	c.steward, err = podsteward.New(client.CoreV1(), store, c.options())
	require.NoError(j.t, err)
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[grouping.Job](100*time.Millisecond, 5*time.Second))
	informer := coreinformers.NewPodInformer(client, j.key.Namespace, 0, nil)
	require.NoError(j.t, informer.SetTransform(podcache.Trim))
	require.NoError(j.t, c.steward.Attach(informer, queue.Add))

	ctx, cancel := context.WithCancel(j.t.Context())
	var working sync.WaitGroup
	c.stop = func() {
		cancel()
		queue.ShutDown()
		working.Wait()
	}
	j.t.Cleanup(c.stop)
	working.Go(func() { informer.RunWithContext(ctx) })
	working.Go(func() {
		cache.WaitForCacheSync(ctx.Done(), c.steward.HasSynced)
		queue.Add(j.key)
		for key, shutDown := queue.Get(); !shutDown && ctx.Err() == nil; key, shutDown = queue.Get() {
			result, err := c.steward.Sync(ctx, key, spec)
			c.note(result)
			if err != nil && ctx.Err() == nil {
				j.t.Logf("Sync: %v", err)
				queue.AddRateLimited(key)
			} else if result.RequeueAfter > 0 {
				queue.AddAfter(key, result.RequeueAfter)
			}
			queue.Done(key)
		}
	})
	return c
}

func (c *controller) options() podsteward.Options {
	settings := c.job.settings
	classifier, err := issues.New(issues.Options{
		Grace:             issues.Grace{MissingImage: settings.Grace, ImagePull: settings.Grace, NodeLost: settings.Grace, Settle: settings.Grace},
		CrashLoopRestarts: settings.CrashLoopRestarts,
	})
	require.NoError(c.job.t, err)
	options := podsteward.Options{
		Classifier: classifier,
		Backoff:    time.Second,
		Hooks:      podsteward.Hooks{Events: podsteward.FetchEvents(client.CoreV1()), Evidence: c.saveEvidence},
	}
	if settings.ForceAfter > 0 {
		options.ForceAfter = &settings.ForceAfter
	}
	return options
}

func (c *controller) saveEvidence(ctx context.Context, incident podsteward.Incident) error {
	evidence := incident.Evidence()
	if incident.Issue.Kind != issues.KindNodeLost {
		ctx, cancel := context.WithTimeout(ctx, 25*time.Second)
		defer cancel()
		_ = evidence.AddLogs(ctx, client.CoreV1()) // A pod that is gone has none. The tests say where there must be some.
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.evidence = append(c.evidence, evidence)
	return nil
}

func (c *controller) note(result podsteward.Result) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.forced = append(c.forced, result.Forced...)
	if result.Status.State != "" {
		c.status = result.Status
	}
}

func (c *controller) latest() lifecycle.Status {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.status
}

func (c *controller) forcedPods() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.forced)
}

// await returns the status once it is as wanted. It fails the test if the job ends otherwise.
func (c *controller) await(what string, wanted func(lifecycle.Status) bool) (status lifecycle.Status) {
	c.job.t.Helper()
	waitUntil(c.job.t, "the job "+what, func() bool {
		status = c.latest()
		return wanted(status) || status.State.Terminal()
	})
	require.True(c.job.t, wanted(status), "the job ended before it %s: %+v", what, status)
	return status
}

// ends requires that the job ends in that state and attempt.
func (c *controller) ends(state lifecycle.State, attempt int32) lifecycle.Status {
	c.job.t.Helper()
	status := c.await("ends", func(status lifecycle.Status) bool { return status.State.Terminal() })
	require.Equal(c.job.t, state, status.State, "%s: %s", status.Reason, status.Message)
	require.Equal(c.job.t, attempt, status.Attempt)
	return status
}

// blamed requires that the first evidence shows this issue, and returns it.
func (c *controller) blamed(kind issues.Kind, blame issues.Blame) issues.Evidence {
	c.job.t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	require.NotEmpty(c.job.t, c.evidence, "no evidence was saved")
	issue := c.evidence[0].Issue
	require.Equal(c.job.t, kind, issue.Kind, issue.Message)
	require.Equal(c.job.t, blame, issue.Blame, issue.Message)
	return c.evidence[0]
}

// failsFor requires that the job fails in its first attempt, for this issue.
func (c *controller) failsFor(kind issues.Kind, blame issues.Blame) issues.Evidence {
	c.job.t.Helper()
	status := c.ends(lifecycle.Failed, 1)
	require.Equal(c.job.t, string(kind), status.Reason, status.Message)
	return c.blamed(kind, blame)
}

// retriesFor requires that this issue costs the job one retry, after which it succeeds.
func (c *controller) retriesFor(kind issues.Kind, blame issues.Blame) {
	c.job.t.Helper()
	require.Equal(c.job.t, lifecycle.Retries{Infrastructure: 1}, c.ends(lifecycle.Succeeded, 2).Retries)
	c.blamed(kind, blame)
	c.job.kept(2, 0, corev1.PodSucceeded)
}

func (c *controller) abort() {
	c.job.t.Helper()
	c.job.recorder.noteAbort()
	_, err := c.steward.Abort(c.job.t.Context(), c.job.key, lifecycle.RunRef{}, "Aborted by the test.")
	require.NoError(c.job.t, err)
}
