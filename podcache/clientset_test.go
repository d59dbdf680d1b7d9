package podcache_test

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/tools/cache"

	"github.com/podsteward/podsteward/podcache"
)

// onFakeClientset runs a test with a real informer over client-go's fake, where
// UIDs and resource versions are empty.
func onFakeClientset(t *testing.T, test func(t *testing.T, client *fake.Clientset, c *podcache.Cache)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		client := fake.NewClientset()
		c, err := podcache.New(client.CoreV1(), podcache.Options{})
		require.NoError(t, err)
		factory := informers.NewSharedInformerFactoryWithOptions(client, 0, informers.WithTransform(podcache.Trim))
		require.NoError(t, c.Attach(factory.Core().V1().Pods().Informer()))
		require.False(t, c.HasSynced())
		factory.Start(t.Context().Done())
		t.Cleanup(factory.Shutdown)
		require.True(t, cache.WaitForCacheSync(t.Context().Done(), c.HasSynced))
		test(t, client, c)
	})
}

func deleteJob(t *testing.T, client *fake.Clientset, c *podcache.Cache) {
	t.Helper()
	for _, e := range c.Job(train) {
		require.True(t, c.MarkDeleting(e.Pod))
		require.False(t, c.MarkDeleting(e.Pod))
		require.NoError(t, client.CoreV1().Pods("ns").Delete(t.Context(), e.Pod.Name, metav1.DeleteOptions{}))
	}
	synctest.Wait()
}

func TestEveryPodOfAJobIsCountedAndDeletedInOnePass(t *testing.T) {
	onFakeClientset(t, func(t *testing.T, client *fake.Clientset, c *podcache.Cache) {
		results, err := c.Create(t.Context(), newPods(train, "a", 16))
		require.NoError(t, err)
		assert.Equal(t, map[podcache.CreateOutcome]int{podcache.Created: 16}, countOutcomes(results))
		assert.Len(t, c.Job(train), 16)
		synctest.Wait()
		assert.Equal(t, podcache.Stats{Observed: 16}, c.Stats())

		deleteJob(t, client, c)
		left, err := client.CoreV1().Pods("ns").List(t.Context(), metav1.ListOptions{})
		require.NoError(t, err)
		assert.Empty(t, left.Items)
		assert.Zero(t, c.Stats())
	})
}

func TestRecreatedJobInheritsNoEntriesOrMarks(t *testing.T) {
	onFakeClientset(t, func(t *testing.T, client *fake.Clientset, c *podcache.Cache) {
		for range 2 {
			_, err := c.Create(t.Context(), newPods(train, "a", 2))
			require.NoError(t, err)
			synctest.Wait()
			assert.Equal(t, podcache.Stats{Observed: 2}, c.Stats())
			deleteJob(t, client, c)
			assert.Empty(t, c.Job(train))
		}
	})
}

func TestNextSubmissionWaitsForItsName(t *testing.T) {
	onFakeClientset(t, func(t *testing.T, client *fake.Clientset, c *podcache.Cache) {
		create := func(submission string) podcache.Creation {
			results, err := c.Create(t.Context(), newPods(train, submission, 1))
			require.Equal(t, results[0].Err, err)
			synctest.Wait()
			return results[0]
		}
		create("old")
		require.ErrorIs(t, create("new").Err, podcache.ErrNameTaken)
		assert.Equal(t, podcache.Stats{Observed: 1}, c.Stats())
		deleteJob(t, client, c)
		assert.Equal(t, podcache.Created, create("new").Outcome)
	})
}
