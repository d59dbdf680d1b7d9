package operator_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/podsteward/podsteward/test/internal/realcluster"
)

// settled returns the operator's requests in the namespace, once it has stopped making them.
func (s session) settled() []realcluster.Request {
	s.t.Helper()
	filter := realcluster.Request{Username: serviceAccount, Namespace: s.namespace}
	last := requests(s.t, s.cluster, filter)
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		time.Sleep(3 * time.Second)
		now := requests(s.t, s.cluster, filter)
		if len(now) == len(last) {
			return now
		}
		last = now
	}
	s.t.Fatal("the operator never fell silent")
	return nil
}

func idleJob(t *testing.T, s session) {
	s.apply("job", "forever", 2)
	s.await("Running")
	start := s.settled()
	require.NotEmpty(t, start)
	reads := 0
	for _, request := range start {
		if request.Resource == "gangjobs/status" {
			assert.NotEqual(t, http.StatusConflict, request.Code, "no write starts from a cache that lacks an earlier one")
		} else if request.Resource == "gangjobs" && request.Verb == "get" {
			reads++
		}
	}
	assert.LessOrEqual(t, reads, 1, "the status is read live only before the creates: %v", start)

	// Each of these wakes the job, as the operator's own status writes do.
	s.kubectl("annotate", "gangjob/job", "note=wake")
	s.kubectl("annotate", "pods", "--all", "note=wake")
	assert.Empty(t, s.settled()[len(start):])
}
