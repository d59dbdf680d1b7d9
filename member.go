package podsteward

import (
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/kube/objectname"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/lifecycle/jobstatus"
)

// Member is one numbered slot of a submission.
type Member struct {
	Submission grouping.Submission
	// Attempt counts the job's submissions, from 1.
	Attempt int
	// Group is empty in a job that has none. Index counts from 0 within it.
	Group string
	Index int
	// Replacements is 0 for the member's first pod in this submission, and higher for each later one.
	// It counts the replacements, unless a group has been resized or has given its pods back to a quota.
	Replacements int
	// Spent is the retries of the member's slice. For a member in none, it is the job's and its own together.
	Spent lifecycle.Retries
	// LastFailure is the one for which the member runs again, or zero. It may be a peer's. Once
	// a slice's is no longer among Status.RecentFailures, it has only its Kind.
	LastFailure jobstatus.Failure
}

// PodName returns the name of the member's first pod. For a peer's, change Index. In a job with no
// groups, a replacement's has "-" and its Replacements added, and the name is a valid host name, which
// resolves if the pod's spec has it as the hostname and a headless Service as the subdomain.
func (m Member) PodName() string {
	return members.NamesOf(m.Submission).Pod(m.Group, m.Index, 0)
}

// Hostname returns the default host name of each pod of a group's member: JOB-GROUP-INDEX,
// or if that is not a DNS label, one with a hash. For a peer's, change Group and Index.
func (m Member) Hostname() string { return objectname.Host(m.Submission.Job, m.Group, m.Index) }
