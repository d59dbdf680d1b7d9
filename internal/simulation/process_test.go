package simulation

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

// process is one life of one replica of the controller: an informer, a Steward
// and a worker for each job. There is no leader election.
type process struct {
	*world
	name    string
	replica int
	client  *podtest.Client
	steward *podsteward.Steward
	queues  map[grouping.Job]chan struct{}
	alive   context.Context
	kill    context.CancelFunc
	// listAfter, guarded by mu, holds back the informer's next list.
	listAfter time.Time
	relists   int
}

// usualLag keeps watch events apart from the writes that cause them.
const usualLag = 1700 * time.Microsecond

func (w *world) boot(replica int) {
	letter := string(rune('A' + replica))
	s := w.dice.roll("boot", letter)
	p := &process{
		world: w, name: fmt.Sprint(letter, s.IntN(9000)+1000), replica: replica,
		queues: map[grouping.Job]chan struct{}{},
	}
	p.alive, p.kill = context.WithCancel(w.ctx)
	p.client = w.cluster.NewClient(p.name)
	p.client.SetLag(usualLag)
	p.client.Intercept(p.transmit)
	for job := range w.jobs {
		p.queues[job] = make(chan struct{}, 1)
	}
	informer := p.newInformer()
	if err := p.assemble(informer); !assert.NoError(w.t, err) {
		w.cancel()
		return
	}
	w.locked(func() { w.processes[replica] = p })
	w.actors.Go(func() { informer.RunWithContext(p.alive) })
	for job := range p.queues {
		p.enqueue(job)
		w.actors.Go(func() { p.work(job) })
	}
}

// crash ends the process, and starts its successor after a while.
func (p *process) crash(down time.Duration) {
	p.locked(func() {
		if p.processes[p.replica] == p {
			p.processes[p.replica] = nil
			p.recordLocked(fault{kind: "crash", detail: p.name})
			p.afterLocked(down, func() { p.boot(p.replica) })
		}
	})
	p.kill()
}

func (p *process) newInformer() cache.SharedIndexInformer {
	pods := p.client.CoreV1().Pods(metav1.NamespaceAll)
	narrow := func(opts metav1.ListOptions) metav1.ListOptions {
		if opts.TimeoutSeconds = nil; p.Selective { // the reflector's timeout is random
			opts.LabelSelector = jobLabel
		}
		return opts
	}
	return cache.NewSharedIndexInformer(cache.ToListWatcherWithWatchListSemantics(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
			p.sleep(ctx, time.Until(read(p.world, func() time.Time { return p.listAfter })))
			return pods.List(ctx, narrow(opts))
		},
		WatchFuncWithContext: func(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
			return pods.Watch(ctx, narrow(opts))
		},
	}, p.client), &corev1.Pod{}, 0, nil)
}

// dropWatch makes the list that may follow wait out the reflector's random backoff.
func (p *process) dropWatch(how podtest.Drop) {
	p.locked(func() {
		p.listAfter = time.Now().Add(2 * time.Second << min(p.relists, 5))
		p.relists++
	})
	p.client.DropWatches(how)
}

func (p *process) assemble(informer cache.SharedIndexInformer) error {
	core := p.client.CoreV1()
	store, err := lifecycle.NewConfigMapStore(core, lifecycle.ConfigMapOptions{NoCreate: p.OwnedRecords})
	if err != nil {
		return err
	}
	opts := podsteward.Options{
		Until: p.Until, Hold: p.Hold, Retention: p.Retention, CreateDeadline: p.CreateDeadline,
		Parallelism: p.Parallelism, AssumeTTL: assumeTTL, Backoff: 2 * time.Second,
		NewID: func() string { return "s" + strconv.FormatUint(p.dice.roll("id", p.name).Uint64()>>24, 36) },
	}
	if opts.Classifier, err = issues.New(issues.Options{Grace: graces, CrashLoopRestarts: 2}); err != nil {
		return err
	}
	if p.Force {
		opts.ForceAfter = &p.ForceAfter
	}
	if p.Evidence {
		opts.Hooks.Evidence = p.saveEvidence
	}
	if p.Recover {
		opts.Hooks.Recover = func(_ context.Context, i podsteward.Incident) (bool, error) { return p.mayRecover(i.Pod, 0.4), nil }
	}
	if p.Events {
		opts.Hooks.Events = podsteward.FetchEvents(core)
	}
	if p.steward, err = podsteward.New(core, anchoringStore{store}, opts); err != nil {
		return err
	}
	return p.steward.Attach(informer, p.enqueue)
}

// saveEvidence is a write like any other, and some pods recover during it.
func (p *process) saveEvidence(ctx context.Context, i podsteward.Incident) error {
	save := podtest.Request{Verb: "create", Resource: "evidence", Name: identify(i.Pod)}
	return p.transmit(ctx, save, func() error {
		p.mayRecover(i.Pod, 0.2)
		return nil
	})
}

func (p *process) enqueue(job grouping.Job) {
	select {
	case p.queues[job] <- struct{}{}:
	default:
	}
}

// work is a workqueue of one job.
func (p *process) work(job grouping.Job) {
	s := p.dice.roll("worker", p.name, job.String())
	timer := time.NewTimer(0)
	defer timer.Stop()
	for backoff := time.Duration(0); ; {
		select {
		case <-p.queues[job]:
		case <-timer.C:
		case <-p.alive.Done():
		}
		if !p.sleep(p.alive, s.between(time.Millisecond, 100*time.Millisecond)) {
			return
		}
		select {
		case <-p.queues[job]:
		default:
		}
		timer.Stop()
		if result, err := p.step(job); err != nil {
			backoff = min(max(2*backoff, 200*time.Millisecond), 30*time.Second)
			timer.Reset(backoff)
		} else if backoff = 0; result.RequeueAfter > 0 {
			timer.Reset(result.RequeueAfter)
		}
	}
}

func (p *process) step(job grouping.Job) (podsteward.Result, error) {
	c := &call{process: p.name, method: callSync, job: job}
	anchor := p.beginStep(c, p.OwnerLag[p.replica])
	defer anchor()
	if c.owner.Life == 0 {
		return podsteward.Result{}, nil
	}
	if c.owner.Deleting {
		c.method = callFinalize
	}
	result, err := p.invoke(c, anchor)
	if result.Finalized && p.alive.Err() == nil {
		p.release(job, c.owner.Life)
	}
	return result, err
}

// origin tells the interceptor which call a request belongs to.
type origin struct {
	*call
	// anchor is called once the call has read a record.
	anchor func()
}

type originKey struct{}

// anchoringStore tells when a call has been handed a record; see beginStep.
type anchoringStore struct{ lifecycle.Store }

func (a anchoringStore) Get(ctx context.Context, job grouping.Job) (lifecycle.Record, error) {
	record, err := a.Store.Get(ctx, job)
	if from, ok := ctx.Value(originKey{}).(origin); ok && record.Status.State != "" {
		from.anchor()
	}
	return record, err
}

func (p *process) invoke(c *call, anchor func()) (result podsteward.Result, err error) {
	ctx := context.WithValue(p.alive, originKey{}, origin{c, anchor})
	switch c.method {
	case callSync:
		result, err = p.steward.Sync(ctx, c.job, specOf(c.owner))
	case callFinalize:
		result, err = p.steward.Finalize(ctx, c.job)
	case callAbort:
		result.Status, err = p.steward.Abort(ctx, c.job, c.run, "")
	case callResubmit:
		result.Status, err = p.steward.Resubmit(ctx, c.job, c.run, "")
	case callReport:
		result.Status, err = p.steward.Report(ctx, grouping.Submission{Job: c.job, ID: c.submission}, c.outcome, lifecycle.Cause{})
	}
	if p.alive.Err() == nil {
		p.record(returned{c, result, err})
	}
	return result, err
}

func specOf(o owner) podsteward.Spec {
	spec := podsteward.Spec{Members: o.Members, Revision: o.Revision, Suspend: o.Suspend, Abort: o.Abort, Rerun: o.Rerun, MaxRetries: &o.Budget}
	if o.Driver {
		spec.Deciders = []int{0}
	}
	spec.Pod = func(_ context.Context, m podsteward.Member) (*corev1.Pod, error) {
		pod := plainPod()
		if o.follows(m.Index) {
			pod.Annotations = map[string]string{followerAnnotation: "true"}
		}
		if o.Invalid && m.Index == o.Members-1 {
			pod.Spec.Containers = nil
		}
		return pod, nil
	}
	return spec
}
