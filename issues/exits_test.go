package issues_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/issues"
)

func TestAnExitWaitsForTheFinalPhase(t *testing.T) {
	for _, code := range []int32{0, 1, 137} {
		for _, follower := range []bool{false, true} {
			early := member{Pod: running(container("main", exit(code, "", "", 0))), Follower: follower}
			v := judge(11*sec, early)
			assert.False(t, v.Succeeded)
			assert.Empty(t, v.Finished, "a finished member is never judged again")
			assert.Contains(t, []issues.Action{issues.ActionNone, issues.ActionWait}, v.Issue.Action)
			assert.Equal(t, t0.Add(90*sec), v.Issue.Deadline)

			evicted := member{Pod: exited(code, 0, marked("TerminationByKubelet", 11*sec)), Follower: follower}
			assert.Equal(t, infra(issues.KindDisrupted), outcomeOf(judge(11*sec, evicted).Issue))

			want := judge(90*sec, member{Pod: exited(code, 0), Follower: follower})
			assert.Equal(t, want, judge(90*sec, early), "the kubelet has had its time")
			early.Gone = true
			assert.Equal(t, want, judge(sec, early), "no final phase will come")
		}
	}
}

func TestTheWaitForAFinalPhaseAmongPeers(t *testing.T) {
	shown := func(reason string, d time.Duration) *corev1.Pod {
		return running(container("main", exit(137, reason, "", d)))
	}
	assert.Equal(t, issues.ActionWait, judge(11*sec, members(exited(1, 0), shown("Error", 0))...).Issue.Action, "not all have ended")
	assert.Equal(t, user(issues.KindFailed), outcomeOf(judge(minute, members(exited(1, 0), shown("Error", minute))...).Issue),
		"later exits do not put the verdict off")
	assert.Equal(t, user(issues.KindOutOfMemory).with(issues.ActionWait),
		outcomeOf(judge(minute, members(exited(1, 0), shown("OOMKilled", 0))...).Issue), "the cause still outranks its effects")
}

func TestKilledForAProbeOrHook(t *testing.T) {
	of := func(container, reason, message string, d time.Duration) corev1.Event {
		e := event(reason, message, d)
		e.InvolvedObject.FieldPath = "spec.containers{" + container + "}"
		return e
	}
	unhealthy := func(message string, d time.Duration) corev1.Event { return of("main", "Unhealthy", message, d) }
	stopping := of("main", "Killing", "Stopping container main", 10*minute)
	for name, tc := range map[string]struct {
		events []corev1.Event
		cause  string
	}{
		"the kill names the probe":   {events(of("main", "Killing", "Container main failed liveness probe", 10*minute)), "liveness probe"},
		"liveness, then a bare kill": {events(unhealthy("Liveness probe failed: 500", 10*minute), stopping), "liveness probe"},
		"startup, then a bare kill":  {events(unhealthy("Startup probe failed: no liveness probe", 10*minute-sec), stopping), "startup probe"},
		"hook":                       {events(of("main", "FailedPostStartHook", "PostStartHook failed", sec)), "postStart hook"},
		"the kill names the hook":    {events(of("main", "Killing", "FailedPostStartHook", sec)), "postStart hook"},
		"no field path":              {events(event("Unhealthy", "Liveness probe failed", 10*minute), event("Killing", "", 10*minute)), "liveness probe"},

		"no events":               {},
		"a probe that recovered":  {events: events(unhealthy("Liveness probe failed", 10*minute))},
		"a slow start, long ago":  {events: events(unhealthy("Startup probe failed", sec), stopping)},
		"readiness kills nothing": {events: events(unhealthy("Readiness probe failed: liveness probe is down", 10*minute), stopping)},
		"another container's":     {events: events(of("proxy", "Killing", "Container proxy failed liveness probe", 10*minute))},
		"an earlier run's":        {events: events(of("main", "Killing", "Container main failed liveness probe, will be restarted", -sec))},
		"a hook that came late":   {events: events(of("main", "FailedPostStartHook", "container is not running", 11*minute))},
	} {
		t.Run(name, func(t *testing.T) {
			for _, code := range []int32{0, 137} {
				got := issues.Classify(exited(code, 10*minute, startedAt(0)), tc.events, t0.Add(time.Hour))
				if tc.cause == "" {
					assert.Equal(t, issues.Classify(exited(code, 10*minute), nil, t0.Add(time.Hour)), got)
					continue
				}
				assert.Equal(t, user(issues.KindFailed), outcomeOf(got))
				assert.Contains(t, got.Message, "killed it for its failed "+tc.cause)
			}
		})
	}
}

// startedAt dates the start of the first container, which has exited.
func startedAt(d time.Duration) change {
	return func(p *corev1.Pod) { p.Status.ContainerStatuses[0].State.Terminated.StartedAt = at(d) }
}

// scheduledAt moves the time at which a bound pod got its node.
func scheduledAt(d time.Duration) change {
	return func(p *corev1.Pod) { p.Status.Conditions[0].LastTransitionTime = at(d) }
}

func TestBlameFollowsTheCause(t *testing.T) {
	timedOut, crashed := exited(1, 10*minute, startedAt(0)), exited(1, 10*minute, startedAt(10*minute-5*sec))
	noRoom, failed := pending(unschedulable(0)), user(issues.KindFailed)
	crashLoop := running(policy("OnFailure"), container("main", wait("CrashLoopBackOff", "")), restarted(5, timedOut.Status.ContainerStatuses[0].State))
	for name, tc := range map[string]struct {
		failed, peer *corev1.Pod
		want         outcome
	}{
		"no node":                  {timedOut, noRoom, infra(issues.KindUnschedulable)},
		"registry is down":         {timedOut, waiting("ErrImagePull", "503"), infra(issues.KindImagePullFailed)},
		"behind a gate":            {timedOut, pending(gates("queue")), unknown(issues.KindGated)},
		"missing secret":           {timedOut, waiting("CreateContainerConfigError", `secret "s" not found`, scheduledAt(9*minute)), user(issues.KindFailedStarting)},
		"restarted timeouts":       {crashLoop, noRoom, infra(issues.KindUnschedulable).with(issues.ActionWait)},
		"slow to start":            {timedOut, waiting("ContainerCreating", ""), unknown(issues.KindStuckStarting)},
		"in a long init container": {timedOut, waiting("PodInitializing", "", initContainer("init", run(0))), unknown(issues.KindStuckStarting)},
		"started after the exit":   {timedOut, running(container("main", run(11*minute))), unknown(issues.KindStuckStarting)},
		"got the node it freed":    {timedOut, waiting("ContainerCreating", "", scheduledAt(10*minute+sec)), infra(issues.KindUnschedulable)},
		"then timed out in turn":   {timedOut, exited(1, 12*minute, scheduledAt(10*minute+sec)), infra(issues.KindUnschedulable)},

		"briefly starting":         {exited(1, 10*minute, startedAt(9*minute)), waiting("ContainerCreating", ""), failed},
		"restarted after the exit": {timedOut, running(container("main", run(11*minute)), restarted(1, exit(1, "", "", 0))), failed},
		"not seen yet":             {timedOut, nil, failed},
		"scheduled late, in time":  {timedOut, running(scheduledAt(9 * minute)), failed},
		"created after the exit":   {timedOut, running(scheduledAt(11*minute), func(p *corev1.Pod) { p.CreationTimestamp = at(10 * minute) }), failed},
		"stuck since the exit":     {timedOut, pending(unschedulable(10 * minute)), failed},
		"it had started":           {timedOut, waiting("ErrImagePull", "503", restarted(1, exit(1, "", "", 0))), failed},
		"a crash at once":          {crashed, noRoom, failed},
		"out of memory":            {exited(137, 0, container("main", exit(137, "OOMKilled", "", 10*minute))), noRoom, user(issues.KindOutOfMemory)},
	} {
		t.Run(name, func(t *testing.T) {
			v := judge(13*minute, members(tc.failed, tc.peer)...)
			assert.Equal(t, tc.want, outcomeOf(v.Issue))
			cause := 1
			if tc.want == failed || tc.want.Kind == issues.KindOutOfMemory {
				cause = 0
			}
			assert.Equal(t, cause, v.Cause)
			if cause == 1 && tc.want.Action != issues.ActionWait {
				assert.Regexp(t, "^pod m1 .*; meanwhile pod m0 failed: .* code 1$", v.Issue.Message)
			}
			assert.Equal(t, v.Issue.Message, v.Issues[cause].Message)
			assert.Equal(t, tc.want, outcomeOf(v.Issues[cause]))
		})
	}
}
