package main

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
)

// build is the record of one build. Passed has a bit for each shard.
type build struct {
	lifecycle.Position[string]
	ID, Image, Message string
	Shards             int
	Passed             uint64
}

const queued, running, passed, failed, canceling, canceled = "queued", "running", "passed", "failed", "canceling", "canceled"

var (
	scheme = must(grouping.NewScheme(grouping.Layout{
		Project:    []grouping.Source{grouping.Label("ci.example.com/pipeline")},
		Job:        []grouping.Source{grouping.Label("ci.example.com/build")},
		Submission: []grouping.Source{grouping.Label("ci.example.com/attempt")},
	}))
	phases = must(lifecycle.NewTable(
		map[string][]string{queued: {running}, running: {passed, failed, canceling}, canceling: {canceled}},
		map[string][]string{"": {queued}, failed: {queued}, canceled: {queued}},
		queued, canceling)) // never skipped: these two wait for what must go
)

// submit opens the build's next attempt. The image and the shards default to those of the last.
func (r *runner) submit(ctx context.Context, job grouping.Job, image string, shards int) (build, error) {
	return r.builds.Update(ctx, job, func(b *build) error {
		image, shards := cmp.Or(image, b.Image), cmp.Or(shards, b.Shards)
		if image == "" || shards < 1 || shards > 64 {
			return fmt.Errorf("a build needs an image and 1 to 64 shards, and has %q and %d", image, shards)
		}
		*b = build{Position: lifecycle.Position[string]{Attempt: b.Attempt + 1, Phase: queued}, ID: lifecycle.NewID(), Image: image, Shards: shards}
		return nil
	})
}

func (r *runner) cancel(ctx context.Context, job grouping.Job) (build, error) {
	return r.builds.Update(ctx, job, func(b *build) error { b.Phase = canceling; return nil })
}

// keeps reports whether obj is still wanted. A build that has ended keeps its finished pods, for their logs.
func (b build) keeps(obj metav1.Object) bool {
	sub, _ := scheme.Read(obj)
	pod, isPod := obj.(*corev1.Pod)
	finished := isPod && (pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed)
	return sub.ID == b.ID && (b.Phase == queued || b.Phase == running || finished && (b.Phase == passed || b.Phase == failed))
}

func (b build) podNames() (names []string) {
	for i := range b.Shards {
		names = append(names, fmt.Sprintf("build-%s-%d", b.ID, i))
	}
	return names
}
