package podsteward

import (
	"cmp"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/layout"
	"github.com/podsteward/podsteward/lifecycle"
)

// maxGated keeps the status, with its set of lifted members, under 64 KiB.
const maxGated = 50_000

func (s Spec) validate(scheme grouping.Scheme) error {
	return cmp.Or(s.validateSource(), s.validateGroups(), s.validateNumbers(), s.validateKeys(scheme))
}

func (s Spec) createsPods() bool { return s.Pod != nil || len(s.Groups) > 0 }

func isNegative(r *lifecycle.Retries) bool { return r != nil && min(r.User, r.Infrastructure) < 0 }

func (s Spec) validateSource() error {
	switch {
	case len(s.Groups) > 0 && (s.Launch != nil || s.External):
		return errors.New("Spec.Groups needs pods that the Steward creates, so it takes neither Launch nor External")
	case !s.createsPods() && s.Launch == nil && !s.External:
		return errors.New("Spec.Pod is nil, and none of Groups, Launch and External is set")
	case s.Pod != nil && (s.Launch != nil || s.External), s.Launch != nil && s.External:
		return errors.New("only one of Spec.Pod, Launch and External may be set")
	case !s.createsPods() && (s.TrackPods || s.GatedStart):
		return errors.New("Spec.TrackPods and GatedStart need Spec.Pod or Groups")
	case s.External && (s.Suspend || s.Rerun):
		return errors.New("an external job never restarts, so it takes neither Spec.Suspend nor Rerun")
	}
	return nil
}

func (s Spec) validateNumbers() error {
	fewest := 0
	if s.Pod != nil && len(s.Groups) == 0 {
		fewest = 1
	}
	switch {
	case s.Members < fewest || s.Members > lifecycle.MaxMembers:
		return fmt.Errorf("%d members; a job has from %d to %d", s.Members, fewest, lifecycle.MaxMembers)
	case s.GatedStart && s.Members > maxGated:
		return fmt.Errorf("%d members; a gated job has at most %d", s.Members, maxGated)
	case s.Revision < 0:
		return fmt.Errorf("revision %d is negative", s.Revision)
	case isNegative(s.MaxRetries):
		return fmt.Errorf("retry budget %+v is negative", *s.MaxRetries)
	case s.Adopt != nil && isNegative(&s.Adopt.Spent):
		return fmt.Errorf("Spec.Adopt.Spent %+v is negative", s.Adopt.Spent)
	case min(s.LaunchTimeout, s.Deadline, s.Backoff, s.Retention, s.FailedRetention) < 0:
		return fmt.Errorf("one of LaunchTimeout %v, Deadline %v, Backoff %v, Retention %v and FailedRetention %v is negative",
			s.LaunchTimeout, s.Deadline, s.Backoff, s.Retention, s.FailedRetention)
	}
	for _, member := range s.Deciders {
		if member < 0 || member >= s.Members {
			return fmt.Errorf("decider %d is not one of the %d members", member, s.Members)
		}
	}
	return nil
}

func (s Spec) validateKeys(scheme grouping.Scheme) error {
	layout := scheme.Layout()
	noSubmission, noMember := len(layout.Submission) == 0, len(layout.Member) == 0
	switch {
	case s.createsPods() && (noSubmission || noMember):
		return fmt.Errorf("scheme %s lacks a submission or a member key", scheme.Name())
	case s.Launch != nil && noSubmission:
		return fmt.Errorf("scheme %s lacks the submission key that Spec.Launch needs", scheme.Name())
	case s.Members > 0 && s.MemberOf == nil && noMember:
		return fmt.Errorf("scheme %s lacks a member key, so Spec.MemberOf must be set", scheme.Name())
	}
	return nil
}

func (s Spec) validateGroups() error {
	switch {
	case len(s.Groups) == 0:
		return nil
	case len(s.Groups) > layout.MaxGroups:
		return fmt.Errorf("Spec.Groups has %d groups, and may have %d", len(s.Groups), layout.MaxGroups)
	case s.Members != 0 || len(s.Deciders) > 0:
		return errors.New("Spec.Groups takes neither Spec.Members nor Deciders; use each group's Size and Auxiliary")
	}
	size, awaited := 0, false
	for i := range s.Groups {
		g := &s.Groups[i]
		if err := cmp.Or(s.validateName(i), g.validateCounts(), s.validateOrder(i)); err != nil {
			return fmt.Errorf("Spec.Groups[%d].%w", i, err)
		}
		if s.Pod == nil && len(g.Template.Spec.Containers) == 0 {
			return fmt.Errorf("Spec.Groups[%d].Template has no container, and Spec.Pod is nil", i)
		}
		size, awaited = size+g.Size, awaited || !g.Auxiliary
	}
	switch {
	case size < 1 || size > lifecycle.MaxMembers:
		return fmt.Errorf("the Size of Spec.Groups adds up to %d members; a job has from 1 to %d", size, lifecycle.MaxMembers)
	case !awaited:
		return errors.New("each of Spec.Groups is Auxiliary, so nothing would end the job")
	}
	return nil
}

//nolint:staticcheck // Each message starts with the name of a field.
func (s Spec) validateName(i int) error {
	switch name := s.Groups[i].Name; {
	case len(validation.IsDNS1123Label(name)) > 0:
		return fmt.Errorf("Name %.70q is not a DNS label", name)
	case s.groupNamed(name) < i:
		return fmt.Errorf("Name %q is that of an earlier group", name)
	}
	return nil
}

//nolint:staticcheck // Each message starts with the name of a field.
func (g *Group) validateCounts() error {
	for _, count := range []struct {
		field                  string
		value                  int
		needsSlice, isMultiple bool
	}{
		{"Slice", g.Slice, false, false}, {"Size", g.Size, false, true}, {"Parallelism", g.Parallelism, true, true},
		{"MaxFailed", g.MaxFailed, true, false}, {"MinSucceeded", g.MinSucceeded, false, false},
	} {
		switch {
		case count.value < 0:
			return fmt.Errorf("%s %d is negative", count.field, count.value)
		case count.needsSlice && count.value > 0 && g.Slice == 0:
			return fmt.Errorf("%s needs a Slice; with 1, each member restarts alone", count.field)
		case count.isMultiple && count.value%max(g.Slice, 1) != 0:
			return fmt.Errorf("%s %d is not a multiple of Slice %d", count.field, count.value, g.Slice)
		}
	}
	switch {
	case max(g.Size, g.Slice) > lifecycle.MaxMembers:
		return fmt.Errorf("Size %d or Slice %d is above a job's %d members", g.Size, g.Slice, lifecycle.MaxMembers)
	case g.MinSucceeded > g.Size:
		return fmt.Errorf("MinSucceeded %d is above Size %d", g.MinSucceeded, g.Size)
	case isNegative(g.MaxRetries):
		return fmt.Errorf("MaxRetries %+v is negative", *g.MaxRetries)
	}
	return nil
}

func (s Spec) validateOrder(i int) error {
	isEarlier := func(name string) bool { return s.groupNamed(name) >= 0 && s.groupNamed(name) < i }
	for _, name := range s.Groups[i].AfterReady {
		if !isEarlier(name) {
			return fmt.Errorf("AfterReady names %.70q, which is not an earlier group", name)
		}
		if s.Groups[s.groupNamed(name)].Parallelism > 0 {
			return fmt.Errorf("AfterReady names %q, whose Parallelism keeps it from being ready all at once", name)
		}
	}
	for _, name := range s.Groups[i].AfterSucceeded {
		if !isEarlier(name) {
			return fmt.Errorf("AfterSucceeded names %.70q, which is not an earlier group", name)
		}
	}
	return nil
}
