package tracking_test

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/transport"
	"k8s.io/client-go/util/workqueue"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podcache"
)

// start runs a controller until the test ends, or until stop, which waits for it.
// wrap may be nil.
func (s *site) start(wrap transport.WrapperFunc) (stop func()) {
	ctx, cancel := context.WithCancel(s.t.Context())
	return s.background(cancel, func() { assert.NoError(s.t, s.control(ctx, wrap)) })
}

func (s *site) background(cancel context.CancelFunc, work func()) (stop func()) {
	var wg sync.WaitGroup
	wg.Go(work)
	stop = func() { cancel(); wg.Wait() }
	s.t.Cleanup(stop)
	return stop
}

// control is one life of a controller. It shares no memory with an earlier one.
func (s *site) control(ctx context.Context, wrap transport.WrapperFunc) error {
	config := rest.CopyConfig(s.user.Config)
	config.Wrap(wrap)
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	store, err := lifecycle.NewConfigMapStore(client.CoreV1(), lifecycle.ConfigMapOptions{})
	if err != nil {
		return err
	}
	steward, err := podsteward.New(client.CoreV1(), store, podsteward.Options{Backoff: 200 * time.Millisecond, MaxBackoff: 2 * time.Second})
	if err != nil {
		return err
	}
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[grouping.Job](50*time.Millisecond, time.Second))
	var wg sync.WaitGroup
	defer wg.Wait()
	defer queue.ShutDown()

	pods := coreinformers.NewPodInformer(client, s.namespace, 0, nil)
	if err := pods.SetTransform(podcache.Trim); err != nil {
		return err
	}
	if err := steward.Attach(pods, queue.Add); err != nil {
		return err
	}
	go pods.RunWithContext(ctx)
	if !cache.WaitForCacheSync(ctx.Done(), steward.HasSynced) {
		return nil
	}
	s.mu.Lock()
	s.enqueue = queue.Add
	for job := range s.specs {
		queue.Add(job)
	}
	s.mu.Unlock()

	for range 2 {
		wg.Go(func() {
			for job, shutDown := queue.Get(); !shutDown && ctx.Err() == nil; job, shutDown = queue.Get() {
				if result, err := s.step(ctx, steward, job); err != nil {
					queue.AddRateLimited(job)
				} else if queue.Forget(job); result.RequeueAfter > 0 {
					queue.AddAfter(job, result.RequeueAfter)
				}
				queue.Done(job)
			}
		})
	}
	<-ctx.Done()
	return nil
}

func (s *site) step(ctx context.Context, steward *podsteward.Steward, job grouping.Job) (result podsteward.Result, err error) {
	s.mu.Lock()
	spec, known := s.specs[job]
	s.mu.Unlock()
	if known {
		result, err = steward.Sync(ctx, job, spec)
	} else {
		result, err = steward.Release(ctx, job)
	}
	if err != nil && ctx.Err() == nil {
		s.mu.Lock()
		s.lastErr = err
		s.mu.Unlock()
	}
	return result, err
}

// intercept makes a transport wrapper of a function.
func intercept(handle func(*http.Request, http.RoundTripper) (*http.Response, error)) transport.WrapperFunc {
	return func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) { return handle(request, next) })
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }
