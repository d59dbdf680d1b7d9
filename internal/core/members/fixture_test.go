package members_test

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/lifecycle"
)

var (
	job        = grouping.Job{Namespace: "ns", Project: "team", Name: "train"}
	submission = grouping.Submission{Job: job, ID: "s1"}
	names      = members.NamesOf(submission)
	now        = time.Unix(1_800_000_000, 0)
	judges     = members.Policy{FromSpec: true, Judges: true, Respond: byDefault}
)

func running(size int32) lifecycle.Status {
	return lifecycle.Status{Version: 3, FirstAttempt: 1, Incarnation: "i", Run: 1, Attempt: 1, Submission: "s1", State: lifecycle.Running, Members: size}
}

func tableOf(status lifecycle.Status, policy members.Policy) *members.Table {
	table := members.New(grouping.Scheme{}, job)
	table.Follow(status, policy)
	return table
}

// pod returns a member's running pod at a resource version, with edits.
func pod(member, version int, edits ...func(*corev1.Pod)) *corev1.Pod {
	p := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: names.Pod("", member, 0), ResourceVersion: strconv.Itoa(version), CreationTimestamp: metav1.NewTime(now)},
		Spec:       corev1.PodSpec{NodeName: "node", RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "main"}}},
		Status: corev1.PodStatus{Phase: corev1.PodRunning, ContainerStatuses: []corev1.ContainerStatus{
			{Name: "main", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}},
		}},
	}
	if err := (grouping.Scheme{}).Stamp(p, submission, strconv.Itoa(member)); err != nil {
		panic(err)
	}
	for _, edit := range edits {
		edit(p)
	}
	p.UID += types.UID(p.Name)
	return p
}

func named(name string) func(*corev1.Pod) { return func(p *corev1.Pod) { p.Name = name } }

func anotherUID(p *corev1.Pod) { p.UID = "another-" }
func unlabelled(p *corev1.Pod) { p.Labels = nil }

func succeeded(p *corev1.Pod) {
	p.Status.Phase = corev1.PodSucceeded
	p.Status.ContainerStatuses[0].State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{FinishedAt: metav1.NewTime(now)}}
}

func evicted(p *corev1.Pod) {
	succeeded(p)
	p.Status.Phase, p.Status.Reason, p.Status.ContainerStatuses[0].State.Terminated.ExitCode = corev1.PodFailed, "Evicted", 137
	p.Status.Conditions = []corev1.PodCondition{{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: "TerminationByKubelet"}}
}

func deleted(grace int64) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		p.DeletionTimestamp, p.DeletionGracePeriodSeconds = ptr.To(metav1.NewTime(now.Add(time.Duration(grace)*time.Second))), &grace
	}
}

// review reviews the table, and returns its rows by the ends of their names.
func review(table *members.Table) map[string]*members.Row {
	table.Review(members.Clock{Now: now}, func(m *members.Marker) { m.Set(members.Present, true) })
	rows := map[string]*members.Row{}
	for _, r := range table.First(members.Present, table.Count(members.Present)) {
		rows[strings.TrimPrefix(r.Name, string(names))] = r
	}
	return rows
}

// describe words the rows of which anything is known, as "0: member 0 watched v2".
func describe(table *members.Table) string {
	var lines []string
	rows := review(table)
	for _, name := range slices.Sorted(maps.Keys(rows)) {
		r, line := rows[name], name+": other"
		if r.Member >= 0 {
			line = fmt.Sprintf("%s: member %d", name, r.Member)
		}
		plain := line
		for _, word := range []struct {
			when bool
			text string
		}{
			{r.Presence == members.Watched, "watched"}, {r.Presence == members.Unwatched, "unwatched"}, {r.Presence == members.Gone, "gone"},
			{r.NeedsLiveRead, "doubtful"}, {!r.UnansweredAt.IsZero(), "unanswered"}, {r.Known.Finished, "finished"}, {r.Due, string(r.Issue.Kind)},
		} {
			if word.when {
				line += " " + word.text
			}
		}
		if r.Present() {
			line += " v" + r.Pod.ResourceVersion
		}
		if line != plain {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "; ")
}

func byDefault(*members.Row) (members.Response, bool) {
	return members.Default, false
}
