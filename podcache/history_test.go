package podcache_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/podcache"
)

// history drives a cache through random creates, deletes and faults, behind an
// informer that lags and whose events can arrive in the middle of any call.
type history struct {
	*fixture
	random  *rand.Rand
	pending []func()
	// submission moves on with each delete: a controller never creates a member twice.
	submission int
}

func (h *history) deliver(n int) {
	for _, event := range h.pending[:n] {
		event()
	}
	h.pending = h.pending[n:]
}

func (h *history) deliverSome() { h.deliver(h.random.IntN(len(h.pending) + 1)) }

func (h *history) deleteIfStored(name string) {
	if pod, err := h.server.load(name); err == nil {
		h.MarkDeleting(pod)
		h.server.stored.Delete(name)
		h.submission++
		h.pending = append(h.pending, func() { h.informer.OnDelete(pod) })
	}
}

func (h *history) answerCreate(pod *corev1.Pod) (*corev1.Pod, error) {
	defer h.deliverSome()
	fault := h.random.IntN(6)
	switch fault {
	case 0:
		return nil, errQuota
	case 1:
		return nil, errTimeout
	}
	stored, err := h.server.store(pod)
	if err == nil {
		h.pending = append(h.pending, func() { h.informer.OnAdd(stored, false) })
	}
	switch fault {
	case 2:
		return nil, errTimeout
	case 3:
		h.deleteIfStored(pod.Name)
	}
	return stored, err
}

func (h *history) requireEveryPodHeldOnce(seed uint64) (pods int) {
	entries, stats := h.Job(train), h.Stats()
	require.Len(h.t, entries, stats.Assumed+stats.Observed+stats.Deleting, "seed %d", seed)
	for _, stored := range h.server.stored.Range {
		pod := stored.(*corev1.Pod)
		mine := slices.DeleteFunc(slices.Clone(entries), func(e podcache.Entry) bool {
			return e.Pod.Name != pod.Name || e.Submission.ID != pod.Labels["podsteward.dev/submission"]
		})
		require.Len(h.t, mine, 1, "seed %d, pod %s", seed, pod.Name)
		pods++
	}
	return pods
}

func TestRandomHistoriesNeverHideAPodOrLeaveAGhost(t *testing.T) {
	for seed := range uint64(200) {
		h := &history{fixture: newFixture(t), random: rand.New(rand.NewPCG(seed, 0))}
		h.server.noUIDs = seed%2 == 0
		h.server.onCreate = h.answerCreate
		for range 60 {
			pod := newPod(train, strconv.Itoa(h.submission), h.random.IntN(3))
			switch h.random.IntN(5) {
			case 0, 1:
				h.create(pod)
			case 2:
				h.deleteIfStored(pod.Name)
			case 3:
				h.deliverSome()
			case 4:
				h.expireAfter(assumeTTL / 2)
			}
			h.requireEveryPodHeldOnce(seed)
		}
		h.deliver(len(h.pending))
		for _, e := range h.Job(train) {
			require.True(t, e.Unanswered || e.Expires.IsZero(), "seed %d: ghost of %s", seed, e.Pod.Name)
		}
		h.expireAfter(assumeTTL)
		require.Equal(t, podcache.Stats{Observed: h.requireEveryPodHeldOnce(seed)}, h.Stats(), "seed %d", seed)
	}
}
