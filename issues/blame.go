package issues

import (
	"strings"

	"github.com/podsteward/podsteward/internal/kube/podstate"
)

// A step is a part of a pod's start. The component that carries it out tries it again and
// again, so each has a grace period. The step says whose trouble is likely, and a message only refines that.
type step int

const (
	noStep        step = iota
	nodeStep           // devices, volumes and the kubelet's own hooks
	sandboxStep        // the pod's cgroup, sandbox and network
	configStep         // the kubelet puts a container's configuration together
	containerStep      // the runtime creates and starts a container
	hookStep           // the container's postStart hook
	providerStep       // a virtual kubelet's provider does all of these at once
)

// stepOf returns the step that a reason belongs to: that of a waiting state, an event or the pod.
func stepOf(reason string) step {
	switch reason {
	case "FailedAttachVolume", "FailedMapVolume", "FailedMount", "FailedPrepareDynamicResources", "PreCreateHookError", "PreStartHookError",
		"NetworkNotReady", "FailedKillPod", "NodeNotReady", "Preempted", "TaintManagerEviction":
		return nodeStep
	case "FailedCreatePodSandBox", "FailedCreatePodContainer", "NoNetworkFound":
		return sandboxStep
	case "CreateContainerConfigError", "BackOff":
		return configStep
	case "CreateContainerError", "RunContainerError", "Failed":
		return containerStep
	case "PostStartHookError":
		return hookStep
	case "ProviderFailed", "ProviderCreateFailed":
		return providerStep
	}
	return noStep
}

// blameFor says whose fault a step's failure is. BlameUser means that a new pod would fail alike.
func (e *exam) blameFor(s step, message string) Blame {
	switch {
	case s == hookStep, (s == sandboxStep || s == containerStep) && podstate.LacksMemoryToStart(e.Pod):
		return BlameUser
	case runtimeHook.in(message), exhausted.in(message): // first, since a hook's executable can be missing too
		return BlameInfrastructure
	case faultsSpec(message), s == containerStep && (wrongContainer.in(message) || mountPoint.in(message) && readOnly.in(message)):
		return BlameUser
	case s == nodeStep, s == sandboxStep, unreachable.in(message), nodeParts.in(message):
		return BlameInfrastructure
	}
	if _, status := prose(message, ""); s == providerStep && isServerError(status) {
		return BlameInfrastructure
	}
	return BlameUnknown
}

func faultsSpec(message string) bool { return wrongSpec.in(message) || namesMissingObject(message) }

// pullBlame reads why a pull failed. Doubt goes in the user's favour.
func pullBlame(message, image string) Blame {
	switch text, status := prose(message, image); {
	case isServerError(status), unreachable.in(text), exhausted.in(text), imageStoreTrouble.in(text):
		return BlameInfrastructure
	case status != "", imageMissing.in(text), imageUnusable.in(text):
		return BlameUser
	default:
		return BlameUnknown
	}
}

// prose returns a message's HTTP status, if it has one that tells, and its words. It leaves
// out references and URLs, which hold words of the user's choosing, such as "timeout".
func prose(message, image string) (text, status string) {
	var words strings.Builder
	words.Grow(len(message) + 1)
	tag := image[strings.LastIndexByte(image, ':')+1:]
	for word := range strings.FieldsSeq(message) {
		switch bare := strings.Trim(word, `\":,.()`); {
		case bare == image || bare == tag || strings.Contains(word, "/") && bare != "input/output":
		case isServerError(bare), (bare == "401" || bare == "403" || bare == "404") && status == "":
			status = bare
		default:
			words.WriteString(word)
			words.WriteByte(' ')
		}
	}
	return words.String(), status
}

func isServerError(status string) bool {
	return status == "429" || len(status) == 3 && status >= "500" && status <= "599"
}

// isUnsupported recognises a scheduler's word that it will never run such a pod.
// Fargate's says the same of a claim that is merely not bound yet.
func isUnsupported(reason, message string) bool {
	return (phrases{"unsupported", "exceeds_max"}.in(reason) || phrases{"pod not supported on ", "exceed the max fargate"}.in(message)) &&
		!strings.Contains(message, "not bound")
}
