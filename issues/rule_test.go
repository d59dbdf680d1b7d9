package issues_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/issues"
)

type rule = issues.Rule

func withRules(t testing.TB, rules ...rule) *issues.Classifier {
	t.Helper()
	c, err := issues.New(issues.Options{Rules: rules})
	require.NoError(t, err)
	return c
}

func TestRuleMatching(t *testing.T) {
	exit42 := rule{Source: issues.SourceExit, ExitCodes: []int32{42}}
	not42 := rule{Source: issues.SourceExit, ExitCodes: []int32{42}, Invert: true}
	sandbox := rule{Source: issues.SourceEvent, Reason: "FailedCreatePodSandBox", Message: "no IP"}
	noIP, creating := event("FailedCreatePodSandBox", "cni: no IP left", sec), waiting("ContainerCreating", "")
	stillPending := rule{Source: issues.SourcePod, Phases: []corev1.PodPhase{"Pending"}, Grace: minute}
	warning := noIP
	warning.Type = corev1.EventTypeWarning
	ofMain := noIP
	ofMain.InvolvedObject.FieldPath = "spec.containers{main}"
	failed, pullError := rule{Source: issues.SourceEvent, Reason: "Failed"}, event("Failed", "Failed to pull image", sec)
	ofDebugger := pullError
	ofDebugger.InvolvedObject.FieldPath = "spec.ephemeralContainers{debugger}"
	repeated := func(reason string) corev1.Event {
		e := event(reason, "", 0)
		e.LastTimestamp = at(30 * sec)
		return e
	}
	noRoom := rule{Source: issues.SourceCondition, Condition: corev1.PodScheduled, Status: "False", Grace: time.Hour}
	unready := rule{Source: issues.SourceCondition, Condition: corev1.PodReady, Status: "False"}

	for name, tc := range map[string]struct {
		rule    rule
		pod     *corev1.Pod
		events  []corev1.Event
		matches bool
	}{
		"exit code":                 {exit42, exited(42, 0), nil, true},
		"another exit code":         {exit42, exited(1, 0), nil, false},
		"exit before a back-off":    {exit42, waiting("CrashLoopBackOff", "", restarted(1, exit(42, "", "", 0))), nil, true},
		"exit it recovered from":    {exit42, running(restarted(1, exit(42, "", "", 0))), nil, false},
		"exit of a disrupted pod":   {exit42, exited(42, 0, marked("PreemptionByScheduler", 0)), nil, false},
		"exit of a sidecar":         {exit42, running(sidecar(exit(42, "", "", 0), false, 0)), nil, false},
		"exit of a named sidecar":   {rule{Source: issues.SourceExit, Container: "sidecar"}, running(sidecar(exit(42, "", "", 0), false, 0)), nil, true},
		"exit of another container": {rule{Source: issues.SourceExit, Container: "b"}, exited(42, 0), nil, false},
		"out of memory with exit 0": {rule{Source: issues.SourceExit, Reason: "OOMKilled"}, exited(0, 0, container("main", exit(0, "OOMKilled", "", 0))), nil, true},
		"exit that was made up":     {not42, running(policy("OnFailure"), container("main", lost)), nil, false},
		"inverted":                  {not42, exited(1, 0), nil, true},
		"inverted, listed":          {not42, exited(42, 0), nil, false},
		"inverted, exit 0":          {not42, running(container("b", exit(0, "", "", 0))), nil, false},
		"termination message":       {rule{Source: issues.SourceExit, Message: "EC+"}, running(container("b", exit(1, "", "an ECC error", 0))), nil, true},
		"termination message, 0":    {rule{Source: issues.SourceExit, Message: "EC+"}, running(container("b", exit(0, "", "an ECC error", 0))), nil, false},

		"waiting reason":      {rule{Source: issues.SourceWaiting, Reason: "Err|ErrImagePull"}, waiting("ErrImagePull", ""), nil, true},
		"part of a reason":    {rule{Source: issues.SourceWaiting, Reason: "ImagePull"}, waiting("ErrImagePull", ""), nil, false},
		"waiting behind init": {rule{Source: issues.SourceWaiting}, waiting("PodInitializing", "", initContainer("init", run(0))), nil, false},
		"waiting but deleted": {rule{Source: issues.SourceWaiting}, waiting("ErrImagePull", "", deleted(0, 30)), nil, false},

		"event":                        {sandbox, creating, events(noIP), true},
		"event with another message":   {sandbox, creating, events(event(noIP.Reason, "oops", sec)), false},
		"event of a running pod":       {sandbox, running(), events(noIP), false},
		"event before progress":        {sandbox, creating, events(noIP, event("Pulling", "", 2*sec)), false},
		"event before another try":     {failed, waiting("ErrImagePull", ""), events(pullError, repeated("Pulling")), true},
		"event before a restart":       {failed, exited(1, minute), events(pullError, repeated("Started")), false},
		"event of a debugger":          {failed, exited(1, minute), events(ofDebugger), false},
		"event behind a deletion":      {rule{Source: issues.SourceEvent, Reason: "Evicted"}, running(deleted(sec, 30)), events(event("Evicted", "", sec)), true},
		"event's grace, deleted":       {rule{Source: issues.SourceEvent, Message: "IP", Grace: time.Hour}, waiting("ContainerCreating", "", deleted(sec, 30)), events(noIP), false},
		"event of an earlier stage":    {sandbox, exited(1, minute, cond(corev1.PodInitialized, "True", "", "", 2*sec)), events(noIP), false},
		"event of the named container": {rule{Source: issues.SourceEvent, Message: "IP", Container: "main"}, creating, events(ofMain), true},
		"event of no container":        {rule{Source: issues.SourceEvent, Message: "IP", Container: "main"}, creating, events(noIP), false},

		"event's type":                    {rule{Source: issues.SourceEvent, EventType: "Warning"}, creating, events(warning), true},
		"event of another type":           {rule{Source: issues.SourceEvent, EventType: "Normal", Message: "IP"}, creating, events(warning), false},
		"inverted, event of another type": {rule{Source: issues.SourceEvent, EventType: "Normal", Reason: "Pulling", Invert: true}, creating, events(warning), false},
		"event by container pattern":      {rule{Source: issues.SourceEvent, Message: "IP", ContainerPattern: "m|ma.*"}, creating, events(ofMain), true},
		"pattern, event of no container":  {rule{Source: issues.SourceEvent, Message: "IP", ContainerPattern: ".*"}, creating, events(noIP), false},
		"exit by container pattern":       {rule{Source: issues.SourceExit, ContainerPattern: "side.*"}, running(sidecar(exit(42, "", "", 0), false, 0)), nil, true},
		"part of a container's name":      {rule{Source: issues.SourceExit, ContainerPattern: "ai"}, exited(42, 0), nil, false},
		"waiting by container pattern":    {rule{Source: issues.SourceWaiting, ContainerPattern: "main|worker"}, creating, nil, true},
		"in one of the phases":            {rule{Source: issues.SourceWaiting, Phases: []corev1.PodPhase{"Running", "Pending"}}, creating, nil, true},
		"in another phase":                {rule{Source: issues.SourceWaiting, Phases: []corev1.PodPhase{"Running"}}, creating, nil, false},
		"phase alone":                     {stillPending, creating, nil, true},
		"phase alone, gated":              {stillPending, pending(gates("queue")), nil, false},
		"phase alone, deleted":            {stillPending, pending(deleted(sec, 0)), nil, false},

		"pod reason":               {rule{Source: issues.SourcePod, Reason: "Evicted"}, bound(podReason("Evicted", "")), nil, true},
		"inverted, no pod reason":  {rule{Source: issues.SourcePod, Reason: "Evicted", Invert: true}, running(), nil, false},
		"condition":                {rule{Source: issues.SourceCondition, Condition: "Sick"}, running(cond("Sick", "True", "", "", 0)), nil, true},
		"condition, other status":  {rule{Source: issues.SourceCondition, Condition: "Sick"}, running(cond("Sick", "False", "", "", 0)), nil, false},
		"unschedulable, deleted":   {noRoom, pending(unschedulable(0), deleted(sec, 0)), nil, false},
		"unready":                  {unready, running(cond(corev1.PodReady, "False", "", "", 0)), nil, true},
		"unready since it failed":  {unready, exited(1, 0, cond(corev1.PodReady, "False", "PodFailed", "", 0)), nil, false},
		"condition of a disrupted": {rule{Source: issues.SourceCondition, Condition: corev1.DisruptionTarget}, preempted(0), nil, true},
		"condition of a succeeded": {rule{Source: issues.SourceCondition, Condition: "Sick"}, exited(0, 0, cond("Sick", "True", "", "", 0)), nil, false},
	} {
		t.Run(name, func(t *testing.T) {
			tc.rule.Name, tc.rule.Action, tc.rule.Kind = "r", issues.ActionRetry, "Mine"
			got := withRules(t, tc.rule).Classify(tc.pod, tc.events, t0.Add(minute))
			if !tc.matches {
				assert.Equal(t, issues.Classify(tc.pod, tc.events, t0.Add(minute)), got)
				return
			}
			assert.Equal(t, unknown("Mine"), outcomeOf(got))
			assert.Equal(t, "r", got.Rule)
			assert.Contains(t, got.Message, `pod p matches rule "r": `)
		})
	}
}

func TestFirstRuleDecidesAfterItsGrace(t *testing.T) {
	c := withRules(t,
		rule{Name: "patient", Source: issues.SourceWaiting, Reason: "ErrImagePull", Action: issues.ActionFail, Grace: time.Hour},
		rule{Name: "hasty", Source: issues.SourceWaiting, Action: issues.ActionFail})
	pod := waiting("ErrImagePull", notFound)
	before := c.Classify(pod, nil, t0.Add(time.Hour-1))
	assert.Equal(t, user(issues.KindBadImage).with(issues.ActionWait), outcomeOf(before))
	assert.Equal(t, t0.Add(time.Hour), before.Deadline)
	assert.Equal(t, user(issues.KindBadImage), outcomeOf(c.Classify(pod, nil, t0.Add(time.Hour))))
	assert.Equal(t, user("RuleMatched"), outcomeOf(c.Classify(waiting("ContainerCreating", ""), nil, t0)))
}

func TestWaitRuleHoldsOnlyPodsThatCanStillChange(t *testing.T) {
	c := withRules(t, rule{Name: "queue", Source: issues.SourceCondition, Condition: corev1.PodScheduled, Status: "False", Action: issues.ActionWait})
	later := t0.Add(100 * time.Hour)
	held := c.Classify(pending(unschedulable(0)), nil, later)
	assert.Equal(t, issues.ActionWait, held.Action)
	assert.Zero(t, held.Deadline)
	assert.Equal(t, issues.ActionRetry, c.Judge([]member{{Pod: pending(unschedulable(0)), Gone: true}}, later).Issue.Action)
}

func TestRuleGraceDoesNotCountTimeBehindAGate(t *testing.T) {
	c := withRules(t, rule{Name: "r", Source: issues.SourceCondition, Condition: corev1.PodScheduled, Status: "False", Action: issues.ActionFail, Grace: minute})
	gated := pending(cond(corev1.PodScheduled, "False", "SchedulingGated", "", -time.Hour))
	assert.Equal(t, issues.ActionWait, c.Classify(gated, nil, t0).Action)
	impatient := withRules(t, rule{Name: "r", Source: issues.SourceCondition, Condition: corev1.PodScheduled, Status: "False",
		Reason: "SchedulingGated", Action: issues.ActionFail, Grace: time.Hour})
	assert.Equal(t, user(issues.KindGated), outcomeOf(impatient.Classify(gated, nil, t0)))
	lifted := pending(unschedulable(-time.Hour), func(p *corev1.Pod) { p.Generation = 2 })
	assert.Equal(t, t0.Add(minute), c.Classify(lifted, events(event("FailedScheduling", "", 0)), t0).Deadline)
}

func TestRulesInAVerdict(t *testing.T) {
	c := withRules(t,
		rule{Name: "again", Source: issues.SourceExit, ExitCodes: []int32{75}, Action: issues.ActionRetry},
		rule{Name: "fatal", Source: issues.SourceExit, ExitCodes: []int32{2}, Action: issues.ActionFail},
		rule{Name: "later", Source: issues.SourceExit, ExitCodes: []int32{3}, Action: issues.ActionRetry, Grace: 5 * minute})
	for name, tc := range map[string]struct {
		members []member
		want    outcome
		rule    string
	}{
		"a rule outranks plain exits":            {members(exited(1, 0), exited(75, sec)), unknown(issues.KindFailed), "again"},
		"a rule does not settle":                 {members(running(), exited(2, 2*minute)), user(issues.KindFailed), "fatal"},
		"a disruption outranks a rule":           {members(exited(2, 0), preempted(sec)), infra(issues.KindDisrupted), ""},
		"a follower's exit is matched":           {[]member{{Pod: running()}, {Pod: exited(75, 0), Follower: true}}, unknown(issues.KindFailed), "again"},
		"a follower's other exits are not":       {[]member{{Pod: running()}, {Pod: exited(1, 0), Follower: true}}, fine, ""},
		"a follower's exit has its grace":        {[]member{{Pod: running()}, {Pod: exited(3, 0), Follower: true}}, unknown(issues.KindFailed).with(issues.ActionWait), "later"},
		"a matched exit is no timeout on a peer": {members(exited(2, 0), pending(unschedulable(-10*minute))), user(issues.KindFailed), "fatal"},
		"echoes wait for a rule's grace":         {members(exited(1, sec), exited(3, 0)), unknown(issues.KindFailed).with(issues.ActionWait), "later"},
	} {
		t.Run(name, func(t *testing.T) {
			v := c.Judge(tc.members, t0.Add(2*minute))
			assert.Equal(t, tc.want, outcomeOf(v.Issue))
			assert.Equal(t, tc.rule, v.Issue.Rule)
		})
	}
}
