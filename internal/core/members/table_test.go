package members_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/lifecycle"
)

func TestTheTableFollowsTheStatus(t *testing.T) {
	replaced := func(text string, created lifecycle.MemberSet) func(*lifecycle.Status) {
		return func(s *lifecycle.Status) { s.Replacements, s.Created = text, created }
	}
	for _, test := range []struct {
		name string
		news []news
		edit func(*lifecycle.Status)
		want string
	}{
		{
			name: "another submission's pods are no members", news: []news{shown(pod(0, 1, evicted))},
			edit: func(s *lifecycle.Status) { s.Submission, s.Created = "s2", "" }, want: "0: other watched v1",
		},
		{
			name: "its unanswered creates are still waited for", news: []news{unanswered(names.Pod("", 1, 0), 0)},
			edit: func(s *lifecycle.Status) { s.Submission, s.Created = "s2", "" }, want: "1: other unanswered",
		},
		{
			name: "a member that is recorded as finished is not judged", news: []news{shown(pod(0, 1, evicted))},
			edit: func(s *lifecycle.Status) { s.Finished = "0" }, want: "0: member 0 watched finished v1",
		},
		{name: "a replaced pod is no member", news: []news{shown(pod(0, 1, evicted))}, edit: replaced("1/0/1=0", ""), want: "0: other watched v1"},
		{name: "one that was never seen must be read", edit: replaced("1/0/1=0", ""), want: "0: other doubtful"},
		{name: "one that is gone need not", news: []news{shown(pod(0, 1)), absent("0")}, edit: replaced("1/0/1=0", "")},
		{
			name: "a generation that was missed must be read too", news: []news{shown(pod(0, 1)), absent("0")},
			edit: replaced("2/0/2=0", ""), want: "0-1: other doubtful",
		},
		{
			name: "a new pod that came before its record is the member's", news: []news{shown(pod(0, 1, named(names.Pod("", 0, 1))))},
			edit: replaced("1/0/1=0", "0"), want: "0-1: member 0 watched v1",
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			status := running(2)
			status.Created = "0"
			table := tableOf(status, judges)
			for _, tell := range test.news {
				tell(table)
			}
			review(table)
			test.edit(&status)
			table.Follow(status, judges)
			assert.Equal(t, test.want, describe(table))
		})
	}
}

func TestAMemberIsReviewedWhenItsOldPodGoes(t *testing.T) {
	status := running(1)
	status.Replacements = "1/0/1=0"
	table := tableOf(status, judges)
	rows := review(table)
	require.Equal(t, []*members.Row{rows["0"]}, rows["0-1"].Formers())

	table.Absent(rows["0"])
	assert.Empty(t, rows["0-1"].Formers())
	assert.Equal(t, []int{0}, reviewed(table, now, func(*members.Row) members.Marks { return members.Marks{} }))
}
