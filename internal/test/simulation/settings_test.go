package simulation

import (
	"slices"
	"time"

	"github.com/podsteward/podsteward/deletion"
	"github.com/podsteward/podsteward/issues"
)

const (
	assumeTTL     = time.Minute
	hookTimeout   = 15 * time.Second
	launchTimeout = 20 * time.Second
	// fullBatch is the library's own batch size, which no job here crosses.
	fullBatch = 256
)

// graces are short, so that they end while faults are still going on.
var graces = issues.Grace{
	Scheduling: 25 * time.Second, Binding: 20 * time.Second, MissingImage: 10 * time.Second,
	ImagePull: 15 * time.Second, NodeLost: 20 * time.Second, Settle: 20 * time.Second,
}

type storeKind string

const (
	configMapStore storeKind = "ConfigMaps"
	cachedStore    storeKind = "cached ConfigMaps"
	customStore    storeKind = "custom resources"
	rowStore       storeKind = "versioned rows"
)

// settings are what stays fixed through one history. The zero rates mean no faults.
type settings struct {
	Replicas int
	// OwnerLag is how late each replica learns of a change to a job's owner, and
	// RecordLag how late the informer of its cached store is.
	OwnerLag, RecordLag [2]time.Duration
	// Clocks and NodeClocks are ahead of the API server's by this much.
	Clocks     [2]time.Duration
	NodeClocks [3]time.Duration

	// The Steward's options.
	Until                                     deletion.Condition
	Force                                     bool
	ForceAfter                                time.Duration
	Hold, Retention, CreateDeadline           time.Duration
	Evidence, Recover, Events, Outcome        bool
	Parallelism, MaxConcurrentLaunches, Batch int
	Store                                     storeKind
	// Resources has Spec.Prepare create ConfigMaps, and makes that kind one of
	// Options.Resources. BatchJobs does the same for Spec.Launch and batch Jobs.
	Resources, BatchJobs bool

	// Features are what the jobs' specs may use.
	Features features
	// OwnedRecords has the user create and delete each job's record.
	OwnedRecords bool
	// Successions sets Spec.Owner, and has a new owner take a name whose record is still there.
	Successions bool
	// Selective gives the informers a label selector.
	Selective bool
	// Orphans lets users delete a job without its finalizer. Labels are then never
	// removed, since a pod with neither labels nor a record cannot be found.
	Orphans bool
	// LosesRecords lets them delete the record of a job that they still want, with the same effect on labels.
	LosesRecords bool
	// Lingers leaves the jobs at rest for two hours, to see what waiting costs.
	Lingers bool

	// The chance that a new pod is doomed, and that a freed name is taken.
	Doom, Squat float64
	// The chance that a webhook replaces a new pod's labels and annotations, and that
	// one gives it a queue's scheduling gate and finalizer, and that one injects a proxy.
	Strip, Queue, Inject float64
	// Latency is added to each request, as by a client's rate limit.
	Latency time.Duration
	// The chances, per call, of each fault.
	Crash, Stall, Refuse, LoseReply, LandLate, SendTwice float64
}

type features string

const (
	// basicFeatures leaves out all that is opt-in.
	basicFeatures features = "basic"
	// foreignPods are launches, adoptions and external jobs.
	foreignPods features = "foreign pods"
	// memberFeatures are replacement, tracking, gates and startup order.
	memberFeatures features = "members"
	// groupFeatures are those, with groups.
	groupFeatures features = "groups"
	allFeatures   features = "all"
)

// drawSettings leaves each kind of fault out of some histories altogether, since
// one kind can mask what another would show.
func drawSettings(s stream) settings {
	rate := func() float64 { return pick(s, 0, 0.01, 0.03, 0.08) }
	lag := func(longest time.Duration) time.Duration { return s.between(time.Millisecond, longest) }
	owned := s.chance(0.6)
	drawn := settings{
		Replicas: pick(s, 1, 2, 2, 2, 2),
		OwnerLag: [2]time.Duration{lag(time.Second), lag(10 * time.Second)},
		Until:    pick(s, deletion.Gone, deletion.Gone, deletion.Gone, deletion.Stopped),
		Force:    s.chance(0.4), ForceAfter: pick(s, 0, 10*time.Second),
		Hold: pick(s, 0, 0, 20*time.Second), Retention: pick(s, 15*time.Second, 5*time.Minute),
		CreateDeadline: pick(s, 20*time.Second, 2*time.Minute),
		Evidence:       s.chance(0.6), Recover: s.chance(0.3), Events: s.chance(0.2),
		Parallelism: pick(s, 1, 2, 16, 16), MaxConcurrentLaunches: pick(s, 1, 16), Batch: pick(s, 1, 2, 3, fullBatch, fullBatch, fullBatch),
		Store:        pick(s, configMapStore, cachedStore, customStore, rowStore, rowStore),
		Resources:    s.chance(0.15),
		Features:     pick(s, basicFeatures, basicFeatures, foreignPods, foreignPods, memberFeatures, memberFeatures, groupFeatures, groupFeatures, groupFeatures, groupFeatures, allFeatures),
		OwnedRecords: owned, Selective: s.chance(0.5), Orphans: owned && s.chance(0.25), Lingers: s.chance(0.1),
		Doom: pick(s, 0, 0.1, 0.25), Squat: pick(s, 0, 0, 0.3), Queue: pick(s, 0, 0, 0, 0, 0.5),
		Crash: rate() / 4, Stall: rate(), Refuse: rate(), LoseReply: rate(), LandLate: rate(),
	}
	drawn.Outcome = drawn.Features != basicFeatures && s.chance(0.35)
	if drawn.Features == memberFeatures || drawn.Features == groupFeatures {
		drawn.Doom *= 1.6 // a replacement needs a fault of its own
	}
	drawn.BatchJobs = drawn.Features == foreignPods && s.chance(0.2)
	drawn.OwnedRecords = owned || drawn.Store == customStore
	drawn.Successions = !drawn.OwnedRecords && !drawn.BatchJobs && s.chance(0.5)
	if drawn.Store == cachedStore {
		drawn.RecordLag = [2]time.Duration{lag(time.Second), 20 * lag(2*time.Second)}
	}
	drawn.LosesRecords, drawn.Inject, drawn.SendTwice = s.chance(0.15), pick(s, 0, 0, 0, 0.5, 1), rate()/2
	if drawn.keepsRecords() && s.chance(0.08) {
		drawn.Strip = pick(s, 0.3, 1)
	}
	if s.chance(0.06) {
		drawn.Latency = time.Second
	}
	if s.chance(0.15) {
		for i := range drawn.NodeClocks {
			drawn.NodeClocks[i] = pick(s, -40*time.Second, -time.Second, 0, 2*time.Second, 40*time.Second)
		}
	}
	if s.chance(0.1) {
		for i := range drawn.Clocks {
			drawn.Clocks[i] = pick(s, -20*time.Second, -2*time.Second, 0, 2*time.Second, 20*time.Second, 6*time.Minute)
		}
	}
	return drawn
}

// keepsRecords reports whether a record stays for as long as its job has pods.
func (s settings) keepsRecords() bool { return !s.Orphans && !s.LosesRecords }

func (s settings) stops() bool { return s.Until == deletion.Stopped }

// slack is how far a controller can be out when it times a wait: by its clock
// and a peer's, and by a timestamp that holds whole seconds.
func (s settings) slack() time.Duration {
	return time.Second + max(0, s.Clocks[0], s.Clocks[1]) - min(0, s.Clocks[0], s.Clocks[1])
}

// podSlack is slack for a wait that counts from a kubelet's timestamp.
func (s settings) podSlack() time.Duration { return s.slack() - min(0, slices.Min(s.NodeClocks[:])) }
