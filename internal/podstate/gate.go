package podstate

const (
	// Gate is the scheduling gate behind which the Steward creates a gang.
	Gate = "podsteward.dev/start"
	// GateLiftedAnnotation holds when the Steward lifted Gate, in RFC 3339.
	// Kubernetes keeps no record of that time.
	GateLiftedAnnotation = "podsteward.dev/gate-lifted"
)
