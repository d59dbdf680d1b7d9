package replay

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/test/recorded"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/podcache"
)

func TestTheVerdictOnARealHistoryDoesNotDependOnWhichStatesWereSeen(t *testing.T) {
	forEachHistory(t, func(t *testing.T, history recorded.History, want expectation) {
		history.Steps = firstAttempt(history)
		for _, hidden := range hidings(history.Steps, 100) {
			j := newJudge(t, history)
			got := j.play(hidden)
			require.Contains(t, want.causes(j.wentUnseen), got, "%s", story{history.Steps, hidden})
		}
	})
}

// causes returns the causes that are right. A pod that is removed while nobody watches takes its cause with it.
func (e expectation) causes(wentUnseen bool) []cause {
	if wentUnseen && e.cause.action == issues.ActionRetry {
		return []cause{e.cause, deleted, vanished}
	}
	return []cause{e.cause}
}

// firstAttempt returns the steps before the Steward's answer to the first attempt. An abort's deletions are no answer.
func firstAttempt(history recorded.History) []recorded.Step {
	aborted := slices.ContainsFunc(history.Steps, func(step recorded.Step) bool { return step.Abort })
	first, _ := grouping.Scheme{}.Read(history.Pods()[0].Last())
	for i, step := range history.Steps {
		if step.Pod == nil {
			continue
		}
		if submission, _ := (grouping.Scheme{}).Read(step.Pod); submission != first || step.BySteward && !aborted {
			return history.Steps[:i]
		}
	}
	return history.Steps
}

// judge is a controller on the parts alone: a podcache, and Judge after each change.
type judge struct {
	t          *testing.T
	history    recorded.History
	pods       []*recorded.Pod
	classifier *issues.Classifier
	informer   informer
	cache      *podcache.Cache
	members    []issues.Member
	wentUnseen bool
}

func newJudge(t *testing.T, history recorded.History) *judge {
	j := &judge{
		t: t, history: history, pods: history.Pods(), classifier: classifier(t, history.Settings),
		members: make([]issues.Member, history.Settings.Members),
	}
	var err error
	j.cache, err = podcache.New(&server{}, podcache.Options{OnRemove: func(last podcache.Entry) {
		member := j.member(last.Pod)
		member.Pod, member.Gone = last.Pod, true
	}})
	require.NoError(t, err)
	require.NoError(t, j.cache.Attach(&j.informer))
	return j
}

func (j *judge) member(pod *corev1.Pod) *issues.Member {
	index, err := strconv.Atoi(grouping.Scheme{}.Member(pod))
	require.NoError(j.t, err)
	return &j.members[index]
}

// play returns the cause in the first verdict that decides anything.
func (j *judge) play(hidden hidden) cause {
	present := map[string]*corev1.Pod{}
	var now time.Time
	for i, step := range j.history.Steps {
		now = step.At
		if step.Pod != nil {
			put(present, step.Pod, step.Gone)
			j.informer.behind = j.informer.behind || slices.Contains(hidden, i)
			if step.Gone && j.informer.behind {
				j.wentUnseen = true
				if j.informer.shown[step.Pod.Name] == nil {
					*j.member(step.Pod) = issues.Member{Name: step.Pod.Name, Gone: true} // as a live read would tell
				}
			}
			if !j.informer.behind {
				j.informer.watched(step.Pod, step.Gone)
			} else if !slices.Contains(hidden, i) {
				j.informer.catchUp(present)
			}
		}
		if j.informer.behind {
			continue
		}
		if verdict := j.verdict(now); decides(verdict) {
			return causeOf(verdict)
		}
	}
	j.informer.catchUp(present)
	verdict := j.verdict(now)
	for !decides(verdict) && verdict.Issue.Deadline.After(now) {
		now = verdict.Issue.Deadline
		verdict = j.verdict(now)
	}
	require.True(j.t, decides(verdict), "no verdict: %+v %s", verdict, story{j.history.Steps, hidden})
	return causeOf(verdict)
}

func (j *judge) verdict(now time.Time) issues.Verdict {
	submission, _ := grouping.Scheme{}.Read(j.pods[0].Last())
	for _, entry := range j.cache.Job(submission.Job) {
		j.member(entry.Pod).Pod = entry.Pod
	}
	for _, pod := range j.pods {
		j.member(pod.Last()).Events = pod.EventsAt(now)
	}
	verdict := j.classifier.Judge(j.members, now)
	for _, index := range verdict.Finished {
		j.members[index].Finished = true
	}
	return verdict
}

func decides(verdict issues.Verdict) bool {
	return verdict.Succeeded || verdict.Issue.Action == issues.ActionRetry || verdict.Issue.Action == issues.ActionFail
}

func causeOf(verdict issues.Verdict) cause {
	if verdict.Succeeded {
		return cause{}
	}
	return cause{verdict.Issue.Kind, verdict.Issue.Action, verdict.Issue.Blame}
}
