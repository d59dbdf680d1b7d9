package examples_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	"github.com/podsteward/podsteward/test/internal/process"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

var (
	buildrunnerBinary = process.Example("buildrunner")
	secretsResource   = corev1.SchemeGroupVersion.WithResource("secrets")
)

// buildHistory has each write to a namespace's objects, by etcd's revision.
type buildHistory struct {
	mu     sync.Mutex
	events map[int]watch.Event
}

func watchBuilds(t *testing.T, namespace string) *buildHistory {
	client, err := dynamic.NewForConfig(realcluster.Shared().Config)
	require.NoError(t, err)
	h := &buildHistory{events: map[int]watch.Event{}}
	for _, resource := range []schema.GroupVersionResource{podsResource, servicesResource, secretsResource, configMapsResource} {
		watcher, err := client.Resource(resource).Namespace(namespace).Watch(t.Context(), metav1.ListOptions{ResourceVersion: "0"})
		require.NoError(t, err)
		go func() {
			for event := range watcher.ResultChan() {
				if obj, ok := event.Object.(*unstructured.Unstructured); ok {
					revision, _ := strconv.Atoi(obj.GetResourceVersion())
					h.mu.Lock()
					h.events[revision] = event
					h.mu.Unlock()
				}
			}
		}()
	}
	return h
}

// buildReplay is where a history ends, and the rules that it broke on the way.
type buildReplay struct {
	phase      string
	live       map[types.UID]*unstructured.Unstructured
	pods       int
	violations []string
}

func (h *buildHistory) replay() buildReplay {
	h.mu.Lock()
	defer h.mu.Unlock()
	r := buildReplay{live: map[types.UID]*unstructured.Unstructured{}}
	for _, revision := range slices.Sorted(maps.Keys(h.events)) {
		event := h.events[revision]
		switch obj := event.Object.(*unstructured.Unstructured); {
		case obj.GetKind() == "ConfigMap":
			var record struct{ Phase string }
			text, _, _ := unstructured.NestedString(obj.Object, "data", "status")
			_ = json.Unmarshal([]byte(text), &record) // a damaged one has no phase, for which the test waits in vain
			if r.phase = record.Phase; r.phase == "canceled" && len(r.live) > 0 {
				r.violations = append(r.violations, fmt.Sprintf("canceled while %d objects remain", len(r.live)))
			}
		case event.Type == watch.Deleted:
			delete(r.live, obj.GetUID())
		case event.Type == watch.Added:
			for _, other := range r.live {
				if !maps.Equal(other.GetLabels(), obj.GetLabels()) {
					r.violations = append(r.violations, obj.GetName()+" was created beside "+other.GetName())
				}
			}
			if r.live[obj.GetUID()] = obj; obj.GetKind() == "Pod" {
				r.pods++
			}
		}
	}
	return r
}

func TestBuildrunnerKilledAtAnyWriteCancelsAndRetriesInOrder(t *testing.T) {
	t.Parallel()
	user := userOf(t, "buildrunner", "")
	counter := &killer{}
	runOneBuild(t, user, counter)
	require.GreaterOrEqual(t, counter.writes, 25, "each object and each phase takes a write")
	for at := 1; at <= counter.writes; at++ {
		for _, lands := range []bool{false, true} {
			t.Run(fmt.Sprint("write ", at, " lands ", lands), func(t *testing.T) {
				t.Parallel()
				runOneBuild(t, user, &killer{at: at, lands: lands})
			})
		}
	}
}

// runOneBuild cancels a build's first attempt, has a shard of the second fail, and lets the third pass.
func runOneBuild(t *testing.T, user realcluster.Access, k *killer) {
	namespace := realcluster.Shared().Namespace(t)
	history := watchBuilds(t, namespace)
	var attempt atomic.Int32
	realcluster.Shared().Kubelet().Play(t, namespace, realcluster.Behavior{Exit: func(pod *corev1.Pod) (int32, bool) {
		if attempt.Load() == 2 {
			return 1, strings.HasSuffix(pod.Name, "-0")
		}
		return 0, attempt.Load() == 3
	}})
	run := func(kubeconfig string, args ...string) *process.Process {
		return process.Run(t, buildrunnerBinary, append([]string{"-kubeconfig", kubeconfig, "-namespace", namespace}, args...)...)
	}
	kubeconfig := kubeconfigFor(t, serve(t, k.guard(proxyFor(t, user))))
	k.mu.Lock()
	k.process = run(kubeconfig, "serve")
	k.mu.Unlock()
	restart := sync.OnceFunc(func() { run(user.Kubeconfig, "serve") })
	await := func(what string, done func(buildReplay) bool) {
		waitUntil(t, what, func() bool {
			if k.process.Exited() {
				restart()
			}
			return done(history.replay())
		})
	}
	command := func(until string, args ...string) {
		p := run(user.Kubeconfig, append(args, "web", "41")...)
		require.Zero(t, p.Wait(t, patience), p.Stderr())
		await("the build is "+until, func(r buildReplay) bool { return r.phase == until })
	}

	command("running", "-image", "tests", "-shards", "2", "submit")
	command("canceled", "cancel")
	attempt.Store(2)
	command("failed", "retry")
	attempt.Store(3)
	command("passed", "retry")
	await("only the finished pods are left", func(r buildReplay) bool { return r.pods >= 6 && len(r.live) == 2 })

	assert.Empty(t, history.replay().violations)
	assert.Equal(t, 6, history.replay().pods)
	list := run(user.Kubeconfig, "list")
	require.Zero(t, list.Wait(t, patience), list.Stderr())
	assert.Contains(t, list.Stdout(), `build "41", attempt 3: passed`)
}
