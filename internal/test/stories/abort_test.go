package stories

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

func TestAbortRacesCompletion(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		exitsZero := podtest.Script{Fate: podtest.Runs, StopAfter: 15 * time.Second, StopCode: 0}
		cluster, err := podtest.New(podtest.Options{Kubelet: func(*corev1.Pod) podtest.Script { return exitsZero }})
		require.NoError(t, err)
		go func() { _ = cluster.Run(t.Context()) }()
		steward, err := podsteward.New(cluster.CoreV1(), &lifecycle.MemoryStore{}, podsteward.Options{})
		require.NoError(t, err)
		informer := coreinformers.NewPodInformer(cluster, "", 0, nil)
		require.NoError(t, steward.Attach(informer, func(grouping.Job) {}))
		go informer.RunWithContext(t.Context())

		for _, want := range []lifecycle.State{lifecycle.Pending, lifecycle.Aborting, lifecycle.Aborting, lifecycle.Aborted} {
			time.Sleep(10 * time.Second) // virtual time
			result, err := steward.Sync(t.Context(), job, specOf(4))
			require.NoError(t, err)
			require.Equal(t, want, result.Status.State)
			_, err = steward.Abort(t.Context(), job, result.Status.CurrentRun(), "Stop.")
			require.NoError(t, err)
		}
	})
}
