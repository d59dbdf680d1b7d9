package issues

import (
	"cmp"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/internal/timestamp"
)

// Options configure a [Classifier]. The zero value gives the defaults.
type Options struct {
	// Rules are tried in order, ahead of the defaults. The first match decides.
	Rules []Rule
	// Grace overrides how long each situation may last.
	Grace Grace
	// CrashLoopRestarts is how many restarts fail a container that keeps
	// crashing. Zero means 5.
	CrashLoopRestarts int32
	// NoTimers keeps the diagnosis, and drops every action that the defaults take only because
	// time has passed: a pod that is stuck stays at ActionWait. The grace of Rules still counts.
	NoTimers bool
}

// Grace holds how long each situation may last before it is acted on. A zero
// field means its default; to act at once, use a nanosecond.
type Grace struct {
	Scheduling    time.Duration // not scheduled: 30 minutes, and no limit in a batch scheduler's queue
	Binding       time.Duration // binding failed, or bound and the kubelet is silent: 5 minutes
	MissingImage  time.Duration // image not found or access denied: 2 minutes
	ImagePull     time.Duration // any other pull error: 15 minutes
	MissingConfig time.Duration // a Secret, ConfigMap, key or claim is missing: 5 minutes
	Starting      time.Duration // any other waiting state: 15 minutes
	NodeLost      time.Duration // the node has stopped reporting: 5 minutes
	Terminating   time.Duration // past deletionTimestamp: 1 minute
	Settle        time.Duration // a plain non-zero exit, while another member looks alive: 1 minute
	SettleEnded   time.Duration // the same, once every member has ended: 5 seconds
	Init          time.Duration // one init container is running: no limit
}

// Classifier judges pods. It is immutable and safe for concurrent use. A nil or
// zero Classifier has the defaults.
type Classifier struct {
	rules    []compiledRule
	grace    Grace
	restarts int32
	noTimers bool
	// queueGrace is Grace.Scheduling if that was set, and otherwise zero, for no limit.
	queueGrace time.Duration
}

var defaults = Classifier{
	restarts: 5,
	grace: Grace{
		Scheduling:    30 * time.Minute,
		Binding:       5 * time.Minute,
		MissingImage:  2 * time.Minute,
		ImagePull:     15 * time.Minute,
		MissingConfig: 5 * time.Minute,
		Starting:      15 * time.Minute,
		NodeLost:      5 * time.Minute,
		Terminating:   time.Minute,
		Settle:        time.Minute,
		SettleEnded:   5 * time.Second,
	},
}

// New returns a Classifier, or an error that names the option or rule at fault.
func New(opts Options) (*Classifier, error) {
	if opts.CrashLoopRestarts < 0 {
		return nil, fmt.Errorf("CrashLoopRestarts is negative: %d", opts.CrashLoopRestarts)
	}
	c := defaults
	c.noTimers = opts.NoTimers
	c.restarts, c.queueGrace = cmp.Or(opts.CrashLoopRestarts, c.restarts), opts.Grace.Scheduling
	for _, g := range []struct {
		name  string
		given time.Duration
		field *time.Duration
	}{
		{"Scheduling", opts.Grace.Scheduling, &c.grace.Scheduling},
		{"Binding", opts.Grace.Binding, &c.grace.Binding},
		{"MissingImage", opts.Grace.MissingImage, &c.grace.MissingImage},
		{"ImagePull", opts.Grace.ImagePull, &c.grace.ImagePull},
		{"MissingConfig", opts.Grace.MissingConfig, &c.grace.MissingConfig},
		{"Starting", opts.Grace.Starting, &c.grace.Starting},
		{"NodeLost", opts.Grace.NodeLost, &c.grace.NodeLost},
		{"Terminating", opts.Grace.Terminating, &c.grace.Terminating},
		{"Settle", opts.Grace.Settle, &c.grace.Settle},
		{"SettleEnded", opts.Grace.SettleEnded, &c.grace.SettleEnded},
		{"Init", opts.Grace.Init, &c.grace.Init},
	} {
		if g.given < 0 {
			return nil, fmt.Errorf("grace period %s is negative: %s", g.name, g.given)
		}
		*g.field = cmp.Or(g.given, *g.field)
	}
	var err error
	if c.rules, err = compileRules(opts.Rules); err != nil {
		return nil, err
	}
	return &c, nil
}

func (c *Classifier) orDefaults() *Classifier {
	if c == nil || c.restarts == 0 {
		return &defaults
	}
	return c
}

// Classify judges one pod with the defaults. See [Classifier.Classify].
func Classify(pod *corev1.Pod, events []corev1.Event, now time.Time) Issue {
	return defaults.Classify(pod, events, now)
}

// Classify judges one pod as of now. Events may be nil, in any order, and about
// other objects too. A nil pod is one that has not been seen yet.
//
// A pod that has outlived its deletion deadline is KindStuckTerminating, with
// ActionWait, unless it has failed and only finalizers hold it.
func (c *Classifier) Classify(pod *corev1.Pod, events []corev1.Event, now time.Time) Issue {
	e := exam{Classifier: c.orDefaults(), Member: Member{Pod: pod, Events: events}, now: now}
	issue := e.judge().labelled()
	if pod == nil || pod.DeletionTimestamp.IsZero() {
		return issue
	}
	deadline := pod.DeletionTimestamp.Add(e.grace.Terminating)
	// Once a pod has stopped, why it failed matters more than who still holds it.
	if issue.due() && podstate.Finished(pod) && e.deletionGrace() == 0 && len(pod.Finalizers) > 0 {
		return issue
	}
	if !now.Before(deadline) {
		return e.stuckTerminating().Issue
	}
	issue.Deadline = timestamp.Earliest(issue.Deadline, deadline)
	return issue
}
