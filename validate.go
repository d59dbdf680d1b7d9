package podsteward

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
)

// maxGated keeps the status, with its set of lifted members, under 64 KiB.
const maxGated = 50_000

func (s Spec) validate(scheme grouping.Scheme) error {
	return cmp.Or(s.validateSource(), s.validateNumbers(), s.validateKeys(scheme))
}

func (s Spec) validateSource() error {
	switch {
	case s.Pod == nil && s.Launch == nil && !s.External:
		return errors.New("Spec.Pod is nil, and neither Launch nor External is set")
	case s.Pod != nil && (s.Launch != nil || s.External), s.Launch != nil && s.External:
		return errors.New("only one of Spec.Pod, Launch and External may be set")
	case s.Pod == nil && (s.TrackPods || s.GatedStart):
		return errors.New("Spec.TrackPods and GatedStart need Spec.Pod")
	case s.External && (s.Suspend || s.Rerun):
		return errors.New("an external job never restarts, so it takes neither Spec.Suspend nor Rerun")
	}
	return nil
}

func (s Spec) validateNumbers() error {
	fewest := 0
	if s.Pod != nil {
		fewest = 1
	}
	switch {
	case s.Members < fewest || s.Members > lifecycle.MaxMembers:
		return fmt.Errorf("%d members; a job has from %d to %d", s.Members, fewest, lifecycle.MaxMembers)
	case s.GatedStart && s.Members > maxGated:
		return fmt.Errorf("%d members; a gated job has at most %d", s.Members, maxGated)
	case s.Revision < 0:
		return fmt.Errorf("revision %d is negative", s.Revision)
	case s.MaxRetries != nil && (s.MaxRetries.User < 0 || s.MaxRetries.Infrastructure < 0):
		return fmt.Errorf("retry budget %+v is negative", *s.MaxRetries)
	case min(s.LaunchTimeout, s.Deadline, s.Backoff, s.Retention) < 0:
		return fmt.Errorf("one of LaunchTimeout %v, Deadline %v, Backoff %v and Retention %v is negative",
			s.LaunchTimeout, s.Deadline, s.Backoff, s.Retention)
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
	case s.Pod != nil && (noSubmission || noMember):
		return fmt.Errorf("scheme %s lacks a submission or a member key", scheme.Name())
	case s.Launch != nil && noSubmission:
		return fmt.Errorf("scheme %s lacks the submission key that Spec.Launch needs", scheme.Name())
	case s.Members > 0 && s.MemberOf == nil && noMember:
		return fmt.Errorf("scheme %s lacks a member key, so Spec.MemberOf must be set", scheme.Name())
	}
	return nil
}
