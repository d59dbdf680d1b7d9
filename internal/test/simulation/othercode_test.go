package simulation

import (
	"slices"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
)

// This file plays the ways in which a job comes to have pods and no record, and its user's ways out.

// createForeignPods starts what an owner adopts, watches or knows nothing of. The pods may be
// older than a grace period, or than the retention, by the time that the owner appears.
func (w *world) createForeignPods(job grouping.Job, o owner) {
	s := w.dice.roll("foreign pods", job.String())
	create := func(id string, member int) { w.createForeignPod(job, o, id, member) }
	switch {
	case o.Source == external:
		for member := range o.Members + s.IntN(2) {
			create("", member)
		}
	case o.Adopt != "" || o.Preceded:
		if s.chance(0.3) && (!o.Unlabelled || o.Adopt.Active()) { // else a forgotten ID is suspected
			create("older-"+o.adoptedID(), 0)
		}
		for member := range pick(s, 0, o.Members-1, o.Members, o.Members, o.Members, o.Members, o.Members, o.Members+1, o.Members+1) {
			create(o.labelledID(), member)
		}
		w.sleep(w.ctx, pick(s, 0, 0, 30*time.Second, 6*time.Minute))
	}
}

func (w *world) createForeignPod(job grouping.Job, o owner, id string, member int) {
	o.Endless = o.Endless && o.Source == external // an adopted job's spec may lose its deadline
	pod := o.foreignPod(grouping.Submission{Job: job, ID: id}, member)
	if id == "" && o.Unlabelled {
		pod.Spec.Containers[0].Args = append(pod.Spec.Containers[0].Args, legacyArg)
	}
	_, err := w.cluster.CoreV1().Pods(job.Namespace).Create(w.ctx, pod, metav1.CreateOptions{})
	w.tolerate(err)
	w.letOthersReact()
}

// loseRecord deletes the record of a job that is still wanted. A submission ID that the
// owner chooses or adopts would then be used twice, which the checker cannot follow.
func (w *world) loseRecord(job grouping.Job, o owner) {
	choseIDs := func(v ownerVersion) bool { return v.OwnIDs }
	if o.Adopt != "" || o.Source == external || read(w, func() bool { return slices.ContainsFunc(w.jobs[job].owners, choseIDs) }) {
		return
	}
	w.record(fault{job: job, kind: "a lost record"})
	err := w.deleteRecord(job)
	if err == nil && w.OwnedRecords {
		err = w.createRecord(job)
	}
	w.tolerate(err)
	w.locked(func() { w.announceLocked(job) })
}

// takeAWayOut does what the error of a Sync that cannot start the job suggests.
func (w *world) takeAWayOut(job grouping.Job) {
	if !read(w, func() bool { return w.checker.job(job).awaitsItsUser() }) {
		return
	}
	s := w.dice.roll("way out", job.String())
	w.edit(job, func(o *owner) {
		if o.Preceded && o.Adopt == "" && s.chance(0.5) {
			o.Adopt = lifecycle.Running
		} else {
			o.Abort, o.Revision = true, o.Revision+1
		}
	})
}

func (w *world) submit(job grouping.Job, o owner) {
	if w.OwnedRecords {
		err := w.createRecord(job)
		assert.True(w.t, err == nil || w.ctx.Err() != nil, "%v", err)
	}
	w.createForeignPods(job, o)
	w.edit(job, func(old *owner) { *old = o })
}
