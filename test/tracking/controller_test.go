package tracking_test

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/test/internal/controller"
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
	c, err := controller.Start(ctx, client, controller.Options{
		Workers: 2, Namespace: s.namespace, Spec: s.specOf, Synced: s.noteError,
		Steward: podsteward.Options{Backoff: 200 * time.Millisecond, MaxBackoff: 2 * time.Second},
	})
	if errors.Is(err, context.Canceled) {
		return nil
	} else if err != nil {
		return err
	}
	defer c.Stop()
	s.mu.Lock()
	s.enqueue = c.Enqueue
	for job := range s.specs {
		c.Enqueue(job)
	}
	s.mu.Unlock()
	<-ctx.Done()
	return nil
}

func (s *site) specOf(job grouping.Job) (podsteward.Spec, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	spec, known := s.specs[job]
	return spec, known
}

func (s *site) noteError(_ grouping.Job, _ podsteward.Result, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastErr = cmp.Or(err, s.lastErr)
}
