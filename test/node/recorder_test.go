//go:build realnode

package node

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/internal/test/recorded"
	"github.com/podsteward/podsteward/test/internal/process"
)

// recorder keeps every state of a namespace's pods, and their events.
type recorder struct {
	mu      sync.Mutex
	history recorded.History
	last    map[types.UID]*corev1.Pod
	// deletedByTest holds the pods whose deletion is not the Steward's.
	deletedByTest map[types.UID]bool
}

// startRecorder watches a namespace from a resource version until the test ends.
func startRecorder(t *testing.T, namespace, version string, history recorded.History) *recorder {
	r := &recorder{history: history, last: map[types.UID]*corev1.Pod{}, deletedByTest: map[types.UID]bool{}}
	var watching sync.WaitGroup
	t.Cleanup(watching.Wait)
	for _, resource := range []string{"pods", "events"} {
		source := cache.NewListWatchFromClient(client.CoreV1().RESTClient(), resource, namespace, fields.Everything())
		watcher, err := watchtools.NewRetryWatcherWithContext(t.Context(), version, source)
		require.NoError(t, err)
		watching.Go(func() {
			for change := range watcher.ResultChan() {
				if change.Type == watch.Error {
					t.Errorf("the watch of %s failed: %v", resource, change.Object)
				}
				r.observe(change.Object, change.Type == watch.Deleted)
			}
		})
	}
	return r
}

func (r *recorder) observe(object runtime.Object, gone bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	step := recorded.Step{At: time.Now()}
	switch object := object.(type) {
	case *corev1.Event:
		step.Event = object
	case *corev1.Pod:
		if object.Labels["podsteward.dev/job"] == "" {
			return
		}
		step.Pod, step.Gone = object, gone
		if previous := r.last[object.UID]; previous != nil && !r.deletedByTest[object.UID] {
			forced := terminating(object) && *object.DeletionGracePeriodSeconds == 0 && !podstate.Finished(object)
			step.BySteward = !terminating(previous) && (terminating(object) || gone) || forced && !gone
		}
		r.last[object.UID] = object
	default:
		return
	}
	r.history.Steps = append(r.history.Steps, step)
}

// noteAbort and noteDeletion are called just before the test does that.
func (r *recorder) noteAbort() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.history.Steps = append(r.history.Steps, recorded.Step{At: time.Now(), Abort: true})
}

func (r *recorder) noteDeletion(pod *corev1.Pod) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.deletedByTest[pod.UID] = true
}

// snapshot returns the history so far, without the events of other objects.
func (r *recorder) snapshot() recorded.History {
	r.mu.Lock()
	defer r.mu.Unlock()
	history := r.history
	history.Steps = slices.DeleteFunc(slices.Clone(history.Steps), func(step recorded.Step) bool {
		return step.Event != nil && r.last[step.Event.InvolvedObject.UID] == nil
	})
	return history
}

// save writes the history into the checkout.
func (r *recorder) save(ctx context.Context) error {
	history := r.snapshot()
	pods := history.Pods()
	if len(pods) == 0 {
		return fmt.Errorf("history %s has no pod", history.Name)
	}
	node, err := client.CoreV1().Nodes().Get(ctx, pods[0].Last().Spec.NodeName, metav1.GetOptions{})
	if err != nil {
		return err
	}
	history.Kubelet = node.Status.NodeInfo.KubeletVersion
	data, err := history.Encode()
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(process.Checkout(), "internal", "test", "recorded", "testdata", history.Name+recorded.Extension), data, 0o644)
}

// String has a line for each step, for the log of a failed test.
func (r *recorder) String() string {
	var text strings.Builder
	for _, step := range r.snapshot().Steps {
		text.WriteString(step.String() + "\n")
	}
	return text.String()
}
