package decide

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"time"

	"github.com/podsteward/podsteward/internal/core/ledger"
	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/timestamp"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/lifecycle/jobstatus"
)

// minQuotaWait and maxQuotaWait bound the mean wait of a gang that deleted its pods to free the quota.
const (
	minQuotaWait = 3 * time.Second
	maxQuotaWait = 2 * time.Minute
)

// resolveRefusal announces a refused create, and fails the job if trying again is pointless.
func (d *decider) resolveRefusal() bool {
	if !d.Refused() {
		return false
	}
	refusal := &d.Notes.Refusal
	deadline, lasted := d.CreateDeadline()
	issue := issues.Issue{Kind: issues.KindCreateRefused, Action: issues.ActionFail, Blame: issues.BlameUnknown, Message: refusal.Message}
	f := d.faultOfJob(string(issue.Kind), fmt.Sprintf("Refused for %v: %s", lasted, refusal.Message))
	switch {
	case refusal.Invalid:
		issue.Blame, f = issues.BlameUser, d.faultOfJob(jobstatus.ReasonInvalidPod, refusal.Message)
	case refusal.At.Before(deadline):
		issue.Action, issue.Deadline = issues.ActionWait, deadline
	}
	switch {
	case refusal.Announced != issue.Action:
		d.decision.Refusal = &issue
		return true
	case issue.Action == issues.ActionFail:
		f.retryable = !refusal.Invalid && refusal.HopelessSince.IsZero()
		return d.fail(f)
	default:
		return d.restartToFreeQuota()
	}
}

// restartToFreeQuota restarts, at no cost in retries, a gated gang that a quota let in only partly. Two such
// gangs would otherwise wait for each other. The create deadline runs on through these restarts.
func (d *decider) restartToFreeQuota() bool {
	othersMayMakeRoom := d.Notes.Refusal.Quota && d.Notes.Refusal.HopelessSince.IsZero()
	if !othersMayMakeRoom || !d.GangIsPartial() || d.Count(members.ToLift) == 0 {
		return false
	}
	// A peer may have lifted a gate that neither the status nor the informer shows yet.
	if planned, complete := d.ListLive(); !complete {
		return planned
	}
	since := d.RefusedSince()
	mean := min(max(d.Now.Sub(since), minQuotaWait), maxQuotaWait)
	deadline, _ := d.CreateDeadline()
	notBefore := timestamp.Earliest(d.Now.Add(d.jitter(mean)), deadline)
	restart := ledger.Recycle{NotBefore: notBefore, Cause: lifecycle.Cause{
		Reason:  string(issues.KindCreateRefused),
		Message: fmt.Sprintf("The quota has room for %d of %d pods, so they are deleted to make room for other jobs: %s", d.Count(members.ToLift), d.Status.Members, d.Notes.Refusal.Message),
	}}
	//safeguard:never a quota takes back only its gang
	if d.Status.Groups != "" {
		restart.Slots = d.PartialGangs()
	}
	return d.fits(restart) && d.recordWithProgress(restart, ledger.Refused{Since: cmp.Or(d.Status.CreateRefusedSince.Time, since)})
}

// jitter returns from 0.25 to 1.75 times mean. The incarnation is random, so jobs differ.
func (d *decider) jitter(mean time.Duration) time.Duration {
	seed := fnv.New64a()
	_, _ = seed.Write([]byte(d.Table.Submission.Job.String() + d.Status.Incarnation))
	rng := rand.New(rand.NewPCG(seed.Sum64(), uint64(d.Status.Attempt+d.Status.LastEpoch)))
	return time.Duration(float64(mean) * (0.25 + 1.5*rng.Float64()))
}
