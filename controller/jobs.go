package controller

import (
	"context"
	"sync"

	"github.com/podsteward/podsteward/grouping"
)

// Jobs is a set of jobs in memory, for a service that is told of them. The zero value is empty and ready for
// use. A job that it does not have, as after a restart, is left as it is until it is set again.
type Jobs[T any] struct {
	mu      sync.Mutex
	jobs    map[grouping.Job]*T // nil for one that is being removed
	changed func(grouping.Job)
}

// Set adds a job, or replaces its description. To use the name of a deleted job afresh, wait until its record is gone.
func (j *Jobs[T]) Set(job grouping.Job, description T) { j.put(job, &description) }

// Delete stops the job if it still runs, and removes its pods and its record.
func (j *Jobs[T]) Delete(job grouping.Job) { j.put(job, nil) }

func (j *Jobs[T]) put(job grouping.Job, description *T) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.jobs == nil {
		j.jobs = map[grouping.Job]*T{}
	}
	if j.jobs[job] = description; j.changed != nil {
		j.changed(job)
	}
}

// Source returns the set as the source of one controller.
func (j *Jobs[T]) Source() Source[T] { return Source[T]{Get: j.get, Watch: j.watch, forget: j.forget} }

func (j *Jobs[T]) get(_ context.Context, job grouping.Job) (none T, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	switch description, known := j.jobs[job]; {
	case !known:
		return none, ErrSkip
	case description == nil:
		return none, ErrGone
	default:
		return *description, nil
	}
}

func (j *Jobs[T]) watch(_ context.Context, changed func(grouping.Job)) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.changed = changed
	for job := range j.jobs {
		changed(job)
	}
	return nil
}

func (j *Jobs[T]) forget(_ context.Context, job grouping.Job) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.jobs[job] == nil {
		delete(j.jobs, job)
	}
	return nil
}
