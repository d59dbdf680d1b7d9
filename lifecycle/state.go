package lifecycle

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

const rankDecided = 4

// rank orders the states within a submission. It is 0 for what is not a state.
func (s State) rank() int {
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
