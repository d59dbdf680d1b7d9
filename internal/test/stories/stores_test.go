package stories

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	coreinformers "k8s.io/client-go/informers/core/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/podsteward/podsteward/deletion"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

var (
	configMapsKind = corev1.SchemeGroupVersion.WithResource("configmaps")
	trainingsKind  = schema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: "trainings"}
)

// everyStore has a way to give a world each kind of store.
var everyStore = map[string]func(*world){
	"ConfigMap":        func(*world) {},
	"cached ConfigMap": (*world).useCachedConfigMap,
	"custom resource":  (*world).useCustomResource,
	"memory":           func(w *world) { w.store = &lifecycle.MemoryStore{}; w.truth = w.store },
}

func forEachStore(t *testing.T, members int, story func(*testing.T, *world)) {
	t.Helper()
	forEachCase(t, members, everyStore, func(t *testing.T, w *world, use func(*world)) { use(w); story(t, w) })
}

// useCachedConfigMap reads the record through an informer that is three seconds behind.
func (w *world) useCachedConfigMap() {
	live, err := lifecycle.NewConfigMapStore(w.client.CoreV1(), lifecycle.ConfigMapOptions{})
	require.NoError(w.t, err)
	var informer atomic.Pointer[cache.SharedIndexInformer]
	w.store = live.WithCache(func(_ context.Context, name types.NamespacedName) (*corev1.ConfigMap, error) {
		return corelisters.NewConfigMapLister((*informer.Load()).GetIndexer()).ConfigMaps(name.Namespace).Get(name.Name)
	})
	w.watchStore = func(ctx context.Context, enqueue func(grouping.Job)) {
		client := w.cluster.NewClient("record informer")
		client.SetLag(3 * time.Second)
		records := coreinformers.NewConfigMapInformer(client, job.Namespace, 0, nil)
		_, err := records.AddEventHandler(cache.ResourceEventHandlerFuncs{
			AddFunc: func(any) { enqueue(w.job) }, UpdateFunc: func(_, _ any) { enqueue(w.job) }, DeleteFunc: func(any) { enqueue(w.job) },
		})
		require.NoError(w.t, err)
		informer.Store(&records)
		go records.RunWithContext(ctx)
		require.True(w.t, cache.WaitForCacheSync(ctx.Done(), records.HasSynced))
	}
}

// useCustomResource keeps the status in a resource that carries its job's labels, as a user's may.
func (w *world) useCustomResource() {
	trainings, training := w.cluster.Dynamic().Resource(trainingsKind).Namespace(job.Namespace), &unstructured.Unstructured{}
	training.SetGroupVersionKind(trainingsKind.GroupVersion().WithKind("Training"))
	training.SetName(job.Name)
	training, err := trainings.Create(w.t.Context(), training, metav1.CreateOptions{})
	require.NoError(w.t, err)
	w.job = grouping.JobOf(training)
	require.NoError(w.t, grouping.Scheme{}.Stamp(training, grouping.Submission{Job: w.job}, ""))
	_, err = trainings.Update(w.t.Context(), training, metav1.UpdateOptions{})
	require.NoError(w.t, err)
	w.store, err = lifecycle.NewCustomResourceStore(w.client.Dynamic(), trainingsKind, lifecycle.CustomResourceOptions{})
	require.NoError(w.t, err)
	w.truth, err = lifecycle.NewCustomResourceStore(w.cluster.Dynamic(), trainingsKind, lifecycle.CustomResourceOptions{})
	require.NoError(w.t, err)
}

// ending is one way for a job of three members to go.
type ending struct {
	script func(attempt, member int) podtest.Script
	abort  bool
	state  lifecycle.State
	// attempts is the number of submissions, and kept that of the pods that stay for their logs.
	attempts int32
	kept     int
}

// firstMember gives member 0 of the first attempt a script, beside peers that run on.
func firstMember(script podtest.Script) func(int, int) podtest.Script {
	return atFirst(func(member int) podtest.Script {
		if member == 0 {
			return script
		}
		return podtest.Script{Fate: podtest.Runs, StopAfter: 2 * time.Second}
	})
}

var everyEnding = map[string]ending{
	"success":    {script: always(podtest.Script{After: 10 * time.Second}), state: lifecycle.Succeeded, attempts: 1, kept: 3},
	"failure":    {script: firstMember(podtest.Script{After: 10 * time.Second, ExitCode: 1}), state: lifecycle.Failed, attempts: 1, kept: 1},
	"preemption": {script: firstMember(preempted), state: lifecycle.Succeeded, attempts: 2, kept: 3},
	"abort":      {script: firstMember(runs), abort: true, state: lifecycle.Aborted, attempts: 1},
}

// playOut runs the job to its ending, and checks that no fault on the way has changed that.
func (w *world) playOut(e ending, limit time.Duration) {
	w.t.Helper()
	if e.abort {
		w.within(limit, w.job, hasAllItsPods)
		// Past the controller's faults, as from another process.
		guard, err := lifecycle.NewGuard(w.truth, lifecycle.GuardOptions{})
		require.NoError(w.t, err)
		_, err = guard.Apply(w.t.Context(), w.job, lifecycle.Abort{})
		require.NoError(w.t, err)
		w.wake()
	}
	status := w.endsAs(e.state, e.attempts, limit)
	assert.Equal(w.t, lifecycle.Retries{Infrastructure: e.attempts - 1}, status.Retries)
	assert.Len(w.t, w.pods(), e.kept)
	assert.Equal(w.t, e.state, w.after(2*time.Minute).State)
	w.assertCreatedOnce(3 * int(e.attempts))
}

func TestATeardownOfTheRecordsKindSparesTheRecord(t *testing.T) {
	for name, e := range everyEnding {
		t.Run(name, func(t *testing.T) {
			forEachStore(t, 3, func(t *testing.T, w *world) {
				w.opts.Resources = []deletion.Resource{deletion.Dynamic(w.client.Dynamic(), configMapsKind), deletion.Dynamic(w.client.Dynamic(), trainingsKind)}
				w.spec.Prepare = func(ctx context.Context, s grouping.Submission) error {
					return w.ensureConfigMap(ctx, "hosts-"+s.ID, s)
				}
				w.script = e.script
				w.start()
				w.playOut(e, 2*time.Minute)
				w.edit(func() { w.finalize = true })
				assert.Equal(t, e.state, w.after(time.Minute).State)
				assert.True(t, w.lastResult().Finalized)
				left, err := w.cluster.CoreV1().ConfigMaps(job.Namespace).List(t.Context(), metav1.ListOptions{})
				require.NoError(t, err)
				for _, configMap := range left.Items {
					assert.NotContains(t, configMap.Name, "hosts-")
				}
			})
		})
	}
}

// The controller dies at its nth call, which lands or does not, for every n that the job reaches.
func TestAControllerMayDieAtAnyCall(t *testing.T) {
	for name, store := range map[string]string{"success": "cached ConfigMap", "failure": "ConfigMap", "preemption": "custom resource", "abort": "cached ConfigMap"} {
		e := everyEnding[name]
		t.Run(name+"/"+store, func(t *testing.T) {
			for n, reached := int64(1), true; reached && !t.Failed(); n++ {
				inWorld(t, 3, func(t *testing.T, w *world) {
					t.Logf("at call %d", n)
					everyStore[store](w)
					w.script, w.batchSize = e.script, 2
					reached = w.dieAtCall(n, e)
				})
			}
		})
	}
}

// dieAtCall plays the job out, with a new controller from the old one's nth call on.
func (w *world) dieAtCall(n int64, e ending) (reached bool) {
	var calls atomic.Int64
	var dead atomic.Bool
	remove := w.client.Intercept(func(_ context.Context, r podtest.Request, next func() error) error {
		if isTheInformers(r) {
			return next()
		}
		switch at := calls.Add(1); {
		case at < n:
			return next()
		case at == n:
			_ = next()
			dead.Store(true)
		}
		return context.Canceled
	})
	w.start()
	for aborted := !e.abort; !dead.Load() && !w.after(time.Second).State.Terminal(); {
		if !aborted && hasAllItsPods(w.after(0)) {
			_, _ = w.Abort(w.t.Context(), w.job, lifecycle.RunRef{}, "Stop.")
			aborted = true
		}
	}
	w.stop()
	remove()
	w.start()
	e.abort = e.abort && w.after(0).State.Outcome() == ""
	w.playOut(e, 3*time.Minute)
	return dead.Load()
}
