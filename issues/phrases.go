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

// What any component may say of a pod's spec, its image or an object that it names.
var wrongSpec = slices.Concat(
	phrases{"memory limit too low", "memory limit could be too low", "too low; should be at least", "minimum memory limit allowed", "unable to set memory limit"},
	phrases{"couldn't find key", "non-existent secret key", "non-existent config key", "matched zero clustertrustbundles", "hostpath type check failed"},
	phrases{"could not find resourceclaim", "was not created for pod", "bound to non-existent", "cel compile error", "pod affinity terms conflict", "parsing pod: "},
	phrases{"runasnonroot", "non-root", "must not be an absolute path", "unable to provision subpath", "construct fqdn", `sysctl "`, "/proc/sys/net/"},
	phrases{"cannot load seccomp profile", "apparmor profile not found", "unknown capability", "invalid environment variable"},
	phrases{"no command specified", "unable to find user", "unable to find group", "no users found", "no matching entries in", "gids must be in range", "to unmapped"},
)

// What a runtime says of a container's command, working directory and mounts. Of anything else, the same words are the node's trouble.
var (
	wrongContainer = phrases{"executable", "exec: ", "exec format error", "chdir", "not a directory", "is a directory", "not a regular file",
		"mount a directory onto a file", "argument list too long"}
	mountPoint, readOnly = phrases{"mountpoint", "to rootfs at"}, phrases{"read-only file system"}
)

// What any component may say of the node or of a service that it calls.
var (
	runtimeHook = phrases{"running hook", "prestart hook", "createruntime hook", "createcontainer hook"}
	exhausted   = phrases{"no space left on device", "cannot allocate memory", "too many open files", "resource temporarily unavailable",
		"input/output error", "stale file handle", "transport endpoint is not connected"}
	unreachable = phrases{"timeout", "timed out", "deadline exceeded", "deadlineexceeded", "failed to sync", "too many requests", "toomanyrequests",
		"rate limit", "qps exceeded", "service unavailable", "connection refused", "connection reset", "no such host"}
	nodeParts = phrases{"nvidia", "cdi ", "device", "cgroup", "systemd", "start shim", "nri ", "is reserved for", "already in use"}
)

// What only an image pull says.
var (
	imageStoreTrouble = phrases{"content digest", "content store", "parent snapshot", "extraction snapshot", "extract layer", "lease does not exist"}
	imageUnusable     = phrases{"no match for platform", "no image found in", "no matching manifest", "cannot be used on this platform",
		"image format v1", "schema1", "media type", "mediatype", "no longer supported"}
	imageMissing = phrases{"not found", "notfound", "manifest unknown", "name unknown", "does not exist",
		"denied", "unauthorized", "forbidden", "authentication required", "authorization failed", "no basic auth credentials"}
)

var (
	bindFailure       = phrases{"bind plugin", "binding rejected", "binding volumes", "failed to bind", "bind failed", "binding failed", "execute prebind"}
	ownStorageLimit   = phrases{"usage of emptydir volume", "ephemeral local storage usage exceeds", "exceeded its local ephemeral storage limit"}
	vagueMountFailure = phrases{"unable to attach or mount volumes", "unmounted volumes="}
	mentionsClaim     = phrases{"resourceclaim"}
)

// namedKinds are the kinds of object that a pod, or a claim of it, can name.
var namedKinds = []string{
	"secret", "configmap", "serviceaccount", "persistentvolumeclaim", "resourceclaim", "resourceclaimtemplate", "deviceclass", "resourceclass",
	"runtimeclass", "clustertrustbundle", "secretproviderclass", "network-attachment-definition",
}

// namesMissingObject recognises `KIND NAME not found` and the like, with the kind as a plural, with
// its API group or in two words, and the name with or without quotes.
func namesMissingObject(message string) bool {
	for _, fate := range [...]string{" not found", " is being deleted", " does not exist"} {
		for rest := message; strings.Contains(rest, fate); {
			var subject string
			subject, rest, _ = strings.Cut(rest, fate)
			words := strings.Fields(strings.ToLower(subject))
			// Every pod names the root certificate, which the cluster publishes.
			if n := len(words); n >= 2 && !strings.Contains(words[n-1], "kube-root-ca.crt") &&
				(isNamedKind(words[n-2]) || n >= 3 && isNamedKind(words[n-3]+words[n-2])) {
				return true
			}
		}
	}
	return false
}

func isNamedKind(word string) bool {
	word, _, _ = strings.Cut(strings.TrimLeft(word, `["`), ".")
	return slices.ContainsFunc(namedKinds, func(kind string) bool { return word == kind || word == kind+"s" || word == kind+"es" })
}
