package issues_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/issues"
)

type member = issues.Member

func members(pods ...*corev1.Pod) []member {
	list := make([]member, len(pods))
	for i, pod := range pods {
		list[i] = member{Name: fmt.Sprint("m", i), Pod: pod}
	}
	return list
}

func judge(d time.Duration, list ...member) issues.Verdict {
	var c *issues.Classifier
	return c.Judge(list, t0.Add(d))
}

func preempted(d time.Duration) *corev1.Pod {
	return running(marked("PreemptionByScheduler", d), deleted(d, 30))
}

func TestRootCause(t *testing.T) {
	badImage, noRoom := waiting("InvalidImageName", ""), pending(unschedulable(0))
	gated := pending(cond(corev1.PodScheduled, "False", "SchedulingGated", "", 0))
	for name, tc := range map[string]struct {
		members []member
		want    outcome
		cause   int
	}{
		"no members":                        {nil, fine, -1},
		"all running":                       {members(running(), running()), fine, -1},
		"starting is no cause":              {members(running(), bound(), nil), starting, -1},
		"a gate says more than starting":    {members(bound(), gated), outcome{Kind: issues.KindGated, Action: issues.ActionWait}, 1},
		"no room says more than a gate":     {members(gated, noRoom), infra(issues.KindUnschedulable).with(issues.ActionWait), 1},
		"a missing image says more still":   {members(noRoom, waiting("ErrImagePull", notFound)), user(issues.KindBadImage).with(issues.ActionWait), 1},
		"preemption outranks earlier exits": {members(exited(1, 0), preempted(minute), exited(1, 0)), infra(issues.KindDisrupted), 1},
		"preemption outranks a deletion":    {members(running(deleted(0, 30)), preempted(sec)), infra(issues.KindDisrupted), 1},
		"a vanished pod outranks exits":     {[]member{{Pod: exited(1, 0)}, {Name: "v", Gone: true}}, unknown(issues.KindVanished), 1},
		"a lost node alone waits":           {members(running(), running(nodeSilent(0))), infra(issues.KindNodeLost).with(issues.ActionWait), 1},
		"a lost node and a failed peer":     {members(exited(1, 0), running(nodeSilent(50*sec))), infra(issues.KindNodeLost), 1},
		"a bad image does not settle":       {members(exited(1, minute), badImage), user(issues.KindBadImage), 1},
		"a bad image outranks a retry":      {members(pending(unschedulable(-time.Hour)), badImage), user(issues.KindBadImage), 1},
		"a stuck pod outranks its echo":     {members(exited(1, 0), pending(unschedulable(-time.Hour))), infra(issues.KindUnschedulable), 1},
		"out of memory outranks its echo":   {members(exited(1, 0), exited(137, 0, container("main", exit(137, "OOMKilled", "", minute)))), user(issues.KindOutOfMemory), 1},
		"the first exit is the cause":       {members(exited(1, 2*sec), exited(2, sec), exited(1, 3*sec)), user(issues.KindFailed), 1},
		"a tie goes to the lesser name":     {[]member{{Name: "b", Pod: exited(1, 0)}, {Name: "a", Pod: exited(1, 0)}}, user(issues.KindFailed), 1},
		"a lone member does not settle":     {members(exited(1, minute)), user(issues.KindFailed), 0},
		"an undated exit does not settle":   {members(running(), exited(1, minute), pending(phase(corev1.PodFailed))), user(issues.KindFailed), 2},
		"a stuck follower counts":           {[]member{{Pod: running()}, {Pod: badImage, Follower: true}}, user(issues.KindBadImage), 1},
		"a preempted follower counts":       {[]member{{Pod: running()}, {Pod: preempted(0), Follower: true}}, infra(issues.KindDisrupted), 1},
		"a vanished follower counts":        {[]member{{Pod: running()}, {Gone: true, Follower: true}}, unknown(issues.KindVanished), 1},
		"a recorded finish stands":          {[]member{{Pod: running()}, {Pod: exited(1, 0), Finished: true}, {Gone: true, Finished: true}}, fine, -1},
	} {
		t.Run(name, func(t *testing.T) {
			v := judge(minute, tc.members...)
			assert.Equal(t, tc.want, outcomeOf(v.Issue))
			require.Equal(t, tc.cause, v.Cause)
			assert.False(t, v.Succeeded)
			assert.Empty(t, v.Finished)
			if tc.cause >= 0 {
				assert.Equal(t, tc.want, outcomeOf(v.Issues[v.Cause]))
			}
		})
	}
}

func TestPlainExitSettles(t *testing.T) {
	for name, tc := range map[string]struct {
		members []member
		until   time.Duration
	}{
		"a peer is running":            {members(exited(1, 0), exited(1, 30*sec), running()), minute},
		"a peer is not seen yet":       {members(exited(1, 0), nil), minute},
		"a peer cannot be scheduled":   {members(exited(1, 0), pending(unschedulable(0))), minute},
		"all have ended":               {members(exited(1, 0), exited(1, 20*sec)), 25 * sec},
		"the last ended well":          {members(exited(1, 0), exited(0, 20*sec)), 25 * sec},
		"the last ended near the end":  {members(exited(1, 0), exited(1, 58*sec)), minute},
		"the others finished long ago": {[]member{{Pod: exited(1, 0)}, {Finished: true}}, 5 * sec},
	} {
		t.Run(name, func(t *testing.T) {
			before := judge(tc.until-1, tc.members...)
			assert.Equal(t, user(issues.KindFailed).with(issues.ActionWait), outcomeOf(before.Issue))
			assert.Equal(t, t0.Add(tc.until), before.Issue.Deadline)
			assert.Equal(t, before.Issue, before.Issues[0])
			after := judge(tc.until, tc.members...)
			assert.Equal(t, user(issues.KindFailed), outcomeOf(after.Issue))
			assert.Zero(t, after.Cause)
		})
	}
}

func TestVerdictHasTheEarliestDeadline(t *testing.T) {
	v := judge(0, members(pending(unschedulable(0)), bound(), running(activeDeadline(200)))...)
	assert.Equal(t, issues.KindUnschedulable, v.Issue.Kind)
	assert.Equal(t, t0.Add(200*sec), v.Issue.Deadline)
	assert.Equal(t, t0.Add(200*sec), judge(0, members(running(activeDeadline(200)))...).Issue.Deadline)
}

func TestDriverDecides(t *testing.T) {
	followers := []member{{Pod: exited(1, 0), Follower: true}, {Pod: exited(0, 0), Follower: true}, {Pod: exited(137, 0), Gone: true, Follower: true}}
	v := judge(time.Hour, append(followers, member{Pod: running()})...)
	assert.Equal(t, fine, outcomeOf(v.Issue))
	assert.False(t, v.Succeeded)
	assert.Equal(t, []int{0, 1, 2}, v.Finished)

	v = judge(time.Hour, member{Pod: preempted(0), Follower: true}, member{Pod: exited(0, 0)}, member{Finished: true})
	assert.True(t, v.Succeeded, "success outranks every issue")
	assert.Equal(t, fine, outcomeOf(v.Issue))
	assert.Equal(t, -1, v.Cause)
	assert.Equal(t, []int{1}, v.Finished)

	assert.True(t, judge(0, followers...).Succeeded)
	assert.False(t, judge(0, append(followers, member{Pod: running(), Follower: true})...).Succeeded)
}

func TestDecidingContainers(t *testing.T) {
	done, proxy := container("main", exit(0, "Completed", "", 0)), container("proxy", run(0))
	for name, tc := range map[string]struct {
		pod        *corev1.Pod
		containers []string
		succeeded  bool
		want       outcome
	}{
		"a proxy holds the pod by default": {running(done, proxy), nil, false, fine},
		"main decides":                     {running(done, proxy), []string{"main"}, true, fine},
		"named twice":                      {running(done, proxy), []string{"main", "main"}, true, fine},
		"both decide":                      {running(done, proxy), []string{"main", "proxy"}, false, fine},
		"a status is still to come":        {running(done, func(p *corev1.Pod) { p.Spec.Containers = append(p.Spec.Containers, corev1.Container{Name: "b"}) }), nil, false, fine},
		"it will be restarted":             {running(done, policy("Always")), nil, false, fine},
		"a native sidecar is stopping":     {running(done, sidecar(run(0), true, 0)), nil, false, fine},
		"the proxy failed":                 {exited(0, 0, container("proxy", exit(1, "", "", 0)), phase(corev1.PodFailed)), []string{"main"}, true, fine},
		"the proxy failed first":           {running(container("proxy", exit(1, "", "", 0))), []string{"main"}, false, fine},
		"the proxy cannot start":           {running(container("proxy", wait("InvalidImageName", ""))), []string{"main"}, false, user(issues.KindBadImage)},
		"main failed":                      {running(container("main", exit(1, "", "", 0)), proxy), []string{"main"}, false, user(issues.KindFailed)},
		"deleted after main finished":      {seen(running(done, proxy), running(done, proxy, deleted(sec, 30))), []string{"main"}, true, fine},
		"no such container":                {exited(0, 0), []string{"main", "mian"}, false, user(issues.KindFailedStarting)},
		"bare Succeeded":                   {pending(phase(corev1.PodSucceeded)), []string{"main"}, true, fine},
	} {
		t.Run(name, func(t *testing.T) {
			v := judge(minute, member{Pod: tc.pod, Containers: tc.containers})
			assert.Equal(t, tc.succeeded, v.Succeeded)
			assert.Equal(t, tc.want, outcomeOf(v.Issue))
		})
	}
	t.Run("a follower need not have them", func(t *testing.T) {
		assert.Equal(t, fine, outcomeOf(judge(0, member{Pod: running(), Follower: true, Containers: []string{"driver"}}).Issue))
	})
}

func TestGonePodIsJudgedByItsLastState(t *testing.T) {
	for name, tc := range map[string]untimed{
		"never seen":          {nil, unknown(issues.KindVanished)},
		"running":             {running(), unknown(issues.KindVanished)},
		"stuck":               {waiting("InvalidImageName", ""), unknown(issues.KindVanished)},
		"terminating":         {running(deleted(0, 30)), unknown(issues.KindDeletedByOthers)},
		"exit 0 on SIGTERM":   {exited(0, sec, deleted(0, 30)), unknown(issues.KindDeletedByOthers)},
		"marked":              {running(marked("PreemptionByScheduler", 0)), infra(issues.KindDisrupted)},
		"evicted":             {running(podReason("Evicted", "")), infra(issues.KindDisrupted)},
		"failed":              {exited(1, 0, deleted(minute, 0)), user(issues.KindFailed)},
		"succeeded":           {seen(exited(0, 0), exited(0, 0, deleted(0, 0))), fine},
		"succeeded on a fake": {pending(phase(corev1.PodSucceeded)), fine},
	} {
		t.Run(name, func(t *testing.T) {
			v := judge(time.Hour, member{Name: "m", Pod: tc.pod, Gone: true})
			assert.Equal(t, tc.want, outcomeOf(v.Issue))
			assert.Equal(t, tc.want == fine, v.Succeeded)
			assert.Equal(t, tc.want == fine, len(v.Finished) == 1)
		})
	}
}

func TestVerdictDoesNotDependOnOrder(t *testing.T) {
	var pool []member
	for name, tc := range timedShapes() {
		pool = append(pool, member{Name: name, Pod: tc.pod, Events: tc.events})
	}
	for name, tc := range untimedShapes() {
		pool = append(pool, member{Name: name, Pod: tc.pod})
	}
	slices.SortFunc(pool, func(a, b member) int { return strings.Compare(a.Name, b.Name) })

	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		var list []member
		for _, i := range random.Perm(len(pool))[:2+random.IntN(4)] {
			m := pool[i]
			m.Follower, m.Gone, m.Events = random.IntN(4) == 0, random.IntN(20) == 0, slices.Clone(m.Events)
			list = append(list, m)
		}
		now := time.Duration(random.IntN(1000)) * sec
		want := judge(now, list...)
		random.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
		for _, m := range list {
			slices.Reverse(m.Events)
		}
		got := judge(now, list...)
		require.Equal(t, want.Issue, got.Issue)
		require.Equal(t, want.Succeeded, got.Succeeded)
	}
}

// untroubled returns n members that are starting, running or finished.
func untroubled(n int) []member {
	pods := []*corev1.Pod{
		nil, pending(createdAtT0), bound(), waiting("ContainerCreating", ""), waiting("PodInitializing", "", initContainer("init", run(0))),
		running(), running(sidecar(run(0), true, 0), activeDeadline(600)), exited(0, 0), exited(0, 0, deleted(time.Hour, 0)),
	}
	list := make([]member, n)
	for i := range list {
		list[i] = member{Name: fmt.Sprint("m", i), Pod: pods[i%len(pods)]}
	}
	return list
}

func TestUntroubledMembersCostNoAllocation(t *testing.T) {
	list := untroubled(900)
	require.Equal(t, starting, outcomeOf(judge(0, list...).Issue))
	assert.LessOrEqual(t, testing.AllocsPerRun(5, func() { judge(0, list...) }), 3.0, "one each for Issues, Finished and the root cause")
}

func BenchmarkJudge(b *testing.B) {
	for _, n := range []int{1000, 100_000} {
		list := untroubled(n)
		b.Run(fmt.Sprint("untroubled/", n), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				judge(0, list...)
			}
		})
	}
	list := members(slices.Repeat([]*corev1.Pod{pending(unschedulable(0))}, 100_000)...)
	b.Run("unschedulable/100000", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			judge(0, list...)
		}
	})
}

func TestAnIndependentMembersFailureIsItsOwn(t *testing.T) {
	for name, peer := range map[string]*corev1.Pod{
		"running":             running(),
		"unschedulable":       pending(unschedulable(-time.Hour)),
		"preempted":           preempted(0),
		"on a silent node":    running(nodeSilent(0)),
		"with a slow network": waiting("ErrImagePull", "i/o timeout"),
	} {
		shards := members(peer, exited(1, minute, startedAt(0)))
		tally := new(issues.Classifier).NewTally(len(shards))
		for i := range shards {
			shards[i].Independent = true
			tally.Set(i, shards[i], t0.Add(minute))
		}
		verdict := judge(minute, shards...)
		assert.Equal(t, 1, verdict.Cause, name)
		assert.Equal(t, user(issues.KindFailed), outcomeOf(verdict.Issue), name)
		assert.Equal(t, issues.Classify(peer, nil, t0.Add(minute)).Action, verdict.Issues[0].Action, name)
		assert.Equal(t, outcomeOf(verdict.Issue), outcomeOf(tally.Verdict(t0.Add(minute)).Issue), name)
	}
}
