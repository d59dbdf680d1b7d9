package stories

import (
	"context"
	"fmt"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

// This file tells one story in many settings: whoever creates the pods, with each store,
// through a crash at any call, and beside a second replica.

// everyOrigin has a way for the members' pods to come from each source. Set the script and the shape first.
var everyOrigin = map[string]func(*world){
	"created": func(w *world) {
		if w.shape != nil {
			w.spec.Pod = podsWith(w.shape)
		}
	},
	"launched": func(w *world) { w.launchWith(w.createsMembers(w.spec.Members)) },
	"adopted": func(w *world) {
		w.createTheirMembers("theirs")
		w.spec.Adopt = &podsteward.Adoption{SubmissionID: "theirs", State: lifecycle.Pending}
	},
	"external": func(w *world) {
		w.createTheirMembers("")
		w.spec.Pod, w.spec.External = nil, true
	},
}

func (w *world) createTheirMembers(submission string) {
	for member := range w.spec.Members {
		w.createTheirs(fmt.Sprint("pod-", member), submission, strconv.Itoa(member))
	}
	synctest.Wait()
}

// tale is a story in two parts, between which the controller is started.
type tale struct {
	members int
	cluster podtest.Options
	// origins are keys of everyOrigin. Empty means all.
	origins []string
	setUp   func(*world)
	check   func(*testing.T, *world)
}

// tell tells the tale with each store, beside a second replica, and with a crash after each of the controller's writes.
func (s tale) tell(t *testing.T) {
	t.Helper()
	if len(s.origins) == 0 {
		s.origins = []string{"created", "launched", "adopted", "external"}
	}
	for _, origin := range s.origins {
		var crashed atomic.Bool
		in := func(name string, store func(*world), start func(*world)) {
			t.Run(origin+"/"+name, func(t *testing.T) {
				inWorldWith(t, s.cluster, s.members, func(t *testing.T, w *world) {
					store(w)
					s.setUp(w)
					everyOrigin[origin](w)
					start(w)
					if s.check(t, w); crashed.Load() {
						w.after(2 * time.Second) // the successor may still be starting
					}
				})
			})
		}
		for name, store := range everyStore {
			in(name, store, (*world).start)
		}
		in("two replicas", everyStore["ConfigMap"], (*world).startTwo)
		for n := int64(1); n == 1 || crashed.Swap(false) && !t.Failed(); n++ {
			in(fmt.Sprint("crash after write ", n), everyStore["ConfigMap"], func(w *world) { w.startToCrash(n, &crashed) })
		}
	}
}

// startTwo starts two controllers with no leader election.
func (w *world) startTwo() {
	w.start()
	stop, wake := w.stop, w.wake
	w.stop = nil
	w.start()
	stopSecond, wakeSecond := w.stop, w.wake
	w.stop, w.wake = func() { stop(); stopSecond() }, func() { wake(); wakeSecond() }
}

// startToCrash starts a controller that dies once its nth write has landed, and its successor a second later.
// A launch is spared: a crash between its record and its call costs a retry.
func (w *world) startToCrash(n int64, crashed *atomic.Bool) {
	var writes atomic.Int64
	dead := make(chan struct{})
	remove := w.client.Intercept(func(_ context.Context, r podtest.Request, next func() error) error {
		if isTheInformers(r) {
			return next()
		}
		if crashed.Load() {
			return context.Canceled
		}
		err := next()
		if status := w.statusOf(w.job); r.Verb == "get" || r.Verb == "list" || !status.LaunchDeadline.IsZero() && !status.LaunchDone || writes.Add(1) != n {
			return err
		}
		crashed.Store(true)
		close(dead)
		return context.Canceled
	})
	stop := w.launchController()
	go func() {
		select {
		case <-dead:
			stop()
			time.Sleep(time.Second)
			remove()
			w.launchController()
		case <-w.t.Context().Done():
		}
	}()
}

func withProxy(pod *corev1.Pod) {
	pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: "istio-proxy", Image: "proxy"})
}
