package podsteward

import "github.com/podsteward/podsteward/internal/members"

// Response is what [Spec.OnIssue] asks for. The zero value follows the issue's own
// action, as Spec.MaxRetries describes.
type Response int

const (
	// RestartJob gives every member a new pod, in a new submission. The job fails
	// instead if the budget for the issue's blame is spent.
	RestartJob Response = iota + 1
	// RestartJobFree is RestartJob at no cost in retries.
	RestartJobFree
	// ReplacePod gives this member a new pod, once its old one is gone, and leaves the
	// others running. The job fails if the member's own budget is spent. It needs Spec.Pod.
	ReplacePod
	// FailJob fails the job.
	FailJob
	// IgnoreIssue leaves the pod as it is. If it has ended or gone, the member counts
	// as finished: unlike a batch Job's Ignore, this creates no new pod.
	IgnoreIssue
)

func (r Response) internal() members.Response {
	switch r {
	case RestartJob:
		return members.Restart
	case RestartJobFree:
		return members.RestartFree
	case ReplacePod:
		return members.Replace
	case FailJob:
		return members.Fail
	case IgnoreIssue:
		return members.Ignore
	}
	return members.Default
}
