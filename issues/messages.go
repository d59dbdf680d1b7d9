package issues

import (
	"slices"
	"strings"
)

// phrases are lower-case fragments of what the scheduler, the kubelet, runtimes
// and registries say. None of it is API. They are not regular expressions
// because every member of a large job can have the same trouble at once.
type phrases []string

func (p phrases) in(message string) bool {
	message = strings.ToLower(message)
	return slices.ContainsFunc(p, func(phrase string) bool { return strings.Contains(message, phrase) })
}

var (
	bindFailure       = phrases{"bind plugin", "binding rejected", "binding volumes", "failed to bind", "bind failed", "binding failed"}
	ownStorageLimit   = phrases{"usage of emptydir volume", "ephemeral local storage usage exceeds", "exceeded its local ephemeral storage limit"}
	configObject      = phrases{`secret "`, `secrets "`, `configmap "`, `configmaps "`, `persistentvolumeclaims "`}
	vagueMountFailure = phrases{"unable to attach or mount volumes", "unmounted volumes="}
	mentionsClaim     = phrases{"resourceclaim"}
	missingKey        = phrases{"couldn't find key", "non-existent secret key", "non-existent config key"}
	nonRoot           = phrases{"runasnonroot", "non-root"}
	timedOut          = phrases{"timeout", "timed out", "deadline exceeded", "deadlineexceeded", "failed to sync"}
	registryTrouble   = phrases{"too many requests", "toomanyrequests", "rate limit", "qps exceeded", "service unavailable",
		"connection refused", "connection reset", "no such host"}
	imageStoreTrouble = phrases{"content digest", "content store", "parent snapshot", "extraction snapshot", "extract layer", "lease does not exist"}
	imageMissing      = phrases{"not found", "notfound", "manifest unknown", "name unknown", "does not exist",
		"no match for platform", "no image found in", "no matching manifest",
		"denied", "unauthorized", "forbidden", "authentication required", "authorization failed", "no basic auth credentials"}
	runtimeHook = phrases{"running hook", "prestart hook", "createruntime hook", "createcontainer hook"}
	nodeTrouble = phrases{"nvidia", "cdi ", "device", "cgroup", "is reserved for", "already in use"}
	badSpec     = phrases{"executable file", "exec: ", "exec format error", "no command specified",
		"unable to find user", "unable to find group", "no users found", "memory limit too low", "memory limit could be too low"}
)

func isMissingConfig(message string) bool {
	return strings.Contains(message, `" not found`) && configObject.in(message) || missingKey.in(message)
}

// isMissingClaim recognises a volume claim, a device claim or a device claim's
// template that the pod names and that does not exist.
func isMissingClaim(message string) bool {
	message = strings.ToLower(message)
	for _, kind := range [...]string{`persistentvolumeclaim "`, `resourceclaim "`, `resourceclaim.resource.k8s.io "`, `resourceclaimtemplate.resource.k8s.io "`} {
		_, quoted, _ := strings.Cut(message, kind)
		if _, after, _ := strings.Cut(quoted, `"`); strings.HasPrefix(after, " not found") || strings.HasPrefix(after, " is being deleted") {
			return true
		}
	}
	return strings.Contains(message, `could not find resourceclaim "`)
}

// isUnsupported recognises a scheduler's word that it will never run such a pod.
// Fargate's says the same of a claim that is merely not bound yet.
func isUnsupported(reason, message string) bool {
	return (strings.Contains(strings.ToLower(reason), "unsupported") || strings.HasPrefix(message, "Pod not supported on ")) &&
		!strings.Contains(message, "not bound")
}

// pullBlame reads why a pull failed. Doubt goes in the user's favour.
func pullBlame(message, image string) Blame {
	var prose strings.Builder
	prose.Grow(len(message) + 1)
	refused, tag := false, image[strings.LastIndexByte(image, ':')+1:]
	for word := range strings.FieldsSeq(message) {
		switch bare := strings.Trim(word, `\":,.()`); {
		case bare == image || bare == tag || strings.Contains(word, "/"):
			// References and URLs hold words of the user's choosing, such as "timeout".
		case bare == "429" || len(bare) == 3 && bare >= "500" && bare <= "599":
			return BlameInfrastructure
		case bare == "401" || bare == "403" || bare == "404":
			refused = true
		default:
			prose.WriteString(word)
			prose.WriteByte(' ')
		}
	}
	switch message = strings.ToLower(prose.String()); {
	case registryTrouble.in(message) || imageStoreTrouble.in(message) || timedOut.in(message):
		return BlameInfrastructure
	case refused || imageMissing.in(message):
		return BlameUser
	default:
		return BlameUnknown
	}
}

// configBlame reads why a container's configuration could not be put together.
func configBlame(message string) Blame {
	switch {
	case isMissingConfig(message) || nonRoot.in(message):
		return BlameUser
	case timedOut.in(message):
		return BlameInfrastructure
	default:
		return BlameUnknown
	}
}

// launchBlame reads why the runtime could not create or start a container.
func launchBlame(message string) Blame {
	switch {
	case runtimeHook.in(message): // first, since a hook's executable can be missing too
		return BlameInfrastructure
	case badSpec.in(message):
		return BlameUser
	case nodeTrouble.in(message) || timedOut.in(message):
		return BlameInfrastructure
	default:
		return BlameUnknown
	}
}
