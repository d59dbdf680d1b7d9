package issues

import (
	"regexp"
	"slices"
	"strings"
)

// What the scheduler, the kubelet, runtimes and registries say. None of it is API.
var (
	bindFailure     = regexp.MustCompile(`(?i)running (pre)?bind plugin|binding (rejected|volumes)|failed to bind|bind(ing)? failed`)
	ownStorageLimit = regexp.MustCompile(`(?i)usage of emptydir volume|ephemeral local storage usage exceeds|exceeded its local ephemeral storage limit`)
	missingConfig   = regexp.MustCompile(`(?i)(secret|configmap)s? "[^"]*" not found|couldn't find key|non-existent (secret|config) key`)
	nonRoot         = regexp.MustCompile(`(?i)runAsNonRoot|non-root`)
	timedOut        = regexp.MustCompile(`(?i)timeout|timed out|deadline ?exceeded|failed to sync \w+ cache`)
	registryTrouble = regexp.MustCompile(`(?i)\b(429|5\d\d)\b|too ?many ?requests|rate limit|qps exceeded|service unavailable|connection (refused|reset)|no such host`)
	imageMissing    = regexp.MustCompile(`(?i)\b40[134]\b|not ?found|(manifest|name) unknown|does not exist|denied|unauthorized|forbidden|authentication required|authorization failed|no basic auth credentials|no match for platform`)
	nodeTrouble     = regexp.MustCompile(`(?i)\bhook\b|nvidia|\bcdi\b|device|cgroup|is reserved for|already in use`)
	badCommand      = regexp.MustCompile(`(?i)executable file .*not found|exec: |exec format error|no command specified|unable to find (user|group)|no users found`)
)

// pullBlame reads why a pull failed. Doubt goes in the user's favour.
func pullBlame(message, image string) Blame {
	// References and URLs hold words of the user's choosing, such as "timeout".
	message = strings.Join(slices.DeleteFunc(strings.Fields(message), func(word string) bool {
		return strings.Contains(word, "/") || strings.Trim(word, `\":,`) == image
	}), " ")
	switch {
	case registryTrouble.MatchString(message) || timedOut.MatchString(message):
		return BlameInfrastructure
	case imageMissing.MatchString(message):
		return BlameUser
	default:
		return BlameUnknown
	}
}

// configBlame reads why a container's configuration could not be put together.
func configBlame(message string) Blame {
	switch {
	case missingConfig.MatchString(message) || nonRoot.MatchString(message):
		return BlameUser
	case timedOut.MatchString(message):
		return BlameInfrastructure
	default:
		return BlameUnknown
	}
}

// launchBlame reads why the runtime could not create or start a container.
func launchBlame(message string) Blame {
	switch {
	case badCommand.MatchString(message) && !strings.Contains(message, "error running"): // a hook's own executable
		return BlameUser
	case nodeTrouble.MatchString(message) || timedOut.MatchString(message):
		return BlameInfrastructure
	default:
		return BlameUnknown
	}
}
