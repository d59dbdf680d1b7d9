package simulation

import (
	"time"

	"github.com/podsteward/podsteward/deletion"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
)

const (
	assumeTTL = time.Minute
	finalizer = "example.com/hold"
)

// graces are short, so that they end while faults are still going on.
var graces = issues.Grace{
	Scheduling: 25 * time.Second, Binding: 20 * time.Second, MissingImage: 10 * time.Second,
	ImagePull: 15 * time.Second, NodeLost: 20 * time.Second, Settle: 20 * time.Second,
}

// settings are what stays fixed through one history. The zero rates mean no faults.
type settings struct {
	Replicas int
	// OwnerLag is how late each replica learns of a change to a job's owner.
	OwnerLag [2]time.Duration

	// The Steward's options.
	Until                           deletion.Condition
	Force                           bool
	ForceAfter                      time.Duration
	Hold, Retention, CreateDeadline time.Duration
	Evidence, Recover, Events       bool
	Parallelism                     int

	// OwnedRecords has the user create and delete each job's ConfigMap.
	OwnedRecords bool
	// Selective gives the informers a label selector.
	Selective bool
	// Orphans lets users delete a job without its finalizer. Labels are then never
	// removed, since a pod with neither labels nor a record cannot be found.
	Orphans bool

	// The chance that a new pod is doomed, and that a freed name is taken.
	Doom, Squat float64
	// The chances, per call, of each fault.
	Crash, Stall, Refuse, LoseReply, LandLate float64
}

// drawSettings leaves each kind of fault out of some histories altogether, since
// one kind can mask what another would show.
func drawSettings(s stream) settings {
	rate := func() float64 { return pick(s, 0, 0.01, 0.03, 0.08) }
	owned := s.chance(0.6)
	return settings{
		Replicas: pick(s, 1, 2, 2, 2, 2),
		OwnerLag: [2]time.Duration{s.between(time.Millisecond, time.Second), s.between(time.Millisecond, 10*time.Second)},
		Until:    pick(s, deletion.Gone, deletion.Gone, deletion.Gone, deletion.Stopped),
		Force:    s.chance(0.4), ForceAfter: pick(s, 0, 10*time.Second),
		Hold: pick(s, 0, 0, 20*time.Second), Retention: pick(s, 15*time.Second, 5*time.Minute),
		CreateDeadline: pick(s, 20*time.Second, 2*time.Minute),
		Evidence:       s.chance(0.6), Recover: s.chance(0.3), Events: s.chance(0.2),
		Parallelism:  pick(s, 1, 2, 16, 16),
		OwnedRecords: owned, Selective: s.chance(0.5), Orphans: owned && s.chance(0.25),
		Doom: pick(s, 0, 0.1, 0.25), Squat: pick(s, 0, 0, 0.3),
		Crash: rate() / 4, Stall: rate(), Refuse: rate(), LoseReply: rate(), LandLate: rate(),
	}
}

// owner is one version of the object that asks for a job, such as a custom resource.
type owner struct {
	// Life counts the owners of this name, from 1. It is 0 while there is none.
	Life     int
	Revision int64
	Members  int
	// Driver makes member 0 the only decider.
	Driver bool
	Budget lifecycle.Retries
	// Invalid gives the last member a pod that the server rejects.
	Invalid                         bool
	Suspend, Abort, Rerun, Deleting bool
}

func drawOwner(s stream, life int) owner {
	return owner{
		Life: life, Revision: 1, Members: pick(s, 1, 2, 2, 3, 3, 4, 6), Driver: s.chance(0.25),
		Budget:  lifecycle.Retries{User: pick[int32](s, 0, 0, 1), Infrastructure: pick[int32](s, 0, 1, 2, 3)},
		Invalid: s.chance(0.02), Suspend: s.chance(0.08), Rerun: s.chance(0.25),
	}
}

func (o owner) follows(member int) bool { return o.Driver && member > 0 }

func (s settings) stops() bool { return s.Until == deletion.Stopped }
