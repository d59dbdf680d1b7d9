package replay

import (
	"context"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/internal/test/recorded"
	"github.com/podsteward/podsteward/lifecycle"
)

// patience is how long, in virtual time, a replay waits for the Steward to act.
const patience = 3 * time.Minute

func TestAJobEndsAsItsRealHistoryDemandsWhicheverStatesTheInformerMisses(t *testing.T) {
	testSteward(t, false)
}

func TestAJobEndsAsItsRealHistoryDemandsWhicheverStatesPassWhileTheControllerIsDown(t *testing.T) {
	testSteward(t, true)
}

func testSteward(t *testing.T, restarts bool) {
	forEachHistory(t, func(t *testing.T, history recorded.History, want expectation) {
		for _, hidden := range hidings(history.Steps, 5) {
			synctest.Test(t, func(t *testing.T) {
				c := newController(t, history, restarts)
				c.play(hidden)
				c.check(want, story{history.Steps, hidden})
			})
		}
	})
}

// controller runs a history's job on a Steward, in virtual time and in one goroutine.
type controller struct {
	t       *testing.T
	history recorded.History
	job     grouping.Job
	// restarts says that the controller is down while steps are hidden. Otherwise only its watch is.
	restarts bool

	server   *server
	store    lifecycle.MemoryStore
	steward  *podsteward.Steward
	informer *informer
	enqueued atomic.Bool
	// requeue is when the next Sync is due, or zero.
	requeue time.Time
	// played is the recorded time of the last step.
	played time.Time

	status     lifecycle.Status
	lastError  error
	decision   lifecycle.Status // the first
	wentUnseen bool
	// early holds the pods that had exited, with no final phase yet, when the outcome was written.
	early []string
}

func newController(t *testing.T, history recorded.History, restarts bool) *controller {
	submission, _ := grouping.Scheme{}.Read(history.Pods()[0].Last())
	c := &controller{t: t, history: history, job: submission.Job, restarts: restarts, server: newServer(history)}
	time.Sleep(time.Until(history.Steps[0].At))
	c.start()
	return c
}

// start makes a Steward that remembers nothing.
func (c *controller) start() {
	options := podsteward.Options{
		Classifier: classifier(c.t, c.history.Settings),
		Backoff:    time.Second,
		Hooks:      podsteward.Hooks{Events: c.events, Transition: c.transition},
	}
	if c.history.Settings.ForceAfter > 0 {
		options.ForceAfter = &c.history.Settings.ForceAfter
	}
	var err error
	c.steward, err = podsteward.New(c.server, &c.store, options)
	require.NoError(c.t, err)
	c.informer = &informer{behind: true}
	require.NoError(c.t, c.steward.Attach(c.informer, func(grouping.Job) { c.enqueued.Store(true) }))
	c.informer.catchUp(c.server.present)
	c.enqueued.Store(true)
}

func (c *controller) events(_ context.Context, pod *corev1.Pod) (events []corev1.Event, _ error) {
	for _, recorded := range c.server.pods {
		if recorded.Last().UID == pod.UID {
			events = recorded.EventsAt(c.played)
		}
	}
	for i := range events {
		events[i].InvolvedObject.Name = pod.Name
	}
	return events, nil
}

func (c *controller) transition(_ context.Context, _ grouping.Job, _, to lifecycle.Status) {
	if c.decision.State == "" && !to.State.Active() {
		c.decision = to
	}
	for name, pod := range c.server.present {
		if to.State.Terminal() && !podstate.Finished(pod) {
			c.early = append(c.early, name)
		}
	}
}

// pod returns the spec that was recorded, as the Steward's template.
func (c *controller) pod(_ context.Context, member podsteward.Member) (*corev1.Pod, error) {
	first := c.server.pods[0].States[0].Pod
	for _, pod := range c.server.pods {
		if pod.Attempt == member.Attempt && pod.Member == strconv.Itoa(member.Index) {
			first = pod.States[0].Pod
		}
	}
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Finalizers: first.Finalizers}, Spec: first.Spec}, nil
}

func (c *controller) sync() {
	settings := c.history.Settings
	result, err := c.steward.Sync(c.t.Context(), c.job, podsteward.Spec{
		Members: settings.Members, Pod: c.pod, MaxRetries: &lifecycle.Retries{Infrastructure: settings.Retries},
	})
	c.status, c.requeue = result.Status, time.Time{}
	if err != nil {
		c.lastError, result.RequeueAfter = err, 5*time.Second
	}
	if result.RequeueAfter > 0 {
		c.requeue = time.Now().Add(result.RequeueAfter)
	}
}

// run calls Sync whenever it is due, for that long or until done, and reports which.
func (c *controller) run(duration time.Duration, done func() bool) bool {
	end := time.Now().Add(duration)
	for down := c.restarts && c.informer.behind; !down; {
		if c.enqueued.Swap(false) {
			c.sync()
		} else if done() {
			return true
		} else if !c.requeue.IsZero() && !c.requeue.After(end) {
			time.Sleep(time.Until(c.requeue))
			c.enqueued.Store(true)
		} else {
			break
		}
	}
	time.Sleep(time.Until(end))
	return false
}

func (c *controller) catchUp() {
	if c.restarts && c.informer.behind {
		c.start()
	}
	c.informer.catchUp(c.server.present)
}

// play goes through the steps at their recorded pace. One that the recording owes to
// its Steward waits for this Steward to do the same, and else ends the replay.
func (c *controller) play(hidden hidden) {
	c.played = c.history.Steps[0].At
	for i, step := range c.history.Steps {
		c.run(step.At.Sub(c.played), func() bool { return false })
		if possible := func() bool { return c.isPossible(step) }; !possible() {
			c.catchUp()
			if !c.run(patience, possible) {
				return
			}
		}
		c.played = step.At
		switch {
		case step.Abort:
			_, err := c.steward.Abort(c.t.Context(), c.job, lifecycle.RunRef{}, "")
			require.NoError(c.t, err)
		case step.Pod != nil:
			c.show(c.server.renamed(step.Pod), step.Gone, slices.Contains(hidden, i))
		}
	}
	c.catchUp()
	c.run(patience, func() bool { return c.status.State.Terminal() })
}

// isPossible reports whether the Steward has made the request, if any, that a step follows from.
func (c *controller) isPossible(step recorded.Step) bool {
	switch {
	case step.Pod == nil:
		return true
	case !step.BySteward:
		return c.server.created[step.Pod.UID] != nil
	case c.server.present[c.server.created[step.Pod.UID].Name].DeletionTimestamp != nil:
		return c.server.forced[step.Pod.UID]
	default:
		return c.server.deleted[step.Pod.UID]
	}
}

func (c *controller) show(pod *corev1.Pod, gone, hide bool) {
	put(c.server.present, pod, gone)
	c.informer.behind = c.informer.behind || hide
	c.wentUnseen = c.wentUnseen || gone && c.informer.behind
	if !c.informer.behind {
		c.informer.watched(pod, gone)
	} else if !hide {
		c.catchUp()
	}
}

func (c *controller) check(want expectation, story story) {
	t := c.t
	for _, pod := range c.server.pods {
		last := pod.Last()
		if last.DeletionTimestamp == nil {
			require.False(t, c.server.deleted[last.UID], "%s was deleted, and its log with it%s", last.Name, story)
		}
		if c.history.Settings.ForceAfter == 0 {
			require.False(t, c.server.forced[last.UID], "%s was deleted by force%s", last.Name, story)
		}
	}
	require.Equal(t, want.outcome, c.status.State, "status %+v, last error %v%s", c.status, c.lastError, story)
	require.Equal(t, lifecycle.Retries{Infrastructure: want.retries}, c.status.Retries, "%s", story)
	require.Equal(t, want.retries+1, c.status.Attempt, "%s", story)
	require.Empty(t, c.early, "the outcome came before these pods' final phase%s", story)
	if want.outcome != lifecycle.Aborted && want.cause != (cause{}) {
		reasons := []string{}
		for _, cause := range want.causes(c.wentUnseen) {
			reasons = append(reasons, string(cause.kind))
		}
		require.Contains(t, reasons, c.decision.Reason, "%s%s", c.decision.Message, story)
	}
}
