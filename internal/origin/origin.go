// Package origin names where a submission's pods come from. The names are stored in Status.PodOrigin.
package origin

// The origins.
const (
	Created  = "" // the Steward creates them
	Launched = "Launched"
	Adopted  = "Adopted"
	External = "External"
)
