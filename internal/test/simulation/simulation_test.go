package simulation

import (
	"flag"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/podsteward/podsteward/grouping"
)

var (
	histories   = flag.Uint64("histories", 300, "how many random histories to run")
	firstSeed   = flag.Uint64("seed", 1, "the seed of the first history; the others count up from it")
	maxFailures = flag.Uint64("failures", 1, "stop after this many violations; only the first is printed in full")
)

// namesakes differ in one key each, so that any mix-up between jobs shows.
var namesakes = []grouping.Job{
	{Namespace: "a", Project: "p", Name: "job"},
	{Namespace: "a", Project: "q", Name: "job"},
	{Namespace: "b", Project: "p", Name: "job"},
}

// simulate plays the history of one seed.
func simulate(t *testing.T, seed uint64) (w *world) {
	synctest.Test(t, func(t *testing.T) {
		dice := newDice(seed)
		s := dice.roll("world")
		w = newWorld(t, dice, drawSettings(s))
		jobs := namesakes[:pick(s, 1, 1, 1, 1, 1, 1, 1, 2, 2, 3)]
		for _, job := range jobs {
			w.declare(job)
		}
		if s.chance(0.05) {
			w.raiseObstacle(s)
		}
		w.start()

		var meddlers sync.WaitGroup
		repeat := func(name string, times int, do func(stream)) {
			s := dice.roll(name)
			meddlers.Go(func() {
				for ; times > 0 && w.awaitMoment(s); times-- {
					do(s)
				}
			})
		}
		for _, job := range jobs {
			w.submit(job, w.drawOwner(s, 1))
			repeat("user of "+job.String(), s.IntN(7), func(s stream) { w.meddle(s, job) })
			repeat("faults of "+job.String(), s.IntN(6), func(s stream) { w.disturbCluster(s, job) })
		}
		repeat("controller faults", s.IntN(5), w.disturbController)
		meddlers.Wait()
		w.sleep(w.ctx, s.between(5*time.Second, time.Minute))
		w.finish()
	})
	return w
}

func TestRandomHistoriesKeepThePromises(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(800)) // the live heap is tiny
	var (
		began          = time.Now()
		next, failures atomic.Uint64
		mu             sync.Mutex
		total          = tally{}
		ran, events    int
	)
	var workers sync.WaitGroup
	for worker := range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			t.Run(fmt.Sprint("worker", worker), func(own *testing.T) {
				for n := next.Add(1); n <= *histories && failures.Load() < *maxFailures; n = next.Add(1) {
					seed := *firstSeed + n - 1
					w := simulate(own, seed)
					if w.checker.violation != nil && failures.Add(1) == 1 {
						t.Errorf("seed %d: %s\nreplay: go test ./internal/test/simulation -run Histories -histories 1 -seed %[1]d", seed, w.failure())
					} else if w.checker.violation != nil {
						t.Errorf("seed %d: %s", seed, w.checker.violation)
					}
					mu.Lock()
					total.merge(w.checker.tally)
					ran, events = ran+1, events+len(w.history)
					mu.Unlock()
				}
			})
		})
	}
	workers.Wait()
	t.Logf("%d histories from seed %d, %d events, %d violations, in %v\n%s", ran, *firstSeed, events, failures.Load(), time.Since(began).Round(time.Second), total)
	if t.Failed() {
		return
	}
	if ran >= 300 {
		for _, topic := range mustReach {
			assert.Positive(t, total[topic], "no history had this: %v", topic)
		}
	}
	if ran >= 2000 {
		for _, rare := range []string{"a restart that was charged after its teardown began", "a result kept through a suspension", "a slice that was reported"} {
			assert.Positive(t, total[topic{reached, rare}], "no history had %s", rare)
		}
		assert.Empty(t, total.missingPairs(), "no history had these features together")
	}
}

// These histories are too rare for the seeds above. A change to what a seed draws needs new ones.
func TestRareHistoriesKeepThePromises(t *testing.T) {
	for name, seed := range map[string]uint64{
		"a slice's fault is due as its pod's finalizer is overdue":           504904328,
		"a record is lost, with a late pod and a create of the same name":    1112229981,
		"a late create exceeds a Parallelism":                                1112205427,
		"a late create lands as an ended job is finalized":                   681287860446,
		"MinSucceeded is met as a job with no key is suspended":              681287870595,
		"a stall makes a finished pod's finalizer overdue":                   267637829801,
		"Parallelism is lowered while a create has no answer":                267637860883,
		"a late create lands during a search for unbound pods":               267637863603,
		"a replacement finishes after its group has succeeded":               975533952199,
		"free restarts with every node dead":                                 975533958873,
		"a record goes while its pods have no labels":                        72054168068,
		"an external job that has failed keeps pods that crash":              657464609100,
		"a first start waits for resources, by a clock that is ahead":        373732021768,
		"a finalized job's record is resubmitted without its owner":          176786627250,
		"a late create takes a gated pod's place, in a gang that waits":      796204597170,
		"two teardowns in a row wait for one resource":                       796204627698,
		"a replica misses a slice's restart and its group's success":         385428206589,
		"a probe kills a pod while the spec is invalid for hours":            385428238291,
		"a spec is corrected before its invalid pod is recorded":             385428244648,
		"a peer runs the corrected spec while an invalid pod is unrecorded":  385428289277,
		"a gate is turned on after an unlabelled pod's create got no answer": 385428283601,
		"a pod is preempted after its probe has killed it":                   233157713648,
		"a create stalls while another replica fills its place":              233157715488,
		"a suspended job's deadline is noted before its revision":            233157739962,
	} {
		if w := simulate(t, seed); w.checker.violation != nil {
			t.Errorf("%s: %s", name, w.failure())
		}
	}
}

// mustReach keeps the simulation from passing by doing nothing.
var mustReach = []topic{
	{states, "Suspended"}, {states, "Succeeded"}, {states, "Failed"}, {states, "Aborted"},
	{reasons, "Restarting Disrupted"}, {reasons, "Restarting SpecChanged"},
	{reached, "a charged retry"}, {reached, "a lost compare-and-swap"}, {reached, "a create that landed late"},
	{reached, "an abort during a restart"}, {reached, "a refused Report"}, {reached, "a finalized job"},
	{reached, "a job re-created under its name"}, {reached, "a delete that met another pod under the name"},
	{reached, "a job at rest that says what blocks it"}, {excuses, excuseForced},
	{reached, "a job of more than one batch"}, {reached, "a list in place of more than a batch of reads"},
	{reached, "a resource deleted"}, {reached, "an edit that restarts nothing"},
	{reached, "a launch"}, {reached, "a launch given up on"}, {reached, "an adoption"}, {reached, "an outcome delivered again"},
	{reasons, "Restarting LaunchTimedOut"}, {reasons, "Restarting Reported"}, {reasons, "Failing DeadlineExceeded"},
	{reached, "a member replaced"}, {reached, "a tracked pod released"}, {reached, "a gate lifted"},
	{reached, "a pod released as tracking was turned off"},
	{faults, "a lost record"}, {reached, "a job that may not start, and says why"}, {reached, "a proxy stopped in place"},
	{reached, "a slice that restarted"}, {reached, "a slice that failed"}, {reached, "a group that started after another"},
	{reached, "a group resized in place"}, {reached, "a pod created under a Parallelism"},
	{reached, "a finished pod deleted after the retention"}, {reached, "a new owner's job in the place of an old record"},
}
