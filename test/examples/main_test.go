// Package examples_test runs the executor, sqlruns, allocation and buildrunner binaries, each with only
// the rights of its role.yaml, against a real API server, scheduler and Job controller.
package examples_test

import (
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"
	"sigs.k8s.io/yaml"

	"github.com/podsteward/podsteward/test/internal/process"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

// patience bounds every wait. Only a failing test waits that long.
const patience = 2 * time.Minute

var (
	executorBinary, sqlrunsBinary, allocationBinary = process.Example("executor"), process.Example("sqlruns"), process.Example("allocation")

	waitUntil = realcluster.Poll{Interval: 100 * time.Millisecond, Timeout: patience}.Until

	podsResource       = corev1.SchemeGroupVersion.WithResource("pods")
	servicesResource   = corev1.SchemeGroupVersion.WithResource("services")
	configMapsResource = corev1.SchemeGroupVersion.WithResource("configmaps")
	jobsResource       = schema.GroupVersionResource{Group: "batch", Version: "v1", Resource: "jobs"}
)

func TestMain(m *testing.M) {
	realcluster.SetParallel(24)
	os.Exit(realcluster.Main(m, realcluster.Options{
		Scheduler:   true,
		Controllers: []string{"garbage-collector-controller", "job-controller"},
		// Where etcd is new enough for streaming lists, an informer needs no right to list.
		APIServerFlags: []string{"--feature-gates=WatchList=false"},
	}))
}

// userOf returns a user with the example's documented rights, in every namespace if none is given.
func userOf(t *testing.T, example, namespace string) realcluster.Access {
	text, err := os.ReadFile(filepath.Join(process.Checkout(), "examples", example, "role.yaml"))
	require.NoError(t, err)
	var role rbacv1.Role
	require.NoError(t, yaml.UnmarshalStrict(text, &role))
	return realcluster.Shared().User(t, namespace, role.Rules...)
}

func objectsOf(t *testing.T, namespace string, resource schema.GroupVersionResource) metadata.ResourceInterface {
	client, err := metadata.NewForConfig(realcluster.Shared().Config)
	require.NoError(t, err)
	return client.Resource(resource).Namespace(namespace)
}

// names lists the objects of these resources that match the selector.
func names(t *testing.T, namespace, selector string, resources ...schema.GroupVersionResource) (found []string) {
	for _, resource := range resources {
		list, err := objectsOf(t, namespace, resource).List(t.Context(), metav1.ListOptions{LabelSelector: selector})
		require.NoError(t, err)
		for _, item := range list.Items {
			found = append(found, item.Name)
		}
	}
	return found
}

// watchCreates returns a function that gives, for a value of the label, the resource
// version at which each object with that value was created.
func watchCreates(t *testing.T, namespace string, resource schema.GroupVersionResource, label string) func(value string) []int {
	// The namespace is new, so the watch may start from any version.
	watcher, err := objectsOf(t, namespace, resource).Watch(t.Context(), metav1.ListOptions{ResourceVersion: "0"})
	require.NoError(t, err)
	var mu sync.Mutex
	created := map[string][]int{}
	go func() {
		for event := range watcher.ResultChan() {
			if obj, ok := event.Object.(metav1.Object); ok && event.Type == watch.Added {
				version, _ := strconv.Atoi(obj.GetResourceVersion()) // etcd's revision
				mu.Lock()
				created[obj.GetLabels()[label]] = append(created[obj.GetLabels()[label]], version)
				mu.Unlock()
			}
		}
	}()
	return func(value string) []int {
		mu.Lock()
		defer mu.Unlock()
		return created[value]
	}
}
