package deletion

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/podcache"
	"github.com/podsteward/podsteward/podtest"
)

// cache returns a synced cache, and its client.
func (w *world) cache(scheme grouping.Scheme) (*podcache.Cache, *podtest.Client) {
	client := w.cluster.NewClient("cache")
	cache, err := podcache.New(client.CoreV1(), podcache.Options{Scheme: scheme})
	require.NoError(w.t, err)
	informer := coreinformers.NewPodInformer(client, "ns", 0, nil)
	require.NoError(w.t, cache.Attach(informer))
	go informer.RunWithContext(w.t.Context())
	time.Sleep(time.Second)
	return cache, client
}

// landLate has the client's next create get no answer, and take effect after delay.
func landLate(client *podtest.Client, delay time.Duration) {
	var heal func()
	heal = client.Intercept(func(_ context.Context, r podtest.Request, next func() error) error {
		if r.Verb != "create" {
			return next()
		}
		heal()
		time.AfterFunc(delay, func() { _ = next() })
		return apierrors.NewTimeoutError("no answer", 0)
	})
}

func TestADeleterTakesItsCachesSchemeAndRefusesAnother(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		schemeOf := func(key string) grouping.Scheme {
			scheme, err := grouping.NewScheme(grouping.Layout{Job: []grouping.Source{grouping.Label(key)}})
			require.NoError(t, err)
			return scheme
		}
		cache, _ := w.cache(schemeOf("build"))
		w.create(first, "p", unbound, func(pod *corev1.Pod) { pod.Labels = map[string]string{"build": "b"} })
		result, err := w.deleter(Options{Marker: cache}).Delete(t.Context(), Job(grouping.Job{Namespace: "ns", Name: "b"}, nil))
		require.NoError(t, err)
		assert.Equal(t, "1 of 1 pods gone", result.String())

		w.deleter(Options{Marker: cache, Scheme: schemeOf("build")})
		_, err = New(w.client.CoreV1(), Options{Marker: cache, Scheme: schemeOf("run")})
		require.ErrorContains(t, err, "Scheme differs")
	})
}

func TestATeardownWaitsForItsCachesCreates(t *testing.T) {
	for name, target := range map[string]func(*corev1.Pod) Target{
		"job":        func(*corev1.Pod) Target { return Job(train, nil) },
		"submission": func(*corev1.Pod) Target { return Submission(first, nil) },
		"pod":        func(pod *corev1.Pod) Target { return Pods(pod) },
	} {
		for _, delay := range []time.Duration{20 * time.Second, time.Hour} {
			t.Run(fmt.Sprint(name, " ", delay), func(t *testing.T) {
				inWorld(t, func(t *testing.T, w *world) {
					cache, client := w.cache(grouping.Scheme{})
					client.SetLag(time.Hour)
					landLate(client, delay)
					pod := newPod(t, first, "p", unbound)
					_, err := cache.Create(t.Context(), []*corev1.Pod{pod})
					require.Error(t, err)
					d := w.deleter(Options{Marker: cache})
					result, err := d.Step(t.Context(), target(pod))
					require.NoError(t, err)
					assert.Contains(t, result.String(), "1 may still be created")

					result, err = d.Delete(t.Context(), target(pod))
					require.NoError(t, err)
					assert.InDelta(t, min(delay, time.Minute).Seconds()+7, result.Waited.Seconds(), 7)
					_, err = w.admin.Get(t.Context(), "p", metav1.GetOptions{})
					assert.True(t, apierrors.IsNotFound(err), err)
				})
			})
		}
	}
}

func TestATeardownWaitsForACreateThatWasSentTwice(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		cache, client := w.cache(grouping.Scheme{})
		landLate(client, 20*time.Second)
		pods := []*corev1.Pod{newPod(t, first, "p", unbound)}
		_, err := cache.Create(t.Context(), pods)
		require.Error(t, err)
		_, err = cache.Create(t.Context(), pods)
		require.NoError(t, err)
		result, err := w.deleter(Options{Marker: cache}).Delete(t.Context(), Job(train, nil))
		require.NoError(t, err)
		assert.Equal(t, "2 of 2 pods gone", result.String())
	})
}

func TestATeardownDoesNotWaitForACreateThatItSpares(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		cache, client := w.cache(grouping.Scheme{})
		landLate(client, time.Hour)
		_, err := cache.Create(t.Context(), []*corev1.Pod{newPod(t, second, "p")})
		require.Error(t, err)
		spareAll := func(context.Context) (func(metav1.Object) bool, error) {
			return func(metav1.Object) bool { return true }, nil
		}
		w.start(w.deleter(Options{Marker: cache}), Job(train, spareAll)).requireDone()
		w.start(w.deleter(Options{Marker: cache}), Submission(first, nil)).requireDone()
	})
}

func TestAPodCanBeCreatedAgainOnceItIsConfirmedGone(t *testing.T) {
	for name, before := range map[string]func(*world, *podtest.Client){
		"shown":             func(*world, *podtest.Client) { synctest.Wait() },
		"not shown yet":     func(_ *world, client *podtest.Client) { client.SetLag(time.Minute) },
		"deleted by others": func(w *world, client *podtest.Client) { client.SetLag(time.Minute); w.release("p") },
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				cache, client := w.cache(grouping.Scheme{})
				if name == "not shown yet" {
					before(w, client)
				}
				pods := []*corev1.Pod{newPod(t, first, "p", unbound)}
				_, err := cache.Create(t.Context(), pods)
				require.NoError(t, err)
				synctest.Wait()
				before(w, client)
				client.SetLag(time.Minute)
				_, err = w.deleter(Options{Marker: cache}).Delete(t.Context(), Job(train, nil))
				require.NoError(t, err)
				assert.Empty(t, cache.Job(train))
				assert.Zero(t, cache.Stats())

				_, err = cache.Create(t.Context(), pods)
				require.NoError(t, err)
				for range 3 {
					entries := cache.Job(train)
					require.Len(t, entries, 1)
					assert.Equal(t, w.get("p").UID, entries[0].Pod.UID)
					time.Sleep(time.Minute)
				}
				assert.Equal(t, podcache.Stats{Observed: 1}, cache.Stats())
			})
		})
	}
}

func TestStepsCostListsInStepWithThePods(t *testing.T) {
	for _, n := range []int{500, 5000} {
		inWorld(t, func(t *testing.T, w *world) {
			w.createMany(n, unbound)
			d := w.deleter(Options{})
			for done := false; !done; {
				result, err := d.Step(t.Context(), Job(train, nil))
				require.NoError(t, err)
				done = result.Done()
			}
			assert.Equal(t, n, w.calls("delete"))
			assert.LessOrEqual(t, w.calls("list"), n/500+2)
		})
	}
}

func TestAStepMakesNoCallWhileTheCacheShowsThePodsTerminating(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		pods := w.createMany(50)
		cache, _ := w.cache(grouping.Scheme{})
		d := w.deleter(Options{Marker: cache})
		step := func() Result {
			synctest.Wait()
			result, err := d.Step(t.Context(), Job(train, nil))
			require.NoError(t, err)
			return result
		}
		step()
		w.patch("p-0", dropLabels)
		w.releaseOver(10*time.Second, pods, func() { assert.False(t, step().Done()) })
		assert.Equal(t, "49 of 50 pods gone; 1 within the grace period", step().String())
		w.release("p-0")
		assert.True(t, step().Done())
		assert.Equal(t, 4, w.calls("list"))
	})
}

func TestProgressIsReportedLessOftenAmongManyPods(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		pods, visited := w.createMany(2000), 0
		var last Result
		wait := w.start(w.deleter(Options{}), Job(train, nil).WithProgress(func(r Result) { visited, last = visited+len(r.Remaining), r }))
		w.releaseOver(10*time.Second, pods, synctest.Wait)
		assert.Len(t, last.Remaining, 1)
		w.release("p-0")
		wait.requireDone()
		assert.Less(t, visited, 50*len(pods))
	})
}

func TestWhatLostItsLabelsIsRememberedAcrossTargets(t *testing.T) {
	job, submission := Job(train, nil), Submission(first, nil)
	for _, targets := range [][2]Target{{job, submission}, {submission, job}} {
		inWorld(t, func(t *testing.T, w *world) {
			w.create(first, "p")
			d := w.deleter(Options{})
			done := func(target Target) bool {
				result, err := d.Step(t.Context(), target)
				require.NoError(t, err)
				return result.Done()
			}
			assert.False(t, done(targets[0]))
			w.patch("p", dropLabels)
			assert.False(t, done(targets[1]))
			assert.True(t, done(Submission(second, nil)))
			w.release("p")
			assert.True(t, done(targets[1]))
			assert.True(t, done(targets[0]))
			assert.Empty(t, d.memory.jobs)
		})
	}
}

func TestATypedResourceWorksOnThePlainFake(t *testing.T) {
	meta := newPod(t, first, "db").ObjectMeta
	client := fake.NewClientset(&corev1.Secret{ObjectMeta: meta}, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "other"}})
	d, err := New(client.CoreV1(), Options{})
	require.NoError(t, err)
	_, err = d.Delete(t.Context(), Job(train, nil).WithResources(Typed(client.CoreV1().Secrets), Typed(client.BatchV1().Jobs)))
	require.NoError(t, err)
	left, err := client.CoreV1().Secrets("ns").List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	require.Len(t, left.Items, 1)
	assert.Equal(t, "other", left.Items[0].Name)
}
