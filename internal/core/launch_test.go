package core_test

import (
	"errors"
	"testing"
	"time"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/lifecycle"
)

func launched(state lifecycle.State, deadline time.Duration, done bool) lifecycle.Status {
	return lifecycle.Status{State: state, Since: stamp(0), PodOrigin: origin.Launched, LaunchDeadline: stamp(deadline), LaunchDone: done}
}

func returned(err error) members.Launch { return members.Launch{Submission: "s1", Err: err} }

var (
	inFlight = members.Launch{Submission: "s1", Running: true}
	appeared = lifecycle.Status{State: lifecycle.Running, PodOrigin: origin.Launched, Created: "0-1", LaunchDeadline: stamp(-time.Second)}
)

func TestALaunch(t *testing.T) {
	check(t, []row{
		{
			name:   "waits for a live list",
			status: lifecycle.Status{State: lifecycle.Pending, PodOrigin: origin.Launched},
			want:   "list",
		},
		{
			name:   "is recorded and then called",
			status: lifecycle.Status{State: lifecycle.Pending, PodOrigin: origin.Launched}, listed: true,
			want: "write LaunchDeadline=1m0s; launch",
		},
		{
			name:   "is not called again by another process",
			status: launched(lifecycle.Pending, 20*time.Second, false),
			want:   "wake in 20s",
		},
		{
			name:   "is not called on a stale spec",
			status: lifecycle.Status{State: lifecycle.Pending, PodOrigin: origin.Launched, Revision: 1}, listed: true,
			want: "wake in 1m0s",
		},
	})
}

func TestALaunchThatReturns(t *testing.T) {
	check(t, []row{
		{
			name:   "is recorded",
			status: launched(lifecycle.Pending, time.Minute, false), launch: returned(nil),
			want: "write LaunchDone=true",
		},
		{
			name:   "with an error costs a retry",
			status: launched(lifecycle.Pending, time.Minute, false), launch: returned(errors.New("exit 1")),
			want: "write State=Restarting Reason=LaunchFailed Retries={0 1} NotBefore=5s LaunchDone=true",
		},
		{
			name:   "with ErrInvalid fails the job",
			status: launched(lifecycle.Pending, time.Minute, false), launch: returned(lifecycle.ErrInvalid),
			want: "write State=Failing Reason=LaunchFailed LaunchDone=true",
		},
		{
			name:   "with an error after a decision changes none",
			status: launched(lifecycle.Aborting, time.Minute, false), launch: returned(errors.New("canceled")),
			want: "write LaunchDone=true",
		},
		{
			name:   "with an error is not judged by a stale spec",
			status: lifecycle.Status{State: lifecycle.Pending, PodOrigin: origin.Launched, Revision: 1, LaunchDeadline: stamp(time.Minute)},
			launch: returned(errors.New("exit 1")),
			want:   "wake in 1m0s",
		},
		{
			name:   "for an earlier submission is ignored",
			status: launched(lifecycle.Pending, 20*time.Second, false), launch: members.Launch{Submission: "s0", Err: lifecycle.ErrInvalid},
			want: "wake in 20s",
		},
	})
}

func TestAtTheLaunchDeadline(t *testing.T) {
	check(t, []row{
		{
			name:   "a launch that hangs beside its members costs nothing",
			status: appeared, pods: healthy, launch: inFlight,
			want: "wake in 9s",
		},
		{
			name:   "missing members are looked for live",
			status: launched(lifecycle.Pending, 0, true),
			want:   "list",
		},
		{
			name:   "and then cost a retry",
			status: launched(lifecycle.Pending, 0, true), listed: true,
			want: "write State=Restarting Reason=LaunchTimedOut Retries={0 1} NotBefore=5s",
		},
		{
			name:   "a launch whose caller died has not failed if its members appeared",
			status: appeared, pods: healthy,
			want: "wake in 9s",
		},
		{
			name:   "a job with no members needs some pod",
			status: lifecycle.Status{State: lifecycle.Pending, Members: noMembers, PodOrigin: origin.Launched, LaunchDeadline: stamp(0)}, listed: true,
			want: "write State=Restarting Reason=LaunchTimedOut Retries={0 1} NotBefore=5s",
		},
	})
}

func TestATeardownWaitsForTheLaunch(t *testing.T) {
	check(t, []row{
		{
			name:   "until it returns",
			status: launched(lifecycle.Aborting, -9*time.Second, false), listed: true,
			want: `write Blocked="Waiting for the launch to return."`,
		},
		{
			name:   "or 10 seconds past its deadline",
			status: launched(lifecycle.Aborting, -10*time.Second, false), listed: true,
			want: "write LaunchDone=true",
		},
		{
			name:   "and then ends",
			status: launched(lifecycle.Aborting, -10*time.Second, true), listed: true,
			want: "write State=Aborted",
		},
	})
}
