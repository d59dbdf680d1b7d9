package tracking_test

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/transport"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/test/internal/crash"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

func TestTwoGangsThatEachNeedMostOfAQuotaBothFinish(t *testing.T) {
	t.Parallel()
	const members, room = 6, 10
	s := newSite(t, prepare(t))
	s.limitPods(room)
	s.finish.Store(true)
	jobs := []grouping.Job{s.submit("first-gang", gang(members, template())), s.submit("second-gang", gang(members, template()))}
	s.start(splitEvenly(room, jobs))

	attempts := int32(0)
	for _, job := range jobs {
		status := s.await(job, lifecycle.Succeeded)
		assert.Zero(t, status.Retries, "giving pods back costs no retry")
		attempts += status.Attempt
	}
	assert.Greater(t, attempts, int32(len(jobs)), "a gang gave its pods back")
	s.awaitPods(2*members, isFree)
	s.checkStarts(members)
}

// limitPods returns once the quota controller has put the quota in force.
func (s *site) limitPods(room int64) {
	quotas := realcluster.Shared().Client.CoreV1().ResourceQuotas(s.namespace)
	_, err := quotas.Create(s.t.Context(), &corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Name: "quota"},
		Spec:       corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{corev1.ResourcePods: *resource.NewQuantity(room, resource.DecimalSI)}},
	}, metav1.CreateOptions{})
	require.NoError(s.t, err)
	require.EventuallyWithT(s.t, func(c *assert.CollectT) {
		quota, err := quotas.Get(s.t.Context(), "quota", metav1.GetOptions{})
		require.NoError(c, err)
		assert.Contains(c, quota.Status.Used, corev1.ResourcePods)
	}, patience, tick)
}

// splitEvenly orders the first creates so that each job gets an equal part of room,
// which is the worst case: no gang is whole, and none can be.
func splitEvenly(room int, jobs []grouping.Job) transport.WrapperFunc {
	var (
		mu      sync.Mutex
		sent    = map[grouping.Job]int{}
		created int
		full    = make(chan struct{})
	)
	return crash.Intercept(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		if request.Method != http.MethodPost || !strings.HasSuffix(request.URL.Path, "/pods") {
			return next.RoundTrip(request)
		}
		body, err := io.ReadAll(request.Body)
		if err != nil {
			return nil, err
		}
		request.Body = io.NopCloser(bytes.NewReader(body))
		job := jobs[0]
		if !bytes.Contains(body, []byte(job.Name)) {
			job = jobs[1]
		}

		mu.Lock()
		sent[job]++
		hasItsPart := sent[job] > room/len(jobs)
		mu.Unlock()
		if hasItsPart {
			select {
			case <-full:
			case <-request.Context().Done():
			}
			return next.RoundTrip(request)
		}
		// One at a time, or the server's writes to the quota may conflict and refuse one.
		mu.Lock()
		defer mu.Unlock()
		if created++; created == room {
			defer close(full)
		}
		return next.RoundTrip(request)
	})
}
