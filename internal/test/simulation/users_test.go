package simulation

import (
	"errors"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
)

type ownerVersion struct {
	owner
	since time.Time
}

func (j *jobState) owner() owner { return j.owners[len(j.owners)-1].owner }

func (j *jobState) status() lifecycle.Status { return j.statuses[len(j.statuses)-1] }

// declare names a job before the world starts.
func (w *world) declare(job grouping.Job) {
	w.jobs[job] = &jobState{owners: []ownerVersion{{}}, statuses: []lifecycle.Status{{}}}
}

// beginStep gives c the owner as a cache with that lag shows it. Sync and
// Finalize know a job by name alone, so the caller must not begin one for an
// owner whose name has been reused: the lag stops at an owner's removal, and its
// successor waits until anchor is called.
func (w *world) beginStep(c *call, lag time.Duration) (anchor, end func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	job := w.jobs[c.job]
	i := len(job.owners) - 1
	for job.owners[i].Life > 0 && time.Since(job.owners[i].since) < lag {
		i--
	}
	c.owner = job.owners[i].owner
	job.unanchored, job.steps = job.unanchored+1, job.steps+1
	anchor = sync.OnceFunc(func() { w.locked(func() { job.unanchored-- }) })
	return anchor, func() { anchor(); w.locked(func() { job.steps-- }) }
}

// edit changes the job's owner, and reports whether it did.
func (w *world) edit(job grouping.Job, change func(*owner)) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	state := w.jobs[job]
	o := state.owner()
	if change(&o); o == state.owner() {
		return false
	}
	state.owners = append(state.owners, ownerVersion{o, time.Now()})
	w.recordLocked(ownerChanged{job, o})
	w.announceLocked(job)
	return true
}

// announceLocked wakes each process once its cache shows a change to an owner.
func (w *world) announceLocked(job grouping.Job) {
	for replica := range w.Replicas {
		w.afterLocked(w.OwnerLag[replica], func() {
			if p := read(w, func() *process { return w.processes[replica] }); p != nil {
				p.enqueue(job)
			}
		})
	}
}

// release removes an owner and its record, and often uses the name again. A record
// that the store would create anew has to stay, and so does its owner unless the record names it.
func (w *world) release(job grouping.Job, life int) {
	var last owner
	if !w.edit(job, func(o *owner) {
		if o.Life == life && (w.OwnedRecords || w.jobs[job].status().Owner == o.uid()) {
			last, *o = *o, owner{}
		}
	}) {
		return
	}
	if w.OwnedRecords {
		err := w.deleteRecord(job)
		assert.True(w.t, err == nil || w.ctx.Err() != nil, "%v", err)
	}
	// Pods with no submission key serve the whole job, so no successor would remove them.
	if s := w.dice.roll("re-create", job.String()); s.chance(0.8) && last.Source != external && !last.Unlabelled && !w.isCalm() {
		w.after(s.between(time.Millisecond, 10*time.Second), func() {
			next := w.drawOwner(s, life+1)
			// While the old record stands, a step of the old job takes the pods that other code makes for the new one for its own.
			sharesRecord := !w.OwnedRecords && next.Adopt != ""
			w.await(100*time.Millisecond, func() bool { return w.jobs[job].unanchored == 0 && (!sharesRecord || w.jobs[job].steps == 0) })
			w.submit(job, next)
		})
	}
}

// meddle does one thing that a job's user or workload might do.
func (w *world) meddle(s stream, job grouping.Job) {
	var o owner
	var seen lifecycle.Status
	w.locked(func() {
		o, seen = w.jobs[job].owner(), w.jobs[job].status()
		if s.chance(0.25) {
			seen = pick(s, w.jobs[job].statuses...) // a replay, or a slow workload
		}
	})
	revise := func(change func(*owner)) {
		w.edit(job, func(o *owner) {
			if o.Life > 0 && !o.Deleting {
				change(o)
			}
		})
	}
	switch n := s.IntN(20); {
	case o.Life == 0:
	case s.chance(0.06):
		revise(func(o *owner) { o.breakSpec(s) })
	case w.LosesRecords && s.chance(0.3):
		w.loseRecord(job, o)
	case seen.State == "" && s.chance(0.2):
		w.takeAWayOut(job)
	case o.cannotBeFollowed() && s.chance(0.3):
		w.mendSpec(job)
	case (o.TrackPods || o.GatedStart) && s.chance(0.15):
		track, gate := s.chance(0.3), s.chance(0.3)
		revise(func(o *owner) { o.TrackPods, o.GatedStart = track && o.Source == "", gate && o.Source == "" })
	case o.hasGroups() && seen.State != "" && s.chance(0.15):
		if pods := w.listPods(job.Namespace, projectLabel+"="+job.Project); len(pods) > 0 {
			w.request(s, call{method: callRetry, job: job, submission: seen.Submission, pod: pick(s, pods...).Name})
		}
	case o.hasGroups() && o.Flaw == "" && s.chance(0.3):
		revise(func(o *owner) {
			if o.hasGroups() {
				o.resize(s)
				o.Revision++
			}
		})
	case w.Features != basicFeatures && seen.State != "" && s.chance(0.08):
		w.request(s, call{method: callRetry, job: job, submission: seen.Submission})
	case n < 1:
		revise(func(o *owner) { o.Abort, o.Revision = true, o.Revision+1 })
	case n < 3:
		w.request(s, call{method: callAbort, job: job, run: seen.CurrentRun()})
	case n < 8, n < 16 && seen.State.Terminal():
		w.request(s, call{method: callResubmit, job: job, run: seen.CurrentRun()})
	case n < 11 && seen.State != "":
		w.request(s, call{method: callReport, job: job, submission: seen.Submission, outcome: pick(s, lifecycle.Succeeded, lifecycle.Failed)})
	case n < 14:
		next := w.drawRevision(s, o)
		revise(func(o *owner) { *o = next })
	case n < 17 && o.Source != external:
		raise := int64(s.IntN(2)) // a generation counts suspensions, a hash of the template does not
		revise(func(o *owner) { o.Suspend, o.Revision = !o.Suspend, o.Revision+raise })
		if w.sleep(w.ctx, s.between(10*time.Millisecond, 20*time.Second)) && s.chance(0.8) {
			revise(func(o *owner) { o.Suspend, o.Revision = false, o.Revision+raise })
		}
	case w.Orphans && s.chance(0.7):
		w.release(job, o.Life)
	default:
		revise(func(o *owner) { o.Deleting = true })
	}
}

func (o *owner) breakSpec(s stream) {
	if o.Source != external && o.Adopt == "" && !o.Preceded && !o.hasGroups() && s.chance(0.5) {
		o.Flaw, o.Members = resized, o.Members+1
	} else {
		o.Flaw, o.Revision = noSuchDecider, o.Revision+int64(s.IntN(2))
	}
}

func (w *world) mendSpec(job grouping.Job) {
	w.edit(job, func(o *owner) {
		if o.cannotBeFollowed() {
			o.Flaw, o.Revision = "", o.Revision+1
		}
	})
}

// request records an intent through any replica, and repeats it a few times
// until it gets an answer.
func (w *world) request(s stream, intent call) {
	for range 5 {
		if p := w.anyProcess(s); p != nil {
			c := intent
			c.process = p.name
			var refusal *lifecycle.RefusedError
			if _, err := p.invoke(&c, func() {}); err == nil || errors.As(err, &refusal) {
				return
			}
		}
		w.sleep(w.ctx, s.between(5*time.Second, 15*time.Second))
	}
}
