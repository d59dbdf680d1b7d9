package issues

import (
	"cmp"
	"time"
)

// Action is what to do about an issue.
type Action string

// The actions, from the mildest.
const (
	ActionNone  Action = "none"  // the pod is running or has finished well
	ActionWait  Action = "wait"  // look again on the next change, or at the deadline
	ActionRetry Action = "retry" // another attempt may succeed
	ActionFail  Action = "fail"  // another attempt is likely to end the same way
)

// Blame says whose fault an issue is. It is empty when nothing is wrong.
type Blame string

// The parties that can be blamed.
const (
	BlameUser           Blame = "user"
	BlameInfrastructure Blame = "infrastructure"
	BlameUnknown        Blame = "unknown"
)

// Issue is the judgement of one pod at one time.
type Issue struct {
	Kind   Kind   `json:"kind,omitempty"`
	Action Action `json:"action"`
	Blame  Blame  `json:"blame,omitempty"`
	// Message is one printable sentence of at most 512 bytes, which names the
	// pod if something is wrong. It holds no age or countdown.
	Message string `json:"message,omitempty"`
	// Container is the container at fault, if there is one.
	Container string `json:"container,omitempty"`
	// Rule is the name of the rule that decided, or empty for the defaults.
	Rule string `json:"rule,omitempty"`
	// Deadline is when the judgement changes even if the pod does not. A healthy
	// pod can have one too. It is zero when no timer runs.
	Deadline time.Time `json:"deadline,omitzero"`

	label, unlabelled Kind
}

// UnlabelledKind returns Kind as it is without the label from a [Rule] that has no Action.
func (i Issue) UnlabelledKind() Kind { return cmp.Or(i.unlabelled, i.Kind) }
