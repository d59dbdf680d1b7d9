package stories

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	k8stesting "k8s.io/client-go/testing"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
)

// plain is a Steward on client-go's fake, stepped by hand.
type plain struct {
	*podsteward.Steward
	t      *testing.T
	client *fake.Clientset
	spec   podsteward.Spec
	// lingering makes deletes succeed without removing the pod.
	lingering bool
}

func onFake(t *testing.T, members int, story func(*testing.T, *plain)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		p := &plain{t: t, client: fake.NewClientset(), spec: specOf(members)}
		p.client.PrependReactor("delete", "pods", func(k8stesting.Action) (bool, runtime.Object, error) { return p.lingering, nil, nil })
		store, err := lifecycle.NewConfigMapStore(p.client.CoreV1(), lifecycle.ConfigMapOptions{})
		require.NoError(t, err)
		p.Steward = attached(t.Context(), t, p.client, store, podsteward.Options{}, func(grouping.Job) {})
		story(t, p)
	})
}

func (p *plain) sync() lifecycle.Status {
	synctest.Wait()
	result, err := p.Sync(p.t.Context(), job, p.spec)
	require.NoError(p.t, err)
	return result.Status
}

func (p *plain) pods() []corev1.Pod {
	list, err := p.client.CoreV1().Pods(job.Namespace).List(p.t.Context(), metav1.ListOptions{})
	require.NoError(p.t, err)
	return list.Items
}

func (p *plain) setPhase(phase corev1.PodPhase) {
	for _, pod := range p.pods() {
		pod.Status.Phase = phase
		_, err := p.client.CoreV1().Pods(job.Namespace).UpdateStatus(p.t.Context(), &pod, metav1.UpdateOptions{})
		require.NoError(p.t, err)
	}
}

func (p *plain) letGo() {
	for _, pod := range p.pods() {
		require.NoError(p.t, p.client.Tracker().Delete(corev1.SchemeGroupVersion.WithResource("pods"), pod.Namespace, pod.Name))
	}
}

func (p *plain) count(verb string) (n int) {
	for _, action := range p.client.Actions() {
		if action.Matches(verb, "pods") {
			n++
		}
	}
	return n
}

func TestOnThePlainFakeAnAbortedJobDoesNotComplete(t *testing.T) {
	onFake(t, 3, func(t *testing.T, p *plain) {
		started := p.sync()
		p.lingering = true
		_, err := p.Abort(t.Context(), job, started.CurrentRun(), "")
		require.NoError(t, err)
		p.sync()

		p.setPhase(corev1.PodSucceeded)
		_, err = p.Report(t.Context(), grouping.Submission{Job: job, ID: started.Submission}, lifecycle.Succeeded, lifecycle.Cause{})
		require.ErrorIs(t, err, lifecycle.ErrBackward)
		assert.Equal(t, lifecycle.Aborting, p.sync().State)

		p.letGo()
		assert.Equal(t, lifecycle.Aborted, p.sync().State)
	})
}

func TestOnThePlainFakeEveryPodIsCountedAndDeletedInOnePass(t *testing.T) {
	onFake(t, 40, func(t *testing.T, p *plain) {
		started := p.sync()
		p.sync()
		assert.Equal(t, 40, p.CacheStats().Observed)
		assert.Equal(t, 40, p.count("create"))

		_, err := p.Abort(t.Context(), job, started.CurrentRun(), "")
		require.NoError(t, err)
		p.sync()
		assert.Empty(t, p.pods())
		assert.Equal(t, lifecycle.Aborted, p.sync().State)
		assert.Equal(t, 40, p.count("delete"))
	})
}

func TestOnThePlainFakeAnOldRunsPodsDoNotFailTheNewOne(t *testing.T) {
	onFake(t, 2, func(t *testing.T, p *plain) {
		old := p.sync()
		p.lingering = true
		for p.spec.Revision < 3 {
			p.spec.Revision++
			p.sync()
		}
		p.setPhase(corev1.PodFailed)
		assert.Equal(t, lifecycle.Restarting, p.sync().State)
		assert.Equal(t, 2, p.count("create"), "the new submission waits for the old")

		p.letGo()
		assert.Equal(t, int64(3), p.sync().Revision)
		_, err := p.Report(t.Context(), grouping.Submission{Job: job, ID: old.Submission}, lifecycle.Failed, lifecycle.Cause{})
		require.ErrorIs(t, err, lifecycle.ErrStale)
		p.setPhase(corev1.PodSucceeded)
		assert.Equal(t, lifecycle.Succeeded, p.sync().State)
	})
}
