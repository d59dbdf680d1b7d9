package controller_test

import (
	"context"
	"fmt"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/controller"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

func Example() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	cluster, _ := podtest.New(podtest.Options{}) // or a clientset
	go func() { _ = cluster.Run(ctx) }()

	specOf := func(_ context.Context, size int) (podsteward.Spec, error) {
		return podsteward.Spec{Groups: []podsteward.Group{{Name: "task", Size: size, Slice: 1, Template: template}}}, nil
	}
	ended := func(_ context.Context, job grouping.Job, status lifecycle.Status) error {
		fmt.Println(job.Name, status.State, status.Group("task").Succeeded.Len())
		stop()
		return nil
	}
	jobs := &controller.Jobs[int]{}
	jobs.Set(grouping.Job{Namespace: "default", Name: "sweep"}, 5)
	c, err := controller.New("sweeper", cluster, jobs.Source(), specOf, controller.Options[int]{
		Steward: podsteward.Options{Hooks: podsteward.Hooks{Outcome: ended}},
	})
	if err == nil {
		err = c.Run(ctx)
	}
	fmt.Println(err)
	// Output:
	// sweep Succeeded 5
	// <nil>
}
