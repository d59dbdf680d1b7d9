package simulation

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/stretchr/testify/assert"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/deletion"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/core/execute"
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
	store, err := p.newStore()
	if err != nil {
		return err
	}
	opts := podsteward.Options{
		Until: p.Until, Hold: p.Hold, Retention: p.Retention, CreateDeadline: p.CreateDeadline, Hooks: p.hooks(),
		Parallelism: p.Parallelism, MaxConcurrentLaunches: p.MaxConcurrentLaunches, AssumeTTL: assumeTTL, Backoff: 2 * time.Second,
		Clock: skewedClock{ahead: p.Clocks[p.replica]},
		NewID: func() string { return "s" + strconv.FormatUint(p.dice.roll("id", p.name).Uint64()>>24, 36) },
	}
	if opts.Classifier, err = issues.New(issues.Options{Grace: graces, CrashLoopRestarts: 2}); err != nil {
		return err
	}
	if p.Force {
		opts.ForceAfter = &p.ForceAfter
	}
	if p.Resources {
		opts.Resources = append(opts.Resources, deletion.Dynamic(p.client.Dynamic(), corev1.SchemeGroupVersion.WithResource("configmaps")))
	}
	if p.BatchJobs {
		opts.Resources = append(opts.Resources, deletion.Dynamic(p.client.Dynamic(), batchv1.SchemeGroupVersion.WithResource("jobs")))
	}
	if p.steward, err = podsteward.New(p.client.CoreV1(), store, opts); err != nil {
		return err
	}
	return p.steward.Attach(informer, p.enqueue)
}

type skewedClock struct {
	clock.RealClock
	ahead time.Duration
}

func (c skewedClock) Now() time.Time { return time.Now().Add(c.ahead) }

func (c skewedClock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }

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
	anchor, end := p.beginStep(c, p.OwnerLag[p.replica])
	defer end()
	switch {
	case c.owner.Life == 0 && p.Features == basicFeatures:
		return podsteward.Result{}, nil
	case c.owner.Life == 0:
		c.method = callRelease
		anchor() // it must do no harm to a successor
	case c.owner.Deleting:
		c.method = callFinalize
	}
	result, err := p.invoke(c, anchor)
	if c.method == callFinalize && result.Finalized && p.alive.Err() == nil {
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

func (p *process) invoke(c *call, anchor func()) (result podsteward.Result, err error) {
	ctx := execute.WithBatchSize(context.WithValue(p.alive, originKey{}, origin{c, anchor}), p.Batch)
	submission := grouping.Submission{Job: c.job, ID: c.submission}
	c.began = time.Now()
	switch c.method {
	case callSync:
		result, err = p.steward.Sync(ctx, c.job, p.specFor(c))
	case callRelease:
		result, err = p.steward.ReleaseOrphans(ctx, c.job)
	case callFinalize:
		result, err = p.steward.Finalize(ctx, c.job)
	case callAbort:
		result.Status, err = p.steward.Abort(ctx, c.job, c.run, "")
	case callResubmit:
		result.Status, err = p.steward.Resubmit(ctx, c.job, c.run, "")
	case callReport:
		result.Status, err = p.steward.Report(ctx, submission, c.outcome, lifecycle.Cause{})
	case callRetry:
		result.Status, err = p.steward.ReportRetryable(ctx, submission, lifecycle.Cause{Pod: c.pod})
	}
	if p.alive.Err() == nil {
		p.record(returned{c, result, err})
	}
	return result, err
}
