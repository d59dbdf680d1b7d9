package jobstatus

// State is where a submission stands. The empty State means "no record".
type State string

// The states. Succeeding, Failing, Aborting and Restarting record a decision
// whose teardown is unfinished.
const (
	Suspended  State = "Suspended"
	Pending    State = "Pending"
	Running    State = "Running"
	Succeeding State = "Succeeding"
	Succeeded  State = "Succeeded"
	Failing    State = "Failing"
	Failed     State = "Failed"
	Aborting   State = "Aborting"
	Aborted    State = "Aborted"
	Restarting State = "Restarting"
)

// Outcome returns the state that the run ends in, or "" while that is undecided.
func (s State) Outcome() State {
	switch s {
	case Succeeding, Succeeded:
		return Succeeded
	case Failing, Failed:
		return Failed
	case Aborting, Aborted:
		return Aborted
	default:
		return ""
	}
}

// Terminal reports whether the run has ended: Succeeded, Failed or Aborted.
func (s State) Terminal() bool {
	return s != "" && s == s.Outcome()
}

// Active reports whether the submission should have pods: Pending or Running.
func (s State) Active() bool {
	return s == Pending || s == Running
}

func (s State) isKnown() bool {
	return s.Outcome() != "" || s.Active() || s == Suspended || s == Restarting
}
