package grouping

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A Tree is the content of an [Index] at one moment. Every level is sorted by
// name, so equal content gives equal JSON. That form gives each object's kind, namespace,
// name, UID, labels and phase. It holds no spec, data or annotation.
type Tree[T metav1.Object] struct {
	Projects []ProjectNode[T] `json:"projects"`
	// Unkeyed are the objects that belong to no job.
	Unkeyed []T `json:"unkeyed"`
}

// A ProjectNode is a project in a [Tree].
type ProjectNode[T metav1.Object] struct {
	Project
	Jobs []JobNode[T] `json:"jobs"`
}

// A JobNode is a job in a [Tree].
type JobNode[T metav1.Object] struct {
	Job
	Submissions []SubmissionNode[T] `json:"submissions"`
}

// A SubmissionNode is a submission in a [Tree]. The one with an empty ID holds
// the objects of the job as a whole.
type SubmissionNode[T metav1.Object] struct {
	ID      string `json:"id"`
	Objects []T    `json:"objects"`
}

// Snapshot returns the whole index as a tree, which later changes do not affect.
func (x *Index[T]) Snapshot() Tree[T] {
	x.mu.RLock()
	all := make(group[T], 0, len(x.entries))
	for _, e := range x.entries {
		all = append(all, e)
	}
	x.mu.RUnlock()

	// Not nil, so that JSON has [] and not null.
	tree := Tree[T]{Projects: []ProjectNode[T]{}, Unkeyed: []T{}}
	for _, e := range all.sorted() {
		tree.append(e.sub, e.obj)
	}
	return tree
}

// append adds an object that sorts after all those in the tree.
func (t *Tree[T]) append(sub Submission, obj T) {
	if sub.Job.Name == "" {
		t.Unkeyed = append(t.Unkeyed, obj)
		return
	}
	if len(t.Projects) == 0 || last(t.Projects).Project != sub.Job.project() {
		t.Projects = append(t.Projects, ProjectNode[T]{Project: sub.Job.project()})
	}
	project := last(t.Projects)
	if len(project.Jobs) == 0 || last(project.Jobs).Job != sub.Job {
		project.Jobs = append(project.Jobs, JobNode[T]{Job: sub.Job})
	}
	job := last(project.Jobs)
	if len(job.Submissions) == 0 || last(job.Submissions).ID != sub.ID {
		job.Submissions = append(job.Submissions, SubmissionNode[T]{ID: sub.ID})
	}
	submission := last(job.Submissions)
	submission.Objects = append(submission.Objects, obj)
}

func last[E any](s []E) *E { return &s[len(s)-1] }
