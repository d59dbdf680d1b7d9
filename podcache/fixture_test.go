package podcache_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	testingclock "k8s.io/utils/clock/testing"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/podcache"
)

const (
	assumeTTL = time.Minute
	deleteTTL = 2 * time.Minute
)

var (
	train = grouping.Job{Namespace: "ns", Project: "team", Name: "train"}
	serve = grouping.Job{Namespace: "ns", Project: "team", Name: "serve"}

	podResource = corev1.Resource("pods")
	errTimeout  = apierrors.NewTimeoutError("no answer", 0)
	errQuota    = apierrors.NewForbidden(podResource, "", errors.New("exceeded quota"))
)

// newPod returns a member whose name is the same in every submission.
func newPod(job grouping.Job, submission string, member int) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("%s-%d", job.Name, member)}}
	if err := (grouping.Scheme{}).Stamp(pod, grouping.Submission{Job: job, ID: submission}, strconv.Itoa(member)); err != nil {
		panic(err)
	}
	return pod
}

func newPods(job grouping.Job, submission string, n int) []*corev1.Pod {
	pods := make([]*corev1.Pod, n)
	for i := range pods {
		pods[i] = newPod(job, submission, i)
	}
	return pods
}

func edited(pod *corev1.Pod, edit func(*corev1.Pod)) *corev1.Pod {
	pod = pod.DeepCopy()
	edit(pod)
	return pod
}

func withUID(pod *corev1.Pod, uid types.UID) *corev1.Pod {
	return edited(pod, func(p *corev1.Pod) { p.UID = uid })
}

func inPhase(pod *corev1.Pod, phase corev1.PodPhase) *corev1.Pod {
	return edited(pod, func(p *corev1.Pod) { p.Status.Phase = phase })
}

func withoutKeys(pod *corev1.Pod) *corev1.Pod {
	return edited(pod, func(p *corev1.Pod) { p.Labels = nil })
}

func movedTo(pod *corev1.Pod, job grouping.Job) *corev1.Pod {
	return edited(pod, func(p *corev1.Pod) { p.Labels["podsteward.dev/job"] = job.Name })
}

// server stores pods and tells no informer, so that a test decides what arrives
// when. onCreate and onGet replace its answers.
type server struct {
	typedcorev1.PodInterface
	onCreate func(*corev1.Pod) (*corev1.Pod, error)
	onGet    func(name string) (*corev1.Pod, error)

	noUIDs        bool
	stored        sync.Map
	uids          atomic.Int32
	creates, gets atomic.Int32
}

func (s *server) Pods(string) typedcorev1.PodInterface { return s }

func (s *server) Create(_ context.Context, pod *corev1.Pod, _ metav1.CreateOptions) (*corev1.Pod, error) {
	s.creates.Add(1)
	if s.onCreate != nil {
		return s.onCreate(pod)
	}
	return s.store(pod)
}

func (s *server) Get(_ context.Context, name string, _ metav1.GetOptions) (*corev1.Pod, error) {
	s.gets.Add(1)
	if s.onGet != nil {
		return s.onGet(name)
	}
	return s.load(name)
}

func (s *server) store(pod *corev1.Pod) (*corev1.Pod, error) {
	pod = inPhase(pod, corev1.PodPending)
	if !s.noUIDs {
		pod.UID = types.UID(fmt.Sprint("uid-", s.uids.Add(1)))
	}
	if _, taken := s.stored.LoadOrStore(pod.Name, pod); taken {
		return &corev1.Pod{}, apierrors.NewAlreadyExists(podResource, pod.Name)
	}
	return pod, nil
}

func (s *server) load(name string) (*corev1.Pod, error) {
	if pod, ok := s.stored.Load(name); ok {
		return pod.(*corev1.Pod), nil
	}
	return &corev1.Pod{}, apierrors.NewNotFound(podResource, name)
}

func (s *server) failCreates(err error) {
	s.onCreate = func(*corev1.Pod) (*corev1.Pod, error) { return &corev1.Pod{}, err }
}

// informer hands the cache's event handler to the test.
type informer struct {
	cache.ResourceEventHandler
	cache.ResourceEventHandlerRegistration
	syncing bool
}

func (i *informer) AddEventHandler(h cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	i.ResourceEventHandler = h
	return i, nil
}

func (i *informer) HasSynced() bool { return !i.syncing }

func (i *informer) show(pod *corev1.Pod) { i.OnUpdate(nil, pod) }

// fixture is a cache with all its surroundings under the test's control.
type fixture struct {
	*podcache.Cache
	t        *testing.T
	server   *server
	informer *informer
	clock    *testingclock.FakeClock

	mu       sync.Mutex
	woken    []grouping.Job
	removed  []podcache.Entry
	expiries []bool
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	f := &fixture{t: t, server: &server{}, informer: &informer{}, clock: testingclock.NewFakeClock(time.Unix(1e9, 0))}
	var err error
	f.Cache, err = podcache.New(f.server, podcache.Options{
		Clock:    f.clock,
		OnRemove: recorder(&f.mu, &f.removed),
		OnExpiry: recorder(&f.mu, &f.expiries),
	})
	require.NoError(t, err)
	require.NoError(t, f.Attach(f.informer))
	f.Subscribe(recorder(&f.mu, &f.woken))
	return f
}

func recorder[T any](mu *sync.Mutex, into *[]T) func(T) {
	return func(value T) {
		mu.Lock()
		defer mu.Unlock()
		*into = append(*into, value)
	}
}

// withAndWithoutUIDs runs a test against a server that assigns UIDs and one
// that, like the fake clientset, does not.
func withAndWithoutUIDs(t *testing.T, test func(t *testing.T, f *fixture)) {
	t.Helper()
	for name, noUIDs := range map[string]bool{"UIDs": false, "no UIDs": true} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.server.noUIDs = noUIDs
			test(t, f)
		})
	}
}

func (f *fixture) create(pod *corev1.Pod) podcache.Creation {
	f.t.Helper()
	results, err := f.Create(f.t.Context(), []*corev1.Pod{pod})
	require.Len(f.t, results, 1)
	require.Equal(f.t, results[0].Err, err)
	return results[0]
}

// store puts a pod on the server behind the cache's back.
func (f *fixture) store(pod *corev1.Pod) *corev1.Pod {
	f.t.Helper()
	stored, err := f.server.store(pod)
	require.NoError(f.t, err)
	return stored
}

func (f *fixture) only(job grouping.Job) podcache.Entry {
	f.t.Helper()
	entries := f.Job(job)
	require.Len(f.t, entries, 1)
	return entries[0]
}

func (f *fixture) expireAfter(d time.Duration) (next time.Duration) {
	f.t.Helper()
	f.clock.Step(d)
	next, err := f.Expire(f.t.Context())
	require.NoError(f.t, err)
	return next
}

func (f *fixture) requireEmpty() {
	f.t.Helper()
	require.Empty(f.t, f.Job(train))
	require.Zero(f.t, f.Stats())
	require.Zero(f.t, f.expireAfter(0), "a read is still scheduled")
}

func countOutcomes(results []podcache.Creation) map[podcache.CreateOutcome]int {
	counts := map[podcache.CreateOutcome]int{}
	for _, r := range results {
		counts[r.Outcome]++
	}
	return counts
}
