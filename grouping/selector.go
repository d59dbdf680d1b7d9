package grouping

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

// ErrNoSelector means that no label selector both narrows a list and keeps all
// of the target's objects. List the namespace and filter with [Scheme.Read].
//
// A selector cannot match annotations or UIDs, or say "this label, or else that one".
// So only a value that is kept in exactly one label can narrow a list. If that value
// is empty there is no selector, since leaving the label out would match every value.
var ErrNoSelector = errors.New("no label selector")

// ProjectSelector is [Scheme.JobSelector] for all the jobs of a project.
func (s Scheme) ProjectSelector(project Project) (labels.Selector, error) {
	if err := s.validateProject(project); err != nil {
		return nil, err
	}
	l := s.layout()
	required, err := requirements(part{"project", l.Project, project.Name})
	if err != nil {
		return nil, err
	}
	// Other things than jobs may carry the project's label.
	if key, ok := soleLabel(l.Job); ok {
		hasJob, err := labels.NewRequirement(key, selection.Exists, nil)
		if err != nil {
			return nil, invalid("key", key, err)
		}
		required = append(required, *hasJob)
	}
	return narrowing(required)
}

// JobSelector returns a selector for use in the job's namespace. It matches
// every object of the job and never everything, but it may match others too,
// under the kueue preset a whole queue. So filter the result with [Scheme.Read],
// and never pass the selector to DeleteCollection. The error wraps [ErrInvalid]
// or [ErrNoSelector].
func (s Scheme) JobSelector(job Job) (labels.Selector, error) {
	if err := s.Validate(job); err != nil {
		return nil, err
	}
	return s.jobSelector(job)
}

// SubmissionSelector is [Scheme.JobSelector] for one submission. It refuses an
// empty ID if the scheme has a source for one.
func (s Scheme) SubmissionSelector(sub Submission) (labels.Selector, error) {
	if err := s.Validate(sub.Job); err != nil {
		return nil, err
	}
	id := part{"submission ID", s.layout().Submission, sub.ID}
	if id.value == "" && len(id.sources) > 0 {
		return nil, invalid(id.name, "", errEmpty)
	}
	if _, err := id.place(); err != nil {
		return nil, err
	}
	return s.jobSelector(sub.Job, id)
}

func (s Scheme) jobSelector(job Job, more ...part) (labels.Selector, error) {
	l := s.layout()
	required, err := requirements(append(more, part{"project", l.Project, job.Project}, part{"job name", l.Job, job.Name})...)
	if err != nil {
		return nil, err
	}
	return narrowing(required)
}

// requirements returns what labels can express of the parts.
func requirements(parts ...part) ([]labels.Requirement, error) {
	var required []labels.Requirement
	for _, p := range parts {
		key, ok := soleLabel(p.sources)
		if !ok {
			continue
		}
		if p.value == "" {
			return nil, fmt.Errorf("%w matches an empty %s", ErrNoSelector, p.name)
		}
		equal, err := labels.NewRequirement(key, selection.Equals, []string{p.value})
		if err != nil {
			return nil, invalid(p.name, p.value, err)
		}
		required = append(required, *equal)
	}
	return required, nil
}

// narrowing is the one place that makes selectors, so none is ever empty.
func narrowing(required []labels.Requirement) (labels.Selector, error) {
	if len(required) == 0 {
		return nil, fmt.Errorf("%w: the scheme keeps these keys in annotations or in more than one place", ErrNoSelector)
	}
	return labels.NewSelector().Add(required...), nil
}

func soleLabel(sources []Source) (key string, ok bool) {
	if len(sources) != 1 || !sources[0].isLabel() {
		return "", false
	}
	return sources[0].key, true
}
