package deletion

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/informers"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/podtest"
)

func TestWaitsShareTheInformerAtTwoReadsEachAndLeaveNothing(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		d := w.deleter(Options{})
		w.attach(d, "")
		var calls []*call
		for i := range 50 {
			job := grouping.Job{Namespace: "ns", Project: "ml", Name: fmt.Sprint("job-", i)}
			w.create(grouping.Submission{Job: job}, job.Name+"-a")
			w.create(grouping.Submission{Job: job}, job.Name+"-b")
			calls = append(calls, w.start(d, Job(job, nil)))
		}
		for i, c := range calls {
			c.requireWaiting()
			w.release(fmt.Sprint("job-", i, "-a"), fmt.Sprint("job-", i, "-b"))
			c.requireDone()
		}
		require.Equal(t, map[string]int{"list": 100, "delete": 100}, w.counts)
		require.Nil(t, d.hub.inboxes)
		require.Empty(t, d.memory.jobs)
	})
}

func TestStaleInformerCannotHideAPod(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		d := w.deleter(Options{})
		w.attach(d, "").SetLag(10 * time.Second)
		w.create(first, "a")
		c := w.start(d, Job(train, nil))
		c.requireWaiting()

		w.release("a")
		time.Sleep(5 * time.Second)
		w.create(first, "late")
		time.Sleep(5 * time.Second) // the informer now shows a job with no pods
		c.requireWaiting()
		w.release("late")
		time.Sleep(10 * time.Second)
		c.requireDone()
	})
}

func TestTombstoneIsConfirmedByALiveRead(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		d := w.deleter(Options{Recheck: time.Hour})
		informer := w.attach(d, "podsteward.dev/job")
		pods := w.createMany(3)
		gone, reused, relabelled := w.start(d, Pods(pods[0])), w.start(d, Pods(pods[1])), w.start(d, Pods(pods[2]))

		informer.SetLag(time.Hour)
		w.release("p-0", "p-1")
		w.create(second, "p-1")
		w.patch("p-2", dropLabels)
		informer.DropWatches(podtest.Expired)
		informer.SetLag(0)
		time.Sleep(time.Minute)
		gone.requireDone()
		reused.requireDone()
		relabelled.requireWaiting()
		w.release("p-2")
		relabelled.requireDone()
	})
}

func TestInformerThatHasNotSyncedIsNotReliedOn(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		d := w.deleter(Options{})
		require.NoError(t, d.Attach(informers.NewSharedInformerFactory(w.cluster, 0).Core().V1().Pods().Informer()))
		w.create(first, "a", unbound)
		w.start(d, Job(train, nil)).requireDone()
	})
}

func TestPodsOutsideTheInformerAreFoundByTheRecheck(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		d := w.deleter(Options{})
		w.attach(d, "some=other")
		w.create(first, "a")
		c := w.start(d, Job(train, nil))
		w.release("a")
		time.Sleep(defaultRecheck)
		c.requireDone()
	})
}
