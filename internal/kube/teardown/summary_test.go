package teardown_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/internal/kube/teardown"
)

func TestASummaryIsOneLine(t *testing.T) {
	held := func(finalizers ...string) []teardown.Blocker {
		return []teardown.Blocker{{Reason: teardown.Finalizers, Finalizers: finalizers}}
	}
	for _, test := range []struct {
		blockers []teardown.Blocker
		objects  []metav1.Object
		stopped  bool
		stuck    bool
		want     string
	}{
		{blockers: []teardown.Blocker{{}}, want: "4 of 4 pods gone"},
		{
			blockers: []teardown.Blocker{{Reason: teardown.GracePeriod}, {Reason: teardown.NotTerminating}, {Reason: teardown.DeleteFailed}},
			want:     "1 of 4 pods gone; 1 could not be deleted; 1 not yet terminating; 1 within the grace period",
		},
		{blockers: []teardown.Blocker{{Reason: teardown.Overdue}}, stuck: true, want: "3 of 4 pods gone; 1 overdue, waiting for the kubelet"},
		{
			blockers: held("e", "d", "c", "b", "a\n"), stuck: true,
			want: `3 of 4 pods gone; 1 held by finalizer a\n; 1 held by finalizer b; 1 held by finalizer c; 2 more finalizers`,
		},
		{
			blockers: held("kueue.x-k8s.io/managed"), stuck: true,
			want: "3 of 4 pods gone; 1 held by finalizer kueue.x-k8s.io/managed; Kueue keeps its finalizer until it sees a replacement, so set Until to deletion.Stopped",
		},
		{blockers: held("kueue.x-k8s.io/managed"), stopped: true, stuck: true, want: "3 of 4 pods gone or stopped; 1 held by finalizer kueue.x-k8s.io/managed"},
		{
			objects: []metav1.Object{&metav1.ObjectMeta{Name: "claim", DeletionTimestamp: &metav1.Time{}, Finalizers: []string{"a"}}},
			want:    "4 of 4 pods gone; 1 other object remains: claim; 1 held by finalizer a",
		},
	} {
		var summary teardown.Summary
		for _, blocker := range test.blockers {
			summary.Add(blocker, 1)
		}
		assert.Equal(t, test.want, summary.Describe(teardown.Policy{UntilStopped: test.stopped}, 4, test.objects))
		assert.Equal(t, test.stuck, summary.Stuck(), test.want)

		for _, blocker := range test.blockers {
			summary.Add(blocker, -1)
		}
		assert.Equal(t, "4 of 4 pods gone", summary.Describe(teardown.Policy{}, 4, nil), "once every pod is taken off again")
	}
}
