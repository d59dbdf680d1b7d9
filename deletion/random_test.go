package deletion

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/podtest"
)

func TestUnderRandomFaultsAWaitEndsOnlyAfterItsPodsAndSparesTheRest(t *testing.T) {
	for seed := range uint64(200) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) { randomTeardown(t, w, rand.New(rand.NewPCG(seed, 0))) })
		})
	}
}

func randomTeardown(t *testing.T, w *world, r *rand.Rand) {
	d, faulty := w.deleter(Options{}), []*podtest.Client{w.client}
	if r.IntN(3) > 0 {
		faulty = append(faulty, w.attach(d, []string{"", "podsteward.dev/job"}[r.IntN(2)]))
	}
	pods := w.createMany(4, held)
	c := w.start(d, []Target{Pods(pods...), Submission(first, nil), Job(train, spareSecond)}[r.IntN(3)])

	// Each pod needs two steps to go. Its name is then reused by the next submission.
	released := map[string]bool{}
	for len(pods) > 0 {
		c.requireWaiting()
		i, client := r.IntN(len(pods)), faulty[r.IntN(len(faulty))]
		switch name := pods[i].Name; r.IntN(8) {
		case 0:
			w.patch(name, dropLabels)
		case 1:
			client.DropWatches(podtest.Drop(r.IntN(3)))
		case 2:
			client.SetLag(time.Duration(r.IntN(40)) * time.Second)
		case 3:
			client.Intercept(podtest.Fail("", "pods", r.IntN(4), errServer))
		case 4:
			time.Sleep(time.Duration(r.IntN(40_000)) * time.Millisecond)
		default:
			if !released[name] {
				released[name] = true
				w.release(name)
				continue
			}
			w.patch(name, `{"metadata":{"finalizers":null}}`)
			w.create(second, name)
			pods = append(pods[:i], pods[i+1:]...)
		}
	}

	time.Sleep(5 * time.Minute)
	require.Equal(t, "4 of 4 pods gone", c.requireDone().String())
	successors, err := w.admin.List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	require.Len(t, successors.Items, 4)
	for _, pod := range successors.Items {
		require.Nil(t, pod.DeletionTimestamp, pod.Name)
	}
	require.Empty(t, d.memory.jobs)
	require.Nil(t, d.hub.inboxes)
}
