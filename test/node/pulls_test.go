//go:build realnode

package node

import (
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/podsteward/podsteward/internal/test/recorded"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/test/internal/guest"
)

// pullGrace is long enough for the kubelet to go from ErrImagePull to ImagePullBackOff and back.
const pullGrace = time.Minute

var tagAndDigest = regexp.MustCompile(`(:[^/@]+)?(@.*)?$`)

func TestAMissingImageFailsTheJobAfterItsGracePeriod(t *testing.T) {
	t.Parallel()
	j := newJob(t, "missing-image", recorded.Settings{Retries: 1, Grace: pullGrace})
	pod := podRunning(succeeds)
	pod.Spec.Containers[0].Image = tagAndDigest.ReplaceAllString(*image, "") + ":no-such-tag"

	evidence := j.run(always(pod)).failsFor(issues.KindBadImage, issues.BlameUser)
	assert.NotEmpty(t, evidence.Events)
	j.awaitGone(j.awaitPod(1, 0, "is deleted", terminating))
}

func TestARegistrysRateLimitIsNotTheUsersFault(t *testing.T) {
	needsGuest(t)
	t.Parallel()
	j := newJob(t, "pull-rate-limit", recorded.Settings{Grace: pullGrace})
	pod := podRunning(succeeds)
	pod.Spec.Containers[0].Image = guest.Registry + "/429/trainer:1"

	j.run(always(pod)).failsFor(issues.KindImagePullFailed, issues.BlameInfrastructure)
	j.awaitGone(j.awaitPod(1, 0, "is deleted", terminating))
}
