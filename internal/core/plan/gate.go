package plan

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/internal/timestamp"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
)

// minQuotaWait and maxQuotaWait bound the mean wait of a gang that deleted its pods to free the quota.
const (
	minQuotaWait = 3 * time.Second
	maxQuotaWait = 2 * time.Minute
)

func (m *marker) markGate() {
	row := m.row
	if row.Member < 0 || !m.state.Active() || m.origin != origin.Created || !row.Known.Created || row.Known.Finished {
		return
	}
	switch {
	case !row.Present() || row.Terminating() || row.NeedsLiveRead:
		m.set(members.Lost, true)
	case !podstate.HasGate(row.Pod):
	case row.Recorded.Lifted:
		m.set(members.ToRead, true) // the informer is behind, or this is a late create
	default:
		m.set(members.ToLift, true)
		m.set(members.ToLiftAlone, row.Replaced.Generation > 0 && row.Recorded.Created)
	}
}

// liftGates lets the gang go once the status has a pod for every member that is not held back.
// In a gang that has started, a replacement waits for no other.
func (p *planner) liftGates() bool {
	whole := p.count(members.Missing|members.Lost|members.ToRecordCreated|members.Replaceable) == 0
	if whole || !p.Spec.GatedStart {
		return p.pick(&p.plan.Lift, members.ToLift, Lifting)
	}
	return p.Status.GateLifted != "" && p.pick(&p.plan.Lift, members.ToLiftAlone, Lifting)
}

// gangIsPartial reports whether a gated gang lacks pods, and none of it has been let go.
func (p *planner) gangIsPartial() bool {
	return p.Spec.GatedStart && p.Status.GateLifted == "" && p.Status.Replacements == "" && p.count(members.Missing) > 0 &&
		p.count(members.ToLift) == int(p.Status.Members)-p.count(members.Missing|members.HeldBack)
}

// restartToFreeQuota restarts, at no cost in retries, a gated gang that a quota let in only partly. Two such
// gangs would otherwise wait for each other. The create deadline runs on through these restarts.
func (p *planner) restartToFreeQuota() bool {
	if !p.Notes.Refusal.Quota || !p.Notes.Refusal.HopelessSince.IsZero() || !p.gangIsPartial() || p.count(members.ToLift) == 0 {
		return false
	}
	// A peer may have lifted a gate that neither the status nor the informer shows yet.
	if planned, complete := p.listLive(); !complete {
		return planned
	}
	since := p.refusedSince()
	mean := min(max(p.Now.Sub(since), minQuotaWait), maxQuotaWait)
	notBefore := timestamp.Earliest(p.Now.Add(p.jitter(mean)), since.Add(p.Options.CreateDeadline))
	next := p.apply(p.withProgress(), lifecycle.Restart{Submission: p.Status.Submission, NotBefore: notBefore, Cause: lifecycle.Cause{
		Reason:  string(issues.KindCreateRefused),
		Message: fmt.Sprintf("The quota has room for %d of %d pods, so they are deleted to make room for other jobs: %s", p.count(members.ToLift), p.Status.Members, p.Notes.Refusal.Message),
	}})
	next.CreateRefusedSince = cmp.Or(p.Status.CreateRefusedSince, metav1.Unix(since.Unix(), 0))
	return p.write(next)
}

// jitter returns from 0.25 to 1.75 times mean. The incarnation is random, so jobs differ.
func (p *planner) jitter(mean time.Duration) time.Duration {
	seed := fnv.New64a()
	_, _ = seed.Write([]byte(p.Table.Submission.Job.String() + p.Status.Incarnation))
	rng := rand.New(rand.NewPCG(seed.Sum64(), uint64(p.Status.Attempt)))
	return time.Duration(float64(mean) * (0.25 + 1.5*rng.Float64()))
}
