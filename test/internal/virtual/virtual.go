// Package virtual runs metered controllers on podtest in virtual time, where
// neither counts of calls nor durations depend on the machine.
package virtual

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/podtest"
	"github.com/podsteward/podsteward/test/internal/controller"
	"github.com/podsteward/podsteward/test/internal/meter"
)

// latency is that of every call.
const latency = 5 * time.Millisecond

// World is a running cluster.
type World struct {
	*podtest.Cluster

	// T is the test inside the bubble.
	T *testing.T
}

// Run plays story in a synctest bubble, and returns its error. The story must use
// the context that it is given.
func Run(t *testing.T, opts podtest.Options, story func(context.Context, World) error) (err error) {
	synctest.Test(t, func(t *testing.T) {
		var cluster *podtest.Cluster
		if cluster, err = podtest.New(opts); err != nil {
			return
		}
		ctx, stop := context.WithCancelCause(t.Context())
		defer stop(nil)
		go func() { stop(cluster.Run(ctx)) }()
		err = story(ctx, World{cluster, t})
	})
	return err
}

// Always is a [podtest.Options.Kubelet] that plays one script for every pod.
func Always(script podtest.Script) func(*corev1.Pod) podtest.Script {
	return func(*corev1.Pod) podtest.Script { return script }
}

// Replica is a controller with a client of its own.
type Replica struct {
	*controller.Controller
	Meter *meter.Meter
}

// Start starts a replica that may send qps requests a second, or any number if that
// is zero. It stops with the story, if not before.
func (w World) Start(ctx context.Context, qps int, opts controller.Options) (Replica, error) {
	m, client := meter.New(qps), w.NewClient("controller")
	client.Intercept(m.Intercept)
	client.Intercept(func(_ context.Context, _ podtest.Request, next func() error) error {
		time.Sleep(latency)
		return next()
	})
	c, err := controller.Start(ctx, client, opts)
	if err != nil {
		return Replica{}, err
	}
	w.T.Cleanup(c.Stop)
	return Replica{c, m}, nil
}
