package podsteward

import "github.com/podsteward/podsteward/internal/core/members"

// Response is what [Spec.OnIssue] asks for.
type Response int

const (
	// DefaultResponse follows the issue's own action, as Spec.MaxRetries describes.
	DefaultResponse Response = Response(members.Default)
	// RestartJob gives every member a new pod, in a new submission. The job fails
	// instead if the budget for the issue's blame is spent.
	RestartJob Response = Response(members.Restart)
	// RestartJobFree is RestartJob at no cost in retries. Its backoff doubles with
	// each restart of the run for a fault.
	RestartJobFree Response = Response(members.RestartFree)
	// ReplacePod gives this member a new pod, once its old one is gone, and leaves the
	// others running. The job fails if the member's own budget is spent. In a slice, it restarts
	// the slice. It needs pods that the Steward creates.
	ReplacePod Response = Response(members.Replace)
	// FailJob fails the job.
	FailJob Response = Response(members.Fail)
	// IgnoreIssue leaves the pod as it is. If it has ended or gone, the member counts
	// as finished, and the job can succeed: unlike a batch Job's Ignore, this creates
	// no new pod.
	IgnoreIssue Response = Response(members.Ignore)
)

func (r Response) internal() members.Response {
	if r < DefaultResponse || r > IgnoreIssue {
		return members.Default
	}
	return members.Response(r)
}
