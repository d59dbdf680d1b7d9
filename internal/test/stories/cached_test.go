package stories

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

// watchRecords gives the store a cache, and returns the client of its informer, whose lag can be set.
func (w *world) watchRecords() *podtest.Client {
	client := w.cluster.NewClient("records")
	informer := informers.NewSharedInformerFactory(client, 0).Core().V1().ConfigMaps()
	_, err := informer.Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{UpdateFunc: func(_, _ any) { w.wake() }})
	require.NoError(w.t, err)
	lister := informer.Lister()
	go informer.Informer().RunWithContext(w.t.Context())
	store, err := lifecycle.NewConfigMapStore(w.client.CoreV1(), lifecycle.ConfigMapOptions{})
	require.NoError(w.t, err)
	w.store = store.WithCache(func(_ context.Context, key types.NamespacedName) (*corev1.ConfigMap, error) {
		return lister.ConfigMaps(key.Namespace).Get(key.Name)
	})
	return client
}

func TestWithACachedStoreAJobCostsNoReadOfItsStatusAndFourWrites(t *testing.T) {
	for _, lag := range []time.Duration{0, 20 * time.Second} {
		inWorld(t, 8, func(t *testing.T, w *world) {
			w.script = func(_, member int) podtest.Script {
				return podtest.Script{After: 5*time.Second + time.Duration(member)*100*time.Millisecond}
			}
			w.watchRecords().SetLag(lag)
			w.start()
			assert.Equal(t, lifecycle.Succeeded, w.after(5*time.Minute).State)
			assert.Equal(t, []string{"1 Pending", "1 Running", "1 Succeeding", "1 Succeeded"}, w.history())
			assert.Zero(t, w.count("get configmaps"))
			assert.Equal(t, 4, w.count("create configmaps")+w.count("patch configmaps"))

			w.start()
			w.after(5 * time.Minute)
			assert.Zero(t, w.count("get configmaps"), "a restart reads nothing for a finished job")
		})
	}
}

func TestNothingIsCreatedOnACachedStatusThatIsOutOfDate(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		letTheRestGo, records := w.lastMemberFirst(), w.watchRecords()
		w.start()
		status := w.after(time.Minute)
		records.SetLag(time.Hour)
		other, err := podsteward.New(w.cluster.CoreV1(), w.store, podsteward.Options{})
		require.NoError(t, err)
		_, err = other.Abort(t.Context(), job, status.CurrentRun(), "")
		require.NoError(t, err)

		letTheRestGo()
		assert.Equal(t, lifecycle.Aborted, w.after(time.Minute).State)
		assert.Equal(t, 1, w.count("create pods"))
	})
}
