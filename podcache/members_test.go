package podcache_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/podcache"
)

func TestAMemberIsGoneOnlyByALiveRead(t *testing.T) {
	f, sub := newFixture(t), grouping.Submission{Job: train, ID: "a"}
	shown := f.store(newPod(train, "a", 0))
	f.informer.show(shown)
	unshown, unlabelled := f.store(newPod(train, "a", 1)), f.store(withoutKeys(newPod(train, "a", 2)))
	f.informer.show(f.store(newPod(train, "earlier", 3)))
	f.server.failCreates(errTimeout)
	f.create(newPod(train, "a", 5))

	members, err := f.Members(t.Context(), sub, "train-0", "train-1", "train-2", "train-3", "train-4", "train-5")
	require.NoError(t, err)
	assert.Equal(t, []issues.Member{
		{Name: "train-0", Pod: shown}, {Name: "train-1", Pod: unshown}, {Name: "train-2", Pod: unlabelled},
		{Name: "train-3", Gone: true}, {Name: "train-4", Gone: true}, {Name: "train-5"},
	}, members)
	assert.Equal(t, int32(4), f.server.gets.Load())

	f.server.onGet = func(string) (*corev1.Pod, error) { return nil, errTimeout }
	_, err = f.Members(t.Context(), sub, "train-4")
	require.ErrorIs(t, err, errTimeout)
	f.informer.syncing = true
	_, err = f.Members(t.Context(), sub, "train-0")
	require.ErrorIs(t, err, podcache.ErrNotSynced)
}

func TestAPodThatIsMarkedGoneStaysAwayWhileTheInformerCatchesUp(t *testing.T) {
	withAndWithoutUIDs(t, func(t *testing.T, f *fixture) {
		old := f.create(newPod(train, "a", 0)).Pod
		f.informer.show(old)
		f.server.stored.Delete(old.Name)
		f.MarkGone(old)
		f.informer.show(inPhase(old, corev1.PodFailed))
		assert.Empty(t, f.Job(train))

		fresh := f.create(newPod(train, "a", 0)).Pod
		assert.Equal(t, int32(2), f.server.creates.Load())
		f.informer.OnDelete(old)
		assert.Len(t, f.removed, 1)
		assert.Equal(t, podcache.Stats{Assumed: 1}, f.Stats())
		f.informer.show(fresh)
		assert.Equal(t, podcache.Stats{Observed: 1}, f.Stats())
	})
}
