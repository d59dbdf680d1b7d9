package stories

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/core/execute"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

var (
	job      = grouping.Job{Namespace: "ns", Project: "team", Name: "train"}
	template = &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "trainer"}}}}

	runs = podtest.Script{Fate: podtest.Runs}
)

func init() { klog.SetLogger(logr.Discard()) }

func specOf(members int) podsteward.Spec {
	return podsteward.Spec{Members: members, Pod: func(context.Context, podsteward.Member) (*corev1.Pod, error) { return template, nil }}
}

// world is a cluster and a controller of one job, in virtual time. Set spec,
// opts and script, and then start it. See load_test.go for further jobs.
type world struct {
	*podsteward.Steward
	t       *testing.T
	cluster *podtest.Cluster
	// client is the controller's, on which faults can be set.
	client *podtest.Client
	store  lifecycle.Store
	opts   podsteward.Options
	script func(attempt, member int) podtest.Script
	// scriptOf, if set, replaces script.
	scriptOf func(*corev1.Pod) podtest.Script
	stop     func()
	wake     func()

	// job is the package's, unless the store needs another name.
	job grouping.Job
	// truth reads the store past the controller's faults.
	truth lifecycle.Store
	// watchStore, if set, starts the cache of the controller's store.
	watchStore func(ctx context.Context, enqueue func(grouping.Job))
	// webhook, if set, admits each new pod.
	webhook func(*corev1.Pod) error
	// shape, if set, edits the template of each pod; see everyOrigin.
	shape func(*corev1.Pod)
	// workers is 1 and batchSize the Steward's own, unless set.
	workers, batchSize int
	enqueue            func(grouping.Job)

	mu        sync.Mutex
	spec      podsteward.Spec
	finalize  bool
	last      podsteward.Result
	errs      []error
	calls     map[string]int
	states    []string
	logged    []string
	attempts  []string
	overlaps  int
	livePods  map[string]string
	podsAtEnd int
	// creates counts, by name, the pods that the controller's creates have stored.
	creates     map[string]int
	neighbours  map[grouping.Job]*neighbour
	longestStep time.Duration
}

func inWorld(t *testing.T, members int, story func(*testing.T, *world)) {
	t.Helper()
	inWorldWith(t, podtest.Options{}, members, story)
}

func inWorldWith(t *testing.T, opts podtest.Options, members int, story func(*testing.T, *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t, spec: specOf(members), calls: map[string]int{}, livePods: map[string]string{}}
		w.job, w.creates, w.neighbours = job, map[string]int{}, map[grouping.Job]*neighbour{}
		w.script = func(int, int) podtest.Script { return runs }
		var err error
		opts.Kubelet, opts.Observe, opts.Admit, opts.History = w.kubelet, w.observe, w.admitPod, 1<<13
		w.cluster, err = podtest.New(opts)
		require.NoError(t, err)
		w.client = w.cluster.NewClient("controller")
		w.client.Intercept(func(_ context.Context, r podtest.Request, next func() error) error {
			w.locked(func() { w.calls[r.Verb+" "+r.Resource]++ })
			return next()
		})
		w.store, err = lifecycle.NewConfigMapStore(w.client.CoreV1(), lifecycle.ConfigMapOptions{})
		require.NoError(t, err)
		w.truth, err = lifecycle.NewConfigMapStore(w.cluster.CoreV1(), lifecycle.ConfigMapOptions{})
		require.NoError(t, err)
		go func() { assert.NoError(t, w.cluster.Run(t.Context())) }()
		story(t, w)
		w.locked(func() { assert.Zero(t, w.overlaps, "pods of two submissions were alive together") })
	})
}

func (w *world) locked(fn func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	fn()
}

func (w *world) log(_, line string) { w.locked(func() { w.logged = append(w.logged, line) }) }

// logLines returns the controller's log lines that have the text.
func (w *world) logLines(text string) (lines []string) {
	w.locked(func() {
		lines = slices.DeleteFunc(slices.Clone(w.logged), func(line string) bool { return !strings.Contains(line, text) })
	})
	return lines
}

func (w *world) admitPod(pod, old *corev1.Pod) error {
	if w.webhook == nil || old != nil {
		return nil
	}
	return w.webhook(pod)
}

func (w *world) kubelet(pod *corev1.Pod) podtest.Script {
	if w.scriptOf != nil {
		return w.scriptOf(pod)
	}
	submission, ok := grouping.Scheme{}.Read(pod)
	member, err := strconv.Atoi(grouping.Scheme{}.Member(pod))
	if !ok || err != nil {
		return runs
	}
	if n := w.neighbour(submission.Job); n != nil {
		return n.script
	}
	var attempt int
	w.locked(func() {
		if !slices.Contains(w.attempts, submission.ID) {
			w.attempts = append(w.attempts, submission.ID)
		}
		attempt = slices.Index(w.attempts, submission.ID) + 1
	})
	return w.script(attempt, member)
}

func (w *world) observe(change podtest.Change) {
	w.locked(func() {
		switch {
		case change.Resource != "pods":
		case change.New == nil:
			delete(w.livePods, change.Old.GetName())
		case change.Old == nil && change.Client == "controller":
			submission, _ := grouping.Scheme{}.Read(change.New)
			if w.creates[change.New.GetName()]++; w.neighbours[submission.Job] != nil {
				return
			}
			for _, other := range w.livePods {
				if other != submission.ID {
					w.overlaps++
				}
			}
			w.livePods[change.New.GetName()] = submission.ID
		}
	})
}

// start runs a controller with nothing in memory, in place of any earlier one.
func (w *world) start() {
	if w.stop != nil {
		w.stop()
	}
	cancel := w.launchController()
	w.stop = func() { cancel(); synctest.Wait() }
	synctest.Wait()
}

// launchController is start for any goroutine. It leaves earlier controllers running.
func (w *world) launchController() (stop func()) {
	opts := w.opts
	opts.Hooks.Transition = func(ctx context.Context, job grouping.Job, from, to lifecycle.Status) {
		w.locked(func() {
			w.states, w.podsAtEnd = append(w.states, fmt.Sprint(to.Attempt, " ", to.State)), len(w.livePods)
		})
		if hook := w.opts.Hooks.Transition; hook != nil {
			hook(ctx, job, from, to)
		}
	}
	ctx, cancel := context.WithCancel(klog.NewContext(w.t.Context(), funcr.New(w.log, funcr.Options{})))
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[grouping.Job](100*time.Millisecond, 10*time.Second))
	context.AfterFunc(ctx, queue.ShutDown)
	steward := attached(ctx, w.t, w.client, w.store, opts, queue.Add)
	w.locked(func() { w.Steward, w.enqueue, w.wake = steward, queue.Add, func() { queue.Add(w.job) } })
	if w.watchStore != nil {
		w.watchStore(ctx, queue.Add)
	}
	if w.batchSize > 0 {
		ctx = execute.WithBatchSize(ctx, w.batchSize)
	}
	for range max(w.workers, 1) {
		go w.work(ctx, steward, queue)
	}
	queue.Add(w.job)
	return cancel
}

func (w *world) work(ctx context.Context, steward *podsteward.Steward, queue workqueue.TypedRateLimitingInterface[grouping.Job]) {
	for {
		job, shutDown := queue.Get()
		if shutDown {
			return
		}
		if result, err := w.step(ctx, steward, job); err != nil {
			queue.AddRateLimited(job)
		} else if queue.Forget(job); result.RequeueAfter > 0 {
			queue.AddAfter(job, result.RequeueAfter)
		}
		queue.Done(job)
	}
}

func (w *world) step(ctx context.Context, steward *podsteward.Steward, job grouping.Job) (result podsteward.Result, err error) {
	began := time.Now()
	defer w.locked(func() { w.longestStep = max(w.longestStep, time.Since(began)) })
	if n := w.neighbour(job); n != nil {
		return steward.Sync(ctx, job, n.spec)
	}
	var spec podsteward.Spec
	var finalize bool
	w.locked(func() { spec, finalize = w.spec, w.finalize })
	if finalize {
		result, err = steward.Finalize(ctx, job)
	} else {
		result, err = steward.Sync(ctx, job, spec)
	}
	w.locked(func() {
		if w.last = result; err != nil {
			w.errs = append(w.errs, err)
		}
	})
	return result, err
}

// attached returns a Steward whose informer has synced.
func attached(ctx context.Context, t *testing.T, client kubernetes.Interface, store lifecycle.Store, opts podsteward.Options, enqueue func(grouping.Job)) *podsteward.Steward {
	t.Helper()
	steward, err := podsteward.New(client.CoreV1(), store, opts)
	require.NoError(t, err)
	informer := coreinformers.NewPodInformer(client, job.Namespace, 0, nil)
	require.NoError(t, steward.Attach(informer, enqueue))
	go informer.RunWithContext(ctx)
	require.True(t, cache.WaitForCacheSync(ctx.Done(), steward.HasSynced))
	return steward
}

// edit changes the spec or the like, as a user would, and lets the controller react.
func (w *world) edit(fn func()) {
	w.locked(fn)
	w.wake()
	synctest.Wait()
}

// after lets virtual time pass and returns the status.
func (w *world) after(d time.Duration) lifecycle.Status {
	time.Sleep(d)
	synctest.Wait()
	return w.statusOf(w.job)
}

func (w *world) statusOf(job grouping.Job) lifecycle.Status {
	record, err := w.truth.Get(w.t.Context(), job)
	require.NoError(w.t, err)
	return record.Status
}

func (w *world) pods() []corev1.Pod {
	list, err := w.cluster.CoreV1().Pods(job.Namespace).List(w.t.Context(), metav1.ListOptions{})
	require.NoError(w.t, err)
	return list.Items
}

func (w *world) podName(member int) string {
	return podsteward.Member{Submission: grouping.Submission{Job: w.job, ID: w.after(0).Submission}, Index: member}.PodName()
}

func (w *world) play(member int, script podtest.Script) {
	require.NoError(w.t, w.cluster.Play(job.Namespace, w.podName(member), script))
}

func (w *world) patch(member int, mergePatch string, subresources ...string) {
	_, err := w.cluster.CoreV1().Pods(job.Namespace).Patch(w.t.Context(), w.podName(member), "application/merge-patch+json",
		[]byte(mergePatch), metav1.PatchOptions{}, subresources...)
	require.NoError(w.t, err)
}

func (w *world) remove(member int) {
	require.NoError(w.t, w.cluster.CoreV1().Pods(job.Namespace).Delete(w.t.Context(), w.podName(member), metav1.DeleteOptions{}))
}

func (w *world) abort() {
	_, err := w.Abort(w.t.Context(), w.job, w.after(0).CurrentRun(), "Stop.")
	require.NoError(w.t, err)
}

func (w *world) count(call string) (n int) {
	w.locked(func() { n = w.calls[call] })
	return n
}

func (w *world) history() (states []string) {
	w.locked(func() { states = slices.Clone(w.states) })
	return states
}

func (w *world) lastError() (err error) {
	w.locked(func() {
		if len(w.errs) > 0 {
			err = w.errs[len(w.errs)-1]
		}
	})
	return err
}

func (w *world) lastResult() (result podsteward.Result) {
	w.locked(func() { result = w.last })
	return result
}
