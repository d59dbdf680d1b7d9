package core_test

import (
	"testing"
	"time"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/lifecycle"
)

var (
	merges  = members.Options{MergeWrites: true}
	oneDone = pods(pod(0, succeeded), pod(1))
)

func TestProgress(t *testing.T) {
	check(t, []row{
		{
			name:   "that is recorded costs nothing",
			status: running, pods: healthy,
			want: "nothing",
		},
		{
			name:   "to Running is written at once",
			status: pending, pods: healthy, notes: members.Notes{Cleared: true, WrittenAt: now}, options: merges,
			want: "write State=Running Created=0-1",
		},
		{
			name:   "of creates is written at once",
			status: lifecycle.Status{State: lifecycle.Running, Created: "0"}, pods: healthy, notes: members.Notes{WrittenAt: now},
			want: "write Created=0-1",
		},
		{
			name:   "of finished members is written",
			status: running, pods: oneDone,
			want: "write Finished=0",
		},
		{
			name:   "at most once a second",
			status: running, pods: oneDone, notes: members.Notes{WrittenAt: ago(time.Second / 4)},
			want: "wake in 750ms",
		},
		{
			name:   "waits for more with a cached store",
			status: running, pods: oneDone, options: merges,
			want: "wake in 2s",
		},
		{
			name:   "for two seconds",
			status: running, pods: oneDone, options: merges, notes: members.Notes{UnrecordedSince: ago(2 * time.Second)},
			want: "write Finished=0",
		},
		{
			name:   "clears what no longer blocks",
			status: lifecycle.Status{State: lifecycle.Running, Created: "0-1", Blocked: "No."}, pods: healthy,
			want: "write Blocked=",
		},
	})
}
