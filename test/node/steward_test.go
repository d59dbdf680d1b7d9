//go:build realnode

package node

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/test/internal/controller"
)

// jobController runs one job on a Steward in this process.
type jobController struct {
	*controller.Controller
	job *job

	mu       sync.Mutex
	status   lifecycle.Status
	forced   []string
	evidence []issues.Evidence
}

// run starts a controller for the job, with these pods.
func (j *job) run(pods template) *jobController { return j.runSpec(j.spec(pods)) }

func (j *job) spec(pods template) podsteward.Spec {
	return podsteward.Spec{
		Members:    j.settings.Members,
		Pod:        func(_ context.Context, member podsteward.Member) (*corev1.Pod, error) { return pods(member), nil },
		MaxRetries: &lifecycle.Retries{Infrastructure: j.settings.Retries},
	}
}

func (j *job) runSpec(spec podsteward.Spec) *jobController {
	c := &jobController{job: j}
	return c.start(client, c.options(), spec)
}

func (c *jobController) start(client kubernetes.Interface, options podsteward.Options, spec podsteward.Spec) *jobController {
	j := c.job
	var err error
	c.Controller, err = controller.Start(j.t.Context(), client, controller.Options{
		Workers: 1, Namespace: j.key.Namespace, Steward: options, Synced: c.note,
	})
	require.NoError(j.t, err)
	j.t.Cleanup(c.Stop)
	c.Submit(spec, j.key)
	return c
}

func (c *jobController) options() podsteward.Options {
	settings := c.job.settings
	classifier, err := issues.New(issues.Options{
		Grace:             issues.Grace{MissingImage: settings.Grace, ImagePull: settings.Grace, NodeLost: settings.Grace, Settle: settings.Grace},
		CrashLoopRestarts: settings.CrashLoopRestarts,
	})
	require.NoError(c.job.t, err)
	options := podsteward.Options{
		Classifier: classifier,
		Backoff:    time.Second,
		Hooks:      podsteward.Hooks{Evidence: c.saveEvidence},
	}
	if settings.ForceAfter > 0 {
		options.ForceAfter = &settings.ForceAfter
	}
	return options
}

func (c *jobController) saveEvidence(ctx context.Context, incident podsteward.Incident) error {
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

func (c *jobController) note(_ grouping.Job, result podsteward.Result, err error) {
	if err != nil {
		c.job.t.Logf("Sync: %v", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.forced = append(c.forced, result.Forced...)
	if result.Status.State != "" {
		c.status = result.Status
	}
}

func (c *jobController) latest() lifecycle.Status {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.status
}

func (c *jobController) forcedPods() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.forced)
}

// await returns the status once it is as wanted. It fails the test if the job ends otherwise.
func (c *jobController) await(what string, wanted func(lifecycle.Status) bool) (status lifecycle.Status) {
	c.job.t.Helper()
	waitUntil(c.job.t, "the job "+what, func() bool {
		status = c.latest()
		return wanted(status) || status.State.Terminal()
	})
	require.True(c.job.t, wanted(status), "the job ended before it %s: %+v", what, status)
	return status
}

// ends requires that the job ends in that state and attempt.
func (c *jobController) ends(state lifecycle.State, attempt int32) lifecycle.Status {
	c.job.t.Helper()
	status := c.await("ends", func(status lifecycle.Status) bool { return status.State.Terminal() })
	require.Equal(c.job.t, state, status.State, "%s: %s", status.Reason, status.Message)
	require.Equal(c.job.t, attempt, status.Attempt)
	return status
}

// blamed requires that the first evidence shows this issue, and returns it.
func (c *jobController) blamed(kind issues.Kind, blame issues.Blame) issues.Evidence {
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
func (c *jobController) failsFor(kind issues.Kind, blame issues.Blame) issues.Evidence {
	c.job.t.Helper()
	status := c.ends(lifecycle.Failed, 1)
	require.Equal(c.job.t, string(kind), status.Reason, status.Message)
	return c.blamed(kind, blame)
}

// retriesFor requires that this issue costs the job one retry, after which it succeeds.
func (c *jobController) retriesFor(kind issues.Kind, blame issues.Blame) {
	c.job.t.Helper()
	require.Equal(c.job.t, lifecycle.Retries{Infrastructure: 1}, c.ends(lifecycle.Succeeded, 2).Retries)
	c.blamed(kind, blame)
	c.job.kept(2, 0, corev1.PodSucceeded)
}

func (c *jobController) abort() {
	c.job.t.Helper()
	c.job.recorder.noteAbort()
	_, err := c.Steward.Abort(c.job.t.Context(), c.job.key, lifecycle.RunRef{}, "Aborted by the test.")
	require.NoError(c.job.t, err)
}
