package stories

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/podcache"
	"github.com/podsteward/podsteward/podtest"
)

// A real kubelet can leave such a pod Succeeded, with no reason and no condition.
func TestExit0AfterAnEvictionForThePodsOwnStorageLimitIsNoSuccess(t *testing.T) {
	volume, container := template.DeepCopy(), template.DeepCopy()
	volume.Spec.Volumes = []corev1.Volume{{Name: "scratch", VolumeSource: corev1.VolumeSource{
		EmptyDir: &corev1.EmptyDirVolumeSource{SizeLimit: ptr.To(resource.MustParse("1Mi"))},
	}}}
	container.Spec.Containers[0].Resources.Limits = corev1.ResourceList{corev1.ResourceEphemeralStorage: resource.MustParse("1Mi")}
	for name, c := range map[string]struct {
		pod       *corev1.Pod
		message   string
		afterExit time.Duration
		want      string
	}{
		"an emptyDir":             {volume, `Usage of EmptyDir volume "scratch" exceeds the limit "1Mi". `, -5 * time.Second, "Failed StorageExceeded"},
		"a container's limit":     {container, `Container main exceeded its local ephemeral storage limit "1Mi". `, -5 * time.Second, "Failed StorageExceeded"},
		"the exit had come first": {volume, `Usage of EmptyDir volume "scratch" exceeds the limit "1Mi". `, 2 * time.Second, "Succeeded "},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, 1, func(t *testing.T, w *world) {
				w.spec.Pod = func(context.Context, podsteward.Member) (*corev1.Pod, error) { return c.pod, nil }
				w.opts.Hooks.Events, w.script = podsteward.FetchEvents(w.client.CoreV1()), always(podtest.Script{After: time.Minute})
				w.start()
				pod := w.pods()[0]
				_, err := w.cluster.CoreV1().Events(job.Namespace).Create(t.Context(), &corev1.Event{
					ObjectMeta: metav1.ObjectMeta{Name: "evicted"}, Reason: "Evicted", Type: corev1.EventTypeWarning, Message: c.message,
					InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
					FirstTimestamp: metav1.NewTime(time.Now().Add(time.Minute + c.afterExit)),
				}, metav1.CreateOptions{})
				require.NoError(t, err)

				status := w.after(5 * time.Minute)
				assert.Equal(t, c.want, string(status.State)+" "+status.Reason)
				trimmed, err := podcache.Trim(&pod)
				require.NoError(t, err)
				assert.True(t, podstate.MayBeKilledSilently(trimmed.(*corev1.Pod)), "Trim keeps the limit")
			})
		})
	}
}
