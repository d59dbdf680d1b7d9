package lifecycle

import "github.com/podsteward/podsteward/lifecycle/jobstatus"

// The status and its parts are defined in package jobstatus, which has their fields and methods.
type (
	// Status is a job's record. The zero value means that it has none.
	Status = jobstatus.Status
	// State is where a submission stands.
	State = jobstatus.State
	// Retries counts retries by whose fault they were.
	Retries = jobstatus.Retries
	// RunRef names one run of a job.
	RunRef = jobstatus.RunRef
	// MemberSet is a set of member numbers.
	MemberSet = jobstatus.MemberSet
)

// The states. Succeeding, Failing, Aborting and Restarting record a decision
// whose teardown is unfinished.
const (
	Suspended  = jobstatus.Suspended
	Pending    = jobstatus.Pending
	Running    = jobstatus.Running
	Succeeding = jobstatus.Succeeding
	Succeeded  = jobstatus.Succeeded
	Failing    = jobstatus.Failing
	Failed     = jobstatus.Failed
	Aborting   = jobstatus.Aborting
	Aborted    = jobstatus.Aborted
	Restarting = jobstatus.Restarting
)

// MaxMembers is the size of the largest job. Its record stays under 64 KiB, or 256 KiB with groups.
const MaxMembers = jobstatus.MaxMembers

const rankDecided = 4

// rank orders the states within a submission. It is 0 for what is not a state.
func rank(s State) int {
	switch s {
	case Suspended:
		return 1
	case Pending:
		return 2
	case Running:
		return 3
	case Succeeding, Failing, Aborting, Restarting:
		return rankDecided
	case Succeeded, Failed, Aborted:
		return rankDecided + 1
	default:
		return 0
	}
}
