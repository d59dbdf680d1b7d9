package grouping_test

import (
	"context"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/tools/cache"
	"pgregory.net/rapid"

	"github.com/podsteward/podsteward/grouping"
)

func stamp[T metav1.Object](t require.TestingT, obj T, name string, sub grouping.Submission) T {
	obj.SetName(name)
	require.NoError(t, grouping.Scheme{}.Stamp(obj, sub, ""))
	return obj
}

func names[T metav1.Object](objects []T) (names []string) {
	for _, obj := range objects {
		names = append(names, obj.GetName())
	}
	return names
}

func TestIndexFollowsAServiceInformer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := fake.NewClientset(
			stamp(t, &corev1.Service{}, "headless", grouping.Submission{Job: train}),
			stamp(t, &corev1.Service{}, "old-ui", first),
			stamp(t, &corev1.Service{}, "new-ui", second),
		)
		var index grouping.Index[*corev1.Service]
		factory := informers.NewSharedInformerFactory(client, 0)
		_, err := factory.Core().V1().Services().Informer().AddEventHandler(&index)
		require.NoError(t, err)
		ctx, cancel := context.WithCancel(t.Context())
		defer factory.Shutdown()
		defer cancel()
		factory.Start(ctx.Done())
		factory.WaitForCacheSync(ctx.Done())
		synctest.Wait()

		assert.Equal(t, []string{"headless", "old-ui", "new-ui"}, names(index.Job(train)))
		assert.Equal(t, []string{"new-ui"}, names(index.Submission(second)))
		assert.Equal(t, []string{"old-ui"}, names(index.OtherSubmissions(second)))

		services := client.CoreV1().Services("ns")
		require.NoError(t, services.Delete(ctx, "old-ui", metav1.DeleteOptions{}))
		_, err = services.Update(ctx, &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "new-ui"}}, metav1.UpdateOptions{})
		require.NoError(t, err)
		synctest.Wait()
		assert.Equal(t, []string{"headless"}, names(index.Job(train)))
		assert.Equal(t, []string{"new-ui"}, names(index.Unkeyed()))
	})
}

func TestObjectsOfDifferentKindsMayShareAName(t *testing.T) {
	custom := func(apiVersion, kind string) metav1.Object {
		return stamp(t, &unstructured.Unstructured{Object: map[string]any{"apiVersion": apiVersion, "kind": kind}}, "train", first)
	}
	objects := []metav1.Object{
		stamp(t, &corev1.ConfigMap{}, "train", first),
		custom("batch.volcano.sh/v1alpha1", "Job"),
		custom("example.com/v1", "Job"),
		stamp(t, &corev1.Service{}, "train", first),
	}
	index := grouping.NewIndex[metav1.Object]()
	for _, obj := range objects {
		assert.True(t, index.Set(obj))
	}
	assert.Equal(t, objects, index.Submission(first))

	index.Delete(custom("example.com/v2", "Job"))
	index.Delete(stamp(t, &corev1.Service{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Service"}}, "train", first))
	assert.Equal(t, objects[:2], index.Submission(first))
}

func TestDeleteGoesByNameAndSparesASuccessor(t *testing.T) {
	index := grouping.NewIndex[*corev1.Pod]()
	old := stamp(t, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: "old"}}, "driver", first)
	successor := stamp(t, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: "new"}}, "driver", second)
	index.OnAdd(old, false)
	index.OnUpdate(old, successor)
	index.OnDelete(old)
	assert.Equal(t, []*corev1.Pod{successor}, index.Job(train))

	unlabeled := successor.DeepCopy()
	unlabeled.Labels = nil
	index.OnDelete(cache.DeletedFinalStateUnknown{Key: "ns/driver", Obj: unlabeled})
	assert.Zero(t, index.Len())
}

func TestHandlersIgnoreWhatIsNotAnObjectOfTheirType(t *testing.T) {
	index := grouping.NewIndex[*corev1.Pod]()
	index.Set(stamp(t, &corev1.Pod{}, "a", first))
	for _, obj := range []any{nil, (*corev1.Pod)(nil), stamp(t, &corev1.Service{}, "a", second), cache.DeletedFinalStateUnknown{}} {
		index.OnAdd(obj, false)
		index.OnDelete(obj)
	}
	assert.Equal(t, 1, index.Len())
	assert.Len(t, index.Submission(first), 1)
}

func TestAnEmptyFieldIsNeverAWildcard(t *testing.T) {
	index := grouping.NewIndex[*corev1.Pod](grouping.Presets()...)
	for name, labels := range map[string]pairs{
		"queued":   {"applicationId": "app", "yunikorn.apache.org/queue": "root.a"},
		"unqueued": {"applicationId": "app"},
		"plain":    nil,
	} {
		pod := podWith(labels, nil)
		pod.Name = name
		assert.Equal(t, labels != nil, index.Set(pod))
	}
	assert.Equal(t, []string{"unqueued"}, names(index.Job(grouping.Job{Namespace: "ns", Name: "app"})))
	assert.Equal(t, []string{"unqueued"}, names(index.Project(grouping.Project{Namespace: "ns"})))
	assert.Equal(t, []string{"plain"}, names(index.Unkeyed()))
	assert.Empty(t, index.Project(grouping.Project{}))
	assert.Empty(t, index.Job(grouping.Job{}))
	assert.Empty(t, index.Submission(grouping.Submission{}))
	assert.Empty(t, index.OtherSubmissions(grouping.Submission{ID: "s1"}))
}

func TestIndexAgreesWithAScan(t *testing.T) {
	pick := func(t *rapid.T, values ...string) string { return rapid.SampledFrom(values).Draw(t, "value") }
	drawSubmission := func(t *rapid.T) grouping.Submission {
		job := grouping.Job{Namespace: pick(t, "n1", "n2"), Project: pick(t, "p1", "p2"), Name: pick(t, "j1", "j2")}
		return grouping.Submission{Job: job, ID: pick(t, "", "s1", "s2")}
	}
	rapid.Check(t, func(t *rapid.T) {
		index, model := grouping.NewIndex[*corev1.Pod](), map[string]*corev1.Pod{}
		scan := func(wants func(grouping.Submission) bool) []*corev1.Pod {
			return slices.DeleteFunc(slices.Collect(maps.Values(model)), func(pod *corev1.Pod) bool {
				sub, _ := grouping.Scheme{}.Read(pod)
				return !wants(sub)
			})
		}
		for range 60 {
			pod := stamp(t, &corev1.Pod{}, pick(t, "a", "b", "c", "d", "e", "f"), drawSubmission(t))
			key := pod.Namespace + "/" + pod.Name
			switch pick(t, "set", "set", "strip", "delete") {
			case "delete":
				index.Delete(pod)
				delete(model, key)
			case "strip":
				pod.Labels = nil
				fallthrough
			default:
				index.Set(pod)
				model[key] = pod
			}

			q := drawSubmission(t)
			require.Equal(t, len(model), index.Len())
			require.ElementsMatch(t, scan(func(s grouping.Submission) bool { return s == q }), index.Submission(q))
			require.ElementsMatch(t, scan(func(s grouping.Submission) bool { return s.Job == q.Job }), index.Job(q.Job))
			require.ElementsMatch(t, scan(func(s grouping.Submission) bool { return s.Job.Name == "" }), index.Unkeyed())
			require.ElementsMatch(t, scan(func(s grouping.Submission) bool {
				return s.Job == q.Job && s.ID != q.ID && s.ID != ""
			}), index.OtherSubmissions(q))
			require.ElementsMatch(t, scan(func(s grouping.Submission) bool {
				return s.Job.Namespace == q.Job.Namespace && s.Job.Project == q.Job.Project
			}), index.Project(grouping.Project{Namespace: q.Job.Namespace, Name: q.Job.Project}))
		}
	})
}

func TestReadersNeverSeeAMoveHalfDone(t *testing.T) {
	const size = 8
	index := grouping.NewIndex[*corev1.Pod]()
	other := grouping.Submission{Job: grouping.Job{Namespace: "ns", Project: "vision", Name: "other"}}
	for i := range size {
		index.Set(stamp(t, &corev1.Pod{}, strconv.Itoa(i), first))
	}
	var writers sync.WaitGroup
	for i := range size {
		name := strconv.Itoa(i)
		versions := []*corev1.Pod{stamp(t, &corev1.Pod{}, name, first), stamp(t, &corev1.Pod{}, name, second), stamp(t, &corev1.Pod{}, name, other)}
		writers.Go(func() {
			for n := range 1000 {
				index.Set(versions[n%len(versions)])
				if n%10 == 0 {
					assert.Len(t, names(index.Project(grouping.Project{Namespace: "ns", Name: "vision"})), size)
					assert.Len(t, index.Snapshot().Projects, 1)
				}
			}
		})
	}
	writers.Wait()
	assert.Len(t, index.Submission(first), size)
}

func heapBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // what a sync.Pool holds survives one collection
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestMemoryDoesNotGrowAsJobsComeAndGo(t *testing.T) {
	index := grouping.NewIndex[*corev1.Pod]()
	// Waves are small, since a Go map may double at any of them before it finds its size.
	wave := func(first int) {
		pods := make([]*corev1.Pod, 100)
		for i := range pods {
			// A third each: one large job, many jobs of one project, many projects.
			name, project, job := strconv.Itoa(first+i), "vision", "train"
			switch i % 3 {
			case 1:
				job = name
			case 2:
				project = name
			}
			pods[i] = podWith(pairs{"podsteward.dev/project": project, "podsteward.dev/job": job}, nil)
			pods[i].Name = name
			index.Set(pods[i])
		}
		for _, pod := range pods {
			index.Delete(pod)
		}
	}
	wave(0)
	before := heapBytes()
	for n := range 500 {
		wave(100 * n)
	}
	assert.Less(t, heapBytes()-before, int64(250_000))
	assert.Zero(t, index.Len())
}

func TestObjectsOfTwoKindsNeverReplaceEachOther(t *testing.T) {
	partial := func(version, kind string) metav1.Object {
		return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: version, Kind: kind}}
	}
	for name, pair := range map[string][2]metav1.Object{
		"typed":                       {&corev1.Service{}, &corev1.ConfigMap{}},
		"controller-runtime metadata": {partial("v1", "Service"), partial("v1", "ConfigMap")},
		"client-go metadata":          {partial("meta.k8s.io/v1", "PartialObjectMetadata"), partial("meta.k8s.io/v1", "PartialObjectMetadata")},
		"metadata with no kind":       {partial("", ""), partial("", "")},
		"bare metadata":               {&metav1.ObjectMeta{}, &metav1.ObjectMeta{}},
	} {
		index := grouping.NewIndex[metav1.Object]()
		for i, obj := range pair {
			obj.SetUID(types.UID(strconv.Itoa(i)))
			index.OnAdd(stamp(t, obj, "train", first), false)
		}
		assert.Len(t, index.Job(train), 2, name)
		index.OnDelete(pair[0])
		assert.Equal(t, pair[1:], index.Job(train), name)
	}
}

func TestARelistThatShowsANameReusedLeavesOneObject(t *testing.T) {
	index := grouping.NewIndex[metav1.Object]()
	old, successor := stamp(t, &metav1.ObjectMeta{UID: "1"}, "a", first), stamp(t, &metav1.ObjectMeta{UID: "2"}, "a", first)
	index.OnAdd(old, false)
	index.OnUpdate(old, successor)
	assert.Equal(t, []metav1.Object{successor}, index.Job(train))
}

func BenchmarkIndexUpdate(b *testing.B) {
	for _, size := range []int{8, 10_000} {
		b.Run(fmt.Sprintf("job of %d", size), func(b *testing.B) {
			index := grouping.NewIndex[*corev1.Pod]()
			for i := range size {
				index.Set(stamp(b, &corev1.Pod{}, strconv.Itoa(i), first))
			}
			pod := stamp(b, &corev1.Pod{}, "0", first)
			b.ReportAllocs()
			for b.Loop() {
				index.Set(pod)
			}
		})
	}
}

func TestASubscriberHearsOfBothJobsAfterTheIndexHasChanged(t *testing.T) {
	var index grouping.Index[*corev1.Pod]
	var heard []string
	cancel := index.Subscribe(func(job grouping.Job) { heard = append(heard, fmt.Sprint(job.Name, len(index.Job(job)))) })
	podOf := func(name string) *corev1.Pod {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "pod"}}
		require.NoError(t, grouping.Scheme{}.Stamp(pod, grouping.Submission{Job: grouping.Job{Namespace: "ns", Project: "p", Name: name}}, ""))
		return pod
	}
	index.Set(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "unkeyed"}})
	index.Set(podOf("a"))
	index.Set(podOf("b"))
	index.Delete(podOf("b"))
	index.Delete(podOf("b"))
	cancel()
	index.Set(podOf("a"))
	assert.Equal(t, []string{"a1", "a0", "b1", "b0"}, heard)
}
