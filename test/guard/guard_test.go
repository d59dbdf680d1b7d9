// Package guard_test checks the guard and the ConfigMap store on a real API server.
package guard_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	testingclock "k8s.io/utils/clock/testing"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/lifecycle/storetest"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

func TestMain(m *testing.M) { os.Exit(realcluster.Main(m, realcluster.Options{})) }

func realStore(t *testing.T) (lifecycle.Store, string) {
	t.Helper()
	cluster := realcluster.Shared()
	store, err := lifecycle.NewConfigMapStore(cluster.Client.CoreV1(), lifecycle.ConfigMapOptions{})
	require.NoError(t, err)
	return store, cluster.Namespace(t)
}

func TestTheConfigMapStoreKeepsTheContract(t *testing.T) {
	store, namespace := realStore(t)
	require.NoError(t, storetest.Check(t.Context(), store,
		grouping.Job{Namespace: namespace, Project: "a", Name: "Train_1"}, grouping.Job{Namespace: namespace, Project: "b", Name: "Train_1"}))
}

const (
	clients    = 6
	operations = 25
	members    = 16
)

var now = time.Unix(1_900_000_000, 0)

// input is a read if it has no event.
type input struct {
	event lifecycle.Event
	id    string
}

type output struct {
	status  lifecycle.Status
	refused bool
}

// model is one status that changes atomically by the pure transition.
var model = porcupine.Model{
	Init: func() any { return lifecycle.Status{} },
	Step: func(state, in, out any) (bool, any) {
		status, call := state.(lifecycle.Status), in.(input)
		var err error
		if call.event != nil {
			status, err = lifecycle.Transition(status, call.event, now, call.id)
		}
		return out == output{status, err != nil}, status
	},
}

// choose picks an event that fits the status that a client last saw, which others have often changed since.
func choose(rng *rand.Rand, seen lifecycle.Status) lifecycle.Event {
	id := seen.Submission
	switch n := rng.IntN(12); {
	case n == 0:
		return nil
	case n == 1:
		return lifecycle.Abort{Run: seen.CurrentRun()}
	case seen.State == "" || seen.State == lifecycle.Restarting:
		return lifecycle.Open{From: seen.State, Submission: id, Members: members}
	case seen.State.Terminal():
		return lifecycle.Resubmit{Run: seen.CurrentRun()}
	case seen.State.Outcome() != "":
		return lifecycle.Report{Submission: id, State: seen.State.Outcome()}
	case n == 2:
		return lifecycle.Restart{Submission: id, Charge: lifecycle.Retries{Infrastructure: 1}}
	case n <= 5:
		return lifecycle.Report{Submission: id, State: []lifecycle.State{lifecycle.Running, lifecycle.Succeeding, lifecycle.Failing}[n-3]}
	default:
		return lifecycle.Progress{Submission: id, Created: []int{rng.IntN(members)}}
	}
}

func race(t *testing.T, store lifecycle.Store, job grouping.Job, seed uint64) porcupine.CheckResult {
	t.Helper()
	history := make([]porcupine.Operation, clients*operations)
	var ticks atomic.Int64
	var wg sync.WaitGroup
	for client := range clients {
		var call input
		guard, err := lifecycle.NewGuard(store, lifecycle.GuardOptions{Clock: testingclock.NewFakePassiveClock(now), NewID: func() string { return call.id }})
		require.NoError(t, err)
		wg.Go(func() {
			rng := rand.New(rand.NewPCG(seed, uint64(client)))
			var record lifecycle.Record
			for n := range operations {
				call = input{choose(rng, record.Status), fmt.Sprint("id-", client, "-", n)}
				began := ticks.Add(1)
				var err error
				if call.event == nil {
					record, err = guard.Get(t.Context(), job)
				} else {
					record, err = guard.Apply(t.Context(), job, call.event)
				}
				var refusal *lifecycle.RefusedError
				if err != nil && !errors.As(err, &refusal) {
					t.Errorf("client %d: %v", client, err)
				}
				history[client*operations+n] = porcupine.Operation{
					ClientId: client, Input: call, Call: began, Output: output{record.Status, err != nil}, Return: ticks.Add(1),
				}
			}
		})
	}
	wg.Wait()
	return porcupine.CheckOperationsTimeout(model, history, time.Minute)
}

func TestTheGuardIsLinearizable(t *testing.T) {
	store, namespace := realStore(t)
	for seed := range uint64(10) {
		job := grouping.Job{Namespace: namespace, Project: "p", Name: fmt.Sprint("seed-", seed)}
		assert.Equal(t, porcupine.Ok, race(t, store, job, seed), "seed %d", seed)
	}
}

// lastWriterWins writes again after a conflict, without a new judgement.
type lastWriterWins struct{ lifecycle.Store }

func (s lastWriterWins) Swap(ctx context.Context, job grouping.Job, old lifecycle.Record, next lifecycle.Status) (lifecycle.Record, error) {
	for {
		record, err := s.Store.Swap(ctx, job, old, next)
		if !errors.Is(err, lifecycle.ErrConflict) {
			return record, err
		}
		if old, err = s.Get(ctx, job); err != nil {
			return old, err
		}
	}
}

func TestTheCheckCatchesAWriterThatDoesNotJudgeAgain(t *testing.T) {
	store, namespace := realStore(t)
	assert.Equal(t, porcupine.Illegal, race(t, lastWriterWins{store}, grouping.Job{Namespace: namespace, Project: "p", Name: "broken"}, 1))
}
