package issues_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/issues"
)

// observed is a deleted pod whose kubelet last wrote the status at that generation.
func observed(generation int64) change {
	return func(p *corev1.Pod) { p.Generation, p.Status.ObservedGeneration = 2, generation }
}

func TestFinishedOrInterrupted(t *testing.T) {
	removed, disrupted, failed := unknown(issues.KindDeletedByOthers), infra(issues.KindDisrupted), user(issues.KindFailed)
	mark := marked("PreemptionByScheduler", 0)
	slowSidecar := all(sidecar(exit(0, "Completed", "", 5*minute), false, 0), func(p *corev1.Pod) { p.Spec.TerminationGracePeriodSeconds = ptr.To[int64](600) })
	exitShown := container("main", exit(0, "Completed", "", 0))
	for name, tc := range map[string]untimed{
		"exit 0, then the last delete":      {exited(0, 0, deleted(9*sec, 0)), removed},
		"exit 0 a minute before":            {exited(0, 0, deleted(minute, 0)), removed},
		"exit 0 over a minute before":       {exited(0, 0, deleted(minute+sec, 0)), fine},
		"exit 0 just before a grace period": {exited(0, -sec, deleted(0, 30)), removed},
		"kubelet never saw the deletion":    {exited(0, 0, deleted(0, 0), observed(1)), fine},
		"the same, with its clock ahead":    {exited(0, time.Hour, deleted(0, 0), observed(1), mark), fine},
		"kubelet saw the deletion":          {exited(0, 0, deleted(9*sec, 0), observed(2)), removed},
		"kubelet restarted much later":      {exited(0, 0, deleted(time.Hour, 0), observed(2)), fine},
		"exit 0 beside a slow sidecar":      {exited(0, 0, slowSidecar, deleted(5*minute, 0)), removed},
		"SIGTERM beside a slow sidecar":     {exited(143, 0, slowSidecar, deleted(5*minute, 0)), removed},
		"exit 1, kubelet saw the deletion":  {exited(1, 0, deleted(sec, 0), observed(2)), removed},
		"exit 1, kubelet never saw it":      {exited(1, 0, deleted(sec, 0), observed(1)), failed},
		"mark a second after exit 0":        {exited(0, -sec, mark, deleted(0, 30)), disrupted},

		"seen finished, then deleted":            {seen(exited(0, 0), exited(0, 0, deleted(0, 0), observed(2))), fine},
		"seen killed, then deleted":              {seen(exited(137, 0), exited(137, 0, deleted(0, 0))), failed},
		"deleted between the exit and the phase": {seen(running(exitShown), running(exitShown, deleted(0, 30)), exited(0, 0, deleted(sec, 0))), fine},
		"seen finished, clock ahead, evicted":    {seen(exited(0, minute), exited(0, minute, mark, deleted(0, 0))), fine},
		"seen deleted, clock far behind":         {seen(running(deleted(0, 30)), exited(0, -time.Hour, deleted(sec, 0))), removed},
		"seen deleted, exit 1, clock behind":     {seen(running(deleted(0, 30)), exited(1, -sec, deleted(sec, 0))), removed},
		"seen preempted, clock far behind":       {seen(running(mark, deleted(0, 30)), exited(0, -time.Hour, mark, deleted(sec, 0))), disrupted},
		"seen preempted, slow to stop":           {seen(running(mark, deleted(0, 3600)), exited(0, 50*minute, mark, deleted(50*minute, 0))), disrupted},
		"start seen, last delete held up":        {seen(exited(0, sec, deleted(0, 30)), exited(0, sec, deleted(time.Hour, 0))), removed},
		"seen evicted, then deleted": {seen(exited(0, 0, marked("TerminationByKubelet", 0)),
			exited(0, 0, marked("TerminationByKubelet", 0), deleted(time.Hour, 0))), disrupted},
		"seen collected with its node": {seen(running(phase(corev1.PodFailed), marked("DeletionByPodGC", 0)),
			running(phase(corev1.PodFailed), marked("DeletionByPodGC", 0), deleted(0, 0))), disrupted},
	} {
		t.Run(name, func(t *testing.T) {
			for _, gone := range []bool{false, true} {
				v := judge(2*time.Hour, member{Pod: tc.pod, Gone: gone})
				assert.Equal(t, tc.want, outcomeOf(v.Issue))
				assert.Equal(t, tc.want == fine, v.Succeeded)
			}
		})
	}
}

func TestAProxyThatRanUntilTheDeletionDoesNotUndoOldWork(t *testing.T) {
	pod := exited(0, 0, container("proxy", exit(0, "Completed", "", time.Hour)), deleted(time.Hour, 0))
	assert.True(t, judge(time.Hour, member{Pod: pod, Containers: []string{"main"}}).Succeeded)
}
