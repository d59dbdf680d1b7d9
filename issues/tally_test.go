package issues_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/issues"
)

// memberFates make a member whose trouble, if any, began at t0+d.
var memberFates = []func(d time.Duration) issues.Member{
	func(d time.Duration) issues.Member { return issues.Member{Pod: exited(0, d)} },
	func(d time.Duration) issues.Member { return issues.Member{Pod: exited(1, d)} },
	func(time.Duration) issues.Member { return issues.Member{Finished: true} },
	func(time.Duration) issues.Member { return issues.Member{} },
	func(time.Duration) issues.Member { return issues.Member{Pod: running()} },
	func(time.Duration) issues.Member { return issues.Member{Pod: running(activeDeadline(200))} },
	func(time.Duration) issues.Member { return issues.Member{Pod: waiting("ContainerCreating", "")} },
	func(time.Duration) issues.Member { return issues.Member{Pod: waiting("ErrImagePull", "not found")} },
	func(d time.Duration) issues.Member { return issues.Member{Pod: pending(unschedulable(d - 10*minute))} },
	func(d time.Duration) issues.Member { return issues.Member{Pod: running(nodeSilent(d))} },
	func(d time.Duration) issues.Member { return issues.Member{Pod: running(deleted(d, 30))} },
	func(d time.Duration) issues.Member {
		return issues.Member{Pod: exited(137, d, marked(corev1.PodReasonTerminationByKubelet, d))}
	},
	func(time.Duration) issues.Member { return issues.Member{Gone: true} },
	func(d time.Duration) issues.Member { return issues.Member{Pod: running(scheduledAt(d))} },
	func(d time.Duration) issues.Member {
		return issues.Member{Pod: running(container("main", exit(int32(d/sec%2), "", "", d)))}
	},
}

func TestTallyAgreesWithJudge(t *testing.T) {
	var classifier *issues.Classifier
	outcomes := map[string]bool{}
	for seed := range uint64(300) {
		dice := rand.New(rand.NewPCG(seed, 0))
		members := make([]issues.Member, []int{1, 2, 3, 17, 50, 100}[dice.IntN(6)])
		tally, now := classifier.NewTally(len(members)), t0
		deadlines := make([]time.Time, len(members))
		set := func(i int) {
			own, finished := tally.Set(i, members[i], now)
			deadlines[i] = own.Deadline
			require.Equal(t, members[i].Finished || classifier.Judge(members[i:i+1], now).Finished != nil, finished)
		}
		// A few fates for each seed, or the weightiest would always be there.
		fates := dice.Perm(len(memberFates))[:1+dice.IntN(4)]
		for range 20 {
			now = now.Add(time.Duration(dice.IntN(40)) * sec)
			for range 1 + dice.IntN(len(members)) {
				i := dice.IntN(len(members))
				members[i] = memberFates[fates[dice.IntN(len(fates))]](now.Sub(t0) - time.Duration(dice.IntN(3))*sec)
				members[i].Name, members[i].Follower = fmt.Sprint("p", dice.IntN(50)), dice.IntN(5) == 0
				set(i)
			}
			for i, deadline := range deadlines {
				if !deadline.IsZero() && !now.Before(deadline) {
					set(i)
				}
			}

			want, got := classifier.Judge(members, now), tally.Verdict(now)
			for i := range members {
				require.Equal(t, want.Issues[i], tally.Issue(i, now), "seed %d, member %d", seed, i)
			}
			if wake := want.Issue.Deadline; !wake.IsZero() {
				require.True(t, slices.ContainsFunc(append(deadlines, got.Issue.Deadline), wake.Equal), "seed %d: nothing wakes the caller", seed)
			}
			want.Issues, want.Finished, want.Issue.Deadline = nil, nil, got.Issue.Deadline
			require.Equal(t, want, got, "seed %d", seed)
			outcomes[fmt.Sprint(got.Succeeded, got.Issue.Kind, got.Issue.Action)] = true
		}
	}
	assert.GreaterOrEqual(t, len(outcomes), 12, "the seeds cover few verdicts: %v", outcomes)
}

func TestTallyIgnoresAnIndexThatItDoesNotHave(t *testing.T) {
	for _, tally := range []*issues.Tally{new(issues.Classifier).NewTally(-1), {}} {
		for _, index := range []int{-1, 0} {
			own, _ := tally.Set(index, issues.Member{Pod: exited(1, 0)}, t0)
			assert.Equal(t, issues.KindFailed, own.Kind)
			assert.Equal(t, issues.Issue{Action: issues.ActionNone}, tally.Issue(index, t0))
		}
		assert.Equal(t, issues.Verdict{Issue: issues.Issue{Action: issues.ActionNone}, Cause: -1}, tally.Verdict(t0))
	}
}

// BenchmarkTally measures one pod event among members that all have an issue.
func BenchmarkTally(b *testing.B) {
	pods := []*corev1.Pod{pending(unschedulable(0)), exited(1, 0)}
	for _, size := range []int{1_000, 100_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			tally := new(issues.Classifier).NewTally(size)
			for i := range size {
				tally.Set(i, issues.Member{Pod: pods[0]}, t0)
			}
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				tally.Set(i%size, issues.Member{Pod: pods[(1+i/size)%2]}, t0)
				tally.Verdict(t0)
			}
		})
	}
}

func TestAPartIsJudgedAsItsMembersAloneWouldBe(t *testing.T) {
	var classifier *issues.Classifier
	for seed := range uint64(300) {
		dice, now := rand.New(rand.NewPCG(seed, 1)), t0.Add(time.Minute)
		members := make([]issues.Member, 1+dice.IntN(200))
		tally := classifier.NewTally(len(members))
		for i := range members {
			if members[i] = (issues.Member{Pod: running()}); dice.IntN(30) == 0 {
				members[i] = memberFates[dice.IntN(len(memberFates))](time.Duration(dice.IntN(60)) * sec)
			}
			members[i].Name = fmt.Sprint("p", i)
			tally.Set(i, members[i], now)
		}
		cuts := []int{dice.IntN(len(members) + 1), dice.IntN(len(members) + 1), dice.IntN(len(members) + 1), dice.IntN(len(members) + 1)}
		slices.Sort(cuts)
		alone := slices.Concat(members[cuts[0]:cuts[1]], members[cuts[2]:cuts[3]])
		want, got := classifier.Judge(alone, now), tally.Part([2]int(cuts[:2]), [2]int(cuts[2:])).Verdict(now)
		want.Issue.Deadline, got.Issue.Deadline = time.Time{}, time.Time{} // Judge's covers every member
		require.Equal(t, want.Issue, got.Issue, "seed %d", seed)
		if want.Cause >= 0 {
			require.Equal(t, alone[want.Cause].Name, members[got.Cause].Name, "seed %d", seed)
		}
	}
}
