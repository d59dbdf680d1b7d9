// Package mode names where a submission's pods come from. The names are stored in Status.Mode.
package mode

// The modes.
const (
	Created  = "" // the Steward creates them
	Launched = "Launched"
	Adopted  = "Adopted"
	External = "External"
)
