package issues_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/podcache"
)

func fromFile(t *testing.T, rules ...string) *issues.Classifier {
	t.Helper()
	parsed, err := issues.ReadRules(strings.NewReader("version: 2\nrules:\n- " + strings.Join(rules, "\n- ")))
	require.NoError(t, err)
	return withRules(t, parsed...)
}

func TestARuleThatIsDueBeatsOneThatWaitsOnAnotherItem(t *testing.T) {
	const (
		slow     = "{name: slow, source: waiting, reason: ImagePullBackOff, action: retry, grace: 15m}"
		patient  = "{name: patient, source: waiting, reason: ImagePullBackOff, action: wait}"
		anyWait  = "{name: any, source: waiting, action: fail, grace: 5m}"
		slowCNI  = "{name: slow, source: event, reason: FailedCreatePodSandBox, action: retry, grace: 15m}"
		mount    = "{name: mount, source: event, reason: FailedMount, action: fail}"
		tooEarly = "{name: pending, source: pod, phases: [Pending], action: retry}"
	)
	one, two := waiting("ImagePullBackOff", ""), waiting("ImagePullBackOff", "", container("b", wait("CreateContainerError", "")))
	for _, c := range []struct {
		rules [2]string
		pod   *corev1.Pod
		want  string
	}{
		{[2]string{slow, anyWait}, two, "any"},
		{[2]string{patient, anyWait}, two, "any"},
		{[2]string{slowCNI, mount}, one, "mount"},
		{[2]string{slow, mount}, one, "mount"},
		{[2]string{slow, anyWait}, one, "slow"},
		{[2]string{patient, tooEarly}, one, "patient"},
	} {
		list := events(event("FailedCreatePodSandBox", "", sec), event("FailedMount", "", sec))
		assert.Equal(t, c.want, fromFile(t, c.rules[:]...).Classify(c.pod, list, t0.Add(6*minute)).Rule, c.rules)
	}
	assert.Equal(t, t0.Add(5*minute), fromFile(t, slow, anyWait).Classify(two, nil, t0).Deadline)
}

func TestARuleWithNoActionOnlyLabels(t *testing.T) {
	labelling := fromFile(t, "{name: all, source: issue, reason: Disrupted, kind: Spot}", "{name: ecc, source: exit, kind: GPUFault}")
	for _, pods := range [][]member{
		members(exited(1, minute), running()), members(exited(1, 0), preempted(0)), members(exited(0, 0)),
		{{Pod: exited(1, 0), Follower: true}, {Pod: running()}},
	} {
		want, got := judge(minute, pods...), labelling.Judge(pods, t0.Add(minute))
		assert.Equal(t, want.Finished, got.Finished)
		unlabelled := outcome{got.Issue.UnlabelledKind(), got.Issue.Action, got.Issue.Blame}
		assert.Equal(t, outcomeOf(want.Issue), unlabelled)
		assert.Equal(t, map[issues.Kind]issues.Kind{issues.KindFailed: "GPUFault", issues.KindDisrupted: "Spot"}[want.Issue.Kind], got.Issue.Kind)
	}
	_, err := issues.New(issues.Options{Rules: []rule{{Name: "r", Source: issues.SourceExit, Kind: "Label", Blame: issues.BlameUser}}})
	require.ErrorContains(t, err, "need an action")
}

func TestARuleKeepsWorkThatStartedFromBeingRetried(t *testing.T) {
	atMostOnce := fromFile(t, "{name: once, source: issue, started: true, action: fail}")
	for name, c := range map[string]struct {
		member
		want issues.Action
	}{
		"running":             {member{Pod: running()}, issues.ActionNone},
		"preempted":           {member{Pod: preempted(0)}, issues.ActionFail},
		"preempted in init":   {member{Pod: waiting("PodInitializing", "", initContainer("init", run(0)), deleted(0, 30))}, issues.ActionFail},
		"vanished unseen":     {member{Gone: true}, issues.ActionFail},
		"vanished once bound": {member{Pod: bound(), Gone: true}, issues.ActionFail},
		"unschedulable":       {member{Pod: pending(unschedulable(0))}, issues.ActionRetry},
		"rejected":            {member{Pod: bound(podReason("OutOfcpu", ""))}, issues.ActionRetry},
		"failed to launch":    {member{Pod: exited(128, 0, container("main", exit(128, "StartError", "oops", 0)))}, issues.ActionRetry},
	} {
		got := atMostOnce.Judge([]member{c.member}, t0.Add(time.Hour)).Issue
		assert.Equal(t, outcomeOf(judge(time.Hour, c.member).Issue).with(c.want), outcomeOf(got), name)
	}
}

func TestARuleBoundsAllInitContainersTogether(t *testing.T) {
	bounded := fromFile(t, "{name: init, source: init, action: fail, grace: 10m}")
	first := exit(0, "", "", 8*minute)
	first.Terminated.StartedAt = at(minute)
	pod := waiting("PodInitializing", "", initContainer("a", first), initContainer("b", run(8*minute)))
	assert.Equal(t, t0.Add(11*minute), bounded.Classify(pod, nil, t0.Add(9*minute)).Deadline)
	assert.Equal(t, issues.ActionFail, bounded.Classify(pod, nil, t0.Add(11*minute)).Action)
	for _, pod := range []*corev1.Pod{running(initContainer("a", first)), waiting("PodInitializing", "", initContainer("a", wait("PodInitializing", "")))} {
		assert.Empty(t, bounded.Classify(pod, nil, t0.Add(11*minute)).Rule)
	}
}

func TestARuleSeesTheExitOfASidecarThatRunsAgain(t *testing.T) {
	pod := running(sidecar(run(minute), true, 1))
	pod.Status.InitContainerStatuses[0].LastTerminationState = exit(42, "Error", "", 0)
	assert.Equal(t, "named", fromFile(t, "{name: named, source: exit, container: sidecar, action: fail}").Classify(pod, nil, t0).Rule)
	assert.Equal(t, fine, outcomeOf(fromFile(t, "{name: any, source: exit, action: fail}").Classify(pod, nil, t0)))
}

func TestAWaitRuleSparesAPodUntilAllItsContainersHaveExited(t *testing.T) {
	patient, crash := fromFile(t, "{name: finish, source: exit, action: wait}"), container("b", exit(1, "Error", "", 0))
	assert.Equal(t, issues.ActionWait, patient.Classify(running(crash), nil, t0.Add(time.Hour)).Action)
	assert.Equal(t, user(issues.KindFailed), outcomeOf(patient.Classify(exited(0, 0, crash, phase(corev1.PodFailed)), nil, t0.Add(time.Hour))))
}

func TestNoTimersKeepsTheDiagnosisAndNeverActsOnTimeAlone(t *testing.T) {
	patient, err := issues.New(issues.Options{NoTimers: true})
	require.NoError(t, err)
	for name, tc := range timedShapes() {
		want := tc.then
		if want.Kind != issues.KindFailed && want.Kind != issues.KindDeadlineExceeded { // these have ended
			want = want.with(issues.ActionWait)
		}
		got := patient.Classify(tc.pod, tc.events, t0.Add(100*time.Hour))
		assert.Equal(t, want, outcomeOf(got), name)
		assert.Zero(t, got.Deadline, name)
	}
}

func TestATrimmedPodGetsTheSameVerdict(t *testing.T) {
	var all []member
	for _, tc := range timedShapes() {
		all = append(all, member{Pod: tc.pod, Events: tc.events})
	}
	for _, tc := range untimedShapes() {
		all = append(all, member{Pod: tc.pod})
	}
	for _, s := range structuralShapes() {
		all = append(all, s.member)
	}
	for _, m := range all {
		trimmed, err := podcache.Trim(m.Pod)
		require.NoError(t, err)
		for _, d := range []time.Duration{minute, time.Hour} {
			assert.Equal(t, issues.Classify(m.Pod, m.Events, t0.Add(d)), issues.Classify(trimmed.(*corev1.Pod), m.Events, t0.Add(d)))
		}
	}
}
