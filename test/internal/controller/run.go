package controller

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
)

// Config describes jobs that share one spec.
type Config struct {
	Client  kubernetes.Interface
	Jobs    []grouping.Job
	Members int
	Pod     *corev1.Pod
	Workers int
	// Wake, if set, receives jobs whose status another process has changed.
	Wake <-chan grouping.Job
	// Synced is given the status after each step that had no error.
	Synced func(grouping.Job, lifecycle.Status)
}

// Run runs the jobs until ctx ends. No goroutine outlives it.
func Run(ctx context.Context, config Config) error {
	c, err := Start(ctx, config.Client, Options{Workers: config.Workers, Synced: config.Synced})
	if err != nil {
		return err
	}
	defer c.Stop()
	c.Submit(SpecOf(config.Members, config.Pod), config.Jobs...)
	for {
		select {
		case job := <-config.Wake:
			c.queue.Add(job)
		case <-ctx.Done():
			return nil
		}
	}
}
