package simulation

import (
	"cmp"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/lifecycle"
)

// source says where a job's pods come from. The zero value is Spec.Pod.
type source string

const (
	launched source = "Launched"
	adopted  source = "Adopted"
	external source = "External"
)

// flaw is what is wrong with a spec.
type flaw string

const (
	// These fail the job.
	invalidPod     flaw = "a pod that the server rejects"
	invalidPrepare flaw = "Prepare returns ErrInvalid"
	// These cannot be followed, until the user mends them.
	noSuchDecider flaw = "a decider that is no member"
	resized       flaw = "another size under the same revision"
)

// owner is one version of the object that asks for a job, such as a custom resource.
type owner struct {
	// Life counts the owners of this name, from 1. It is 0 while there is none.
	Life     int
	Revision int64
	Members  int
	// Driver makes member 0 the only decider.
	Driver bool
	Budget lifecycle.Retries
	Flaw   flaw
	// NoGrace gives the pods a grace period of 0, and OwnIDs sets Spec.SubmissionID.
	NoGrace, OwnIDs                 bool
	Suspend, Abort, Rerun, Deleting bool

	Source source
	// Adopt is the state in which other code has left the job, if it has.
	Adopt lifecycle.State
	// Preceded says that other code has started the job, and the owner does not say so.
	Preceded bool
	Deadline time.Duration
	// Endless pods run until the deadline.
	Endless bool
	// Replace replaces each member that has an issue, but for a driver.
	Replace, TrackPods, GatedStart bool
	// Answer is the response to a decider's issue, without Replace. IgnoreIssue is for a plain exit alone.
	Answer podsteward.Response
	// Key is Spec.RestartKey.
	Key string
	// Ordered holds the even members back for a while.
	Ordered bool
	// Groups replaces Members, which is their sum. Templates says that they have no Spec.Pod, and that Key is in their templates.
	Groups    [3]group
	Templates bool
	// Learns sets a Spec.Retry that keeps to the budgets, and has a backoff of its own.
	Learns bool
	// Probed gives the pods a liveness probe, and Sidecar a native sidecar.
	Probed, Sidecar bool
	// Unlabelled says that the pods which other code has started carry no submission ID.
	Unlabelled bool
}

func (s settings) drawOwner(r stream, life int) owner {
	o := owner{
		Life: life, Revision: 1, Members: pick(r, 1, 2, 2, 3, 3, 4, 6), Driver: r.chance(0.25),
		Budget:  lifecycle.Retries{User: pick[int32](r, 0, 0, 1), Infrastructure: pick[int32](r, 0, 1, 2, 3)},
		NoGrace: r.chance(0.08), OwnIDs: r.chance(0.1), Suspend: r.chance(0.08), Rerun: r.chance(0.25),
	}
	if s.Latency > 0 && r.chance(0.3) {
		o.Members = 16
	}
	o.Probed, o.Sidecar = r.chance(0.15), r.chance(0.15)
	if r.chance(0.03) {
		o.Flaw = pick(r, invalidPod, invalidPrepare, noSuchDecider)
	}
	if s.Features == basicFeatures {
		return o
	}
	if r.chance(0.15) {
		// Each suspension can move a deadline by as much as the replicas' clocks differ.
		o.Deadline, o.Endless = pick(r, 30*time.Second, 2*time.Minute), r.chance(0.5) && s.slack() < time.Minute
	}
	if s.Features == foreignPods || s.Features == allFeatures && r.chance(0.5) {
		o.Source = pick(r, launched, launched, launched, launched, launched, external)
	} else {
		o.Replace, o.TrackPods, o.GatedStart, o.Ordered = r.chance(0.5), r.chance(0.55), r.chance(0.55), o.Members > 1 && r.chance(0.15)
	}
	if !o.Replace && r.chance(0.3) {
		o.Answer = pick(r, podsteward.RestartJob, podsteward.RestartJobFree, podsteward.FailJob, podsteward.IgnoreIssue)
	}
	if r.chance(0.35) {
		o.Key = fmt.Sprint("template ", r.IntN(1<<30))
	}
	if o.Replace && r.chance(0.7) {
		o.Budget = lifecycle.Retries{User: 2, Infrastructure: 3}
	}
	switch o.Learns = r.chance(0.15); {
	case o.Source == "" && (s.Features == groupFeatures || s.Features == allFeatures && r.chance(0.3)):
		if o.drawGroups(r); r.chance(0.6) {
			o.Budget = lifecycle.Retries{User: 1, Infrastructure: 3}
		}
	case o.Source == external && life == 1:
		// Nothing else ends the wait for a pod that never comes.
		o.Deadline, o.Suspend, o.Rerun, o.Flaw = 5*time.Minute, false, false, ""
	case o.Source == external:
		o.Source = launched // the pods of an earlier life would count as its own
	case s.Features != memberFeatures && r.chance(0.3):
		o.Adopt = pick(r, lifecycle.Running, lifecycle.Running, lifecycle.Running, lifecycle.Pending, lifecycle.Succeeded, lifecycle.Aborted)
		o.Unlabelled = life == 1 && s.keepsRecords() && r.chance(0.5)
	case s.Features != memberFeatures:
		o.Preceded = r.chance(0.15)
	}
	return o
}

// drawRevision draws the owner's next revision. What describes pods that others
// have created stays.
func (s settings) drawRevision(r stream, o owner) owner {
	next := s.drawOwner(r, o.Life)
	if o.Source == external || next.Source == external || o.Key != "" && r.chance(0.5) {
		next = o
	}
	if o.hasGroups() && o.Flaw == "" && r.chance(0.7) {
		next = o
		next.resize(r)
	}
	if next.Adopt, next.Preceded, next.Unlabelled = o.Adopt, o.Preceded, o.Unlabelled; o.Adopt != "" || o.Preceded {
		next.Members, next.Driver, next.Groups, next.Templates = o.Members, o.Driver, o.Groups, false
	}
	next.Revision, next.Budget, next.Suspend, next.Rerun = o.Revision+1, o.Budget, o.Suspend, o.Rerun
	return next
}

// wantsThePodsOf reports whether o's restart key says that the other's pods will do.
func (o owner) wantsThePodsOf(other owner) bool {
	return o.Key != "" && o.Key == other.Key && (o.Members == other.Members || o.hasGroups()) && o.Source == other.Source
}

func (o owner) follows(member int) bool { return o.Driver && member > 0 }

func (o owner) replaces(member int) bool { return o.Replace && (!o.Driver || member > 0) }

func (o owner) cannotBeFollowed() bool { return o.Flaw == noSuchDecider || o.Flaw == resized }

// adoptedID is that of the status, and labelledID that of the pods.
func (o owner) adoptedID() string { return cmp.Or(o.labelledID(), unlabeled) }

func (o owner) labelledID() string {
	if o.Unlabelled {
		return ""
	}
	return fmt.Sprint("legacy", o.Life)
}

// uid sorts by life.
func (o owner) uid() types.UID { return types.UID(fmt.Sprintf("owner-%03d", o.Life)) }

func (o owner) chosenID(attempt int) string { return fmt.Sprintf("life%dtry%d", o.Life, attempt) }
