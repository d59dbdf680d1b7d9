package replay

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/internal/test/recorded"
)

// server serves a history's pods as they stand at the step being played. A create
// gives the Steward the recorded pod of that attempt and member, under the name and
// labels that it asked for. A delete is only noted: what follows is in the history.
// podtest would not do, since its own rules would stand in for the real server's.
type server struct {
	typedcorev1.PodInterface // Any other call panics.

	pods []*recorded.Pod

	mu          sync.Mutex
	submissions []string
	present     map[string]*corev1.Pod
	// created, deleted and forced hold the Steward's requests, by the recorded pod's UID.
	created         map[types.UID]*corev1.Pod
	deleted, forced map[types.UID]bool
}

func newServer(history recorded.History) *server {
	return &server{
		pods: history.Pods(), present: map[string]*corev1.Pod{},
		created: map[types.UID]*corev1.Pod{}, deleted: map[types.UID]bool{}, forced: map[types.UID]bool{},
	}
}

func put(pods map[string]*corev1.Pod, pod *corev1.Pod, gone bool) {
	pods[pod.Name] = pod
	if gone {
		delete(pods, pod.Name)
	}
}

// renamed returns a recorded state as that of the pod which the Steward created.
func (s *server) renamed(state *corev1.Pod) *corev1.Pod {
	pod, sent := state.DeepCopy(), s.created[state.UID]
	pod.Name, pod.Labels, pod.Annotations, pod.OwnerReferences = sent.Name, sent.Labels, sent.Annotations, sent.OwnerReferences
	return pod
}

func (s *server) Pods(string) typedcorev1.PodInterface { return s }

func (s *server) Create(_ context.Context, pod *corev1.Pod, _ metav1.CreateOptions) (*corev1.Pod, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.present[pod.Name] != nil {
		return nil, apierrors.NewAlreadyExists(corev1.Resource("pods"), pod.Name)
	}
	submission, _ := grouping.Scheme{}.Read(pod)
	if !slices.Contains(s.submissions, submission.ID) {
		s.submissions = append(s.submissions, submission.ID)
	}
	attempt, member := slices.Index(s.submissions, submission.ID)+1, grouping.Scheme{}.Member(pod)
	for _, match := range s.pods {
		if first := match.States[0].Pod; match.Attempt == attempt && match.Member == member && s.created[first.UID] == nil {
			s.created[first.UID] = pod.DeepCopy()
			s.present[pod.Name] = s.renamed(first)
			return s.renamed(first), nil
		}
	}
	return nil, fmt.Errorf("the history has no further pod for member %s of attempt %d", member, attempt)
}

func (s *server) Get(_ context.Context, name string, _ metav1.GetOptions) (*corev1.Pod, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.present[name] == nil {
		return nil, apierrors.NewNotFound(corev1.Resource("pods"), name)
	}
	return s.present[name].DeepCopy(), nil
}

func (s *server) List(_ context.Context, opts metav1.ListOptions) (*corev1.PodList, error) {
	selector, err := labels.Parse(opts.LabelSelector)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	list := &corev1.PodList{}
	for _, name := range slices.Sorted(maps.Keys(s.present)) {
		if pod := s.present[name]; selector.Matches(labels.Set(pod.Labels)) {
			list.Items = append(list.Items, *pod.DeepCopy())
		}
	}
	return list, nil
}

func (s *server) Delete(_ context.Context, name string, opts metav1.DeleteOptions) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	pod := s.present[name]
	if pod == nil {
		return apierrors.NewNotFound(corev1.Resource("pods"), name)
	}
	grace := opts.GracePeriodSeconds
	if grace == nil {
		grace = pod.Spec.TerminationGracePeriodSeconds
	}
	s.deleted[pod.UID] = true
	s.forced[pod.UID] = s.forced[pod.UID] || *grace == 0 && !podstate.Finished(pod)
	return nil
}
