package stories

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/lifecycle/jobstatus"
	"github.com/podsteward/podsteward/podtest"
)

// The manual quotes these.

func pipeline(fetch, server, worker, eval corev1.PodTemplateSpec) (spec podsteward.Spec) {
	spec.Groups = []podsteward.Group{
		{Name: "fetch", Size: 1, Template: fetch},
		{Name: "ps", Size: 2, Template: server, Slice: 1, Auxiliary: true},
		{Name: "worker", Size: 64, Template: worker, Slice: 8, AfterSucceeded: []string{"fetch"}, AfterReady: []string{"ps"}},
		{Name: "eval", Size: 500, Template: eval, Slice: 1, Parallelism: 20, MaxFailed: 5, AfterSucceeded: []string{"worker"}},
	}
	return spec
}

func headlessService(job grouping.Job) (*corev1.Service, error) {
	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: job.Name}, // each template's subdomain
		Spec:       corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone, PublishNotReadyAddresses: true},
	}
	err := grouping.Scheme{}.Stamp(service, grouping.Submission{Job: job}, "")
	service.Spec.Selector = service.Labels
	return service, err
}

func doubleTheMemory(spec *podsteward.Spec) {
	spec.Retry = func(f podsteward.Fault) podsteward.Retry {
		if f.Issue.Kind == issues.KindOutOfMemory {
			return podsteward.Retry{Again: f.Spent.User < 3, Charge: lifecycle.Retries{User: 1}}
		}
		return f.Default // with MaxRetries nil, that spends none of User
	}
	spec.Pod = func(_ context.Context, m podsteward.Member) (*corev1.Pod, error) {
		pod, memory := template.DeepCopy(), resource.NewQuantity(4<<30<<m.Spent.User, resource.BinarySI)
		pod.Spec.Containers[0].Resources.Limits = corev1.ResourceList{corev1.ResourceMemory: *memory}
		return pod, nil
	}
}

func preferAnotherNode(spec *podsteward.Spec) {
	spec.Pod = func(_ context.Context, m podsteward.Member) (*corev1.Pod, error) {
		pod := template.DeepCopy()
		if node := m.LastFailure.Node; node != "" {
			other := corev1.NodeSelectorRequirement{Key: "metadata.name", Operator: corev1.NodeSelectorOpNotIn, Values: []string{node}}
			pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
				PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{
					{Weight: 100, Preference: corev1.NodeSelectorTerm{MatchFields: []corev1.NodeSelectorRequirement{other}}},
				},
			}}
		}
		return pod, nil
	}
}

func TestThePipelineRunsOnEachStoreWithTrackingAndGates(t *testing.T) {
	forEachStore(t, 0, func(t *testing.T, w *world) {
		pod := corev1.PodTemplateSpec{Spec: template.Spec}
		w.spec = pipeline(pod, pod, pod, pod)
		w.spec.TrackPods, w.spec.GatedStart = true, true
		w.scriptOf = func(pod *corev1.Pod) podtest.Script {
			switch slot := slotOf(pod); {
			case strings.HasPrefix(slot, "ps/"):
				return runs
			case slot == "eval/7":
				return fails
			case strings.HasSuffix(pod.Name, "worker-9"):
				return isPreempted
			}
			return exits
		}
		w.start()
		status := w.after(45 * time.Minute)
		assert.Equal(t, lifecycle.Succeeded, status.State)
		assert.Equal(t, jobstatus.GroupStatus{Size: 500, Succeeded: "0-6,8-499", Failed: "7"}, status.Group("eval"))
		assert.Equal(t, jobstatus.Totals{Failures: 2, Retries: lifecycle.Retries{Infrastructure: 1}}, status.Totals)

		service, err := headlessService(w.job)
		require.NoError(t, err)
		assert.Subset(t, w.pods()[0].Labels, service.Spec.Selector)
	})
}

func TestTheMemoryDoublesAfterEachOOMKillAndStaysSoAfterAPreemption(t *testing.T) {
	for _, slice := range []int{0, 1} {
		withGroups(t, groups{{Name: "a", Size: 1, Slice: slice}}, nil, func(t *testing.T, w *groupsWorld) {
			var limits []string
			oom := podtest.Script{After: time.Minute, ExitCode: 137, Reason: "OOMKilled"}
			w.scriptOf = func(pod *corev1.Pod) (script podtest.Script) {
				w.locked(func() {
					limits = append(limits, pod.Spec.Containers[0].Resources.Limits.Memory().String())
					script = []podtest.Script{oom, isPreempted, oom, exits}[len(limits)-1]
				})
				return script
			}
			doubleTheMemory(&w.spec)
			w.start()
			assert.Equal(t, lifecycle.Succeeded, w.after(time.Hour).State)
			w.locked(func() { assert.Equal(t, []string{"4Gi", "8Gi", "8Gi", "16Gi"}, limits) })
		})
	}
}

func TestASliceThatRunsAgainPrefersAnotherNode(t *testing.T) {
	withGroups(t, groups{{Name: "a", Size: 4, Slice: 2}}, scripts{"a/1": isPreempted}, func(t *testing.T, w *groupsWorld) {
		preferAnotherNode(&w.spec)
		w.start()
		w.after(time.Second)
		node := w.podOf("a/1").Spec.NodeName
		w.after(5 * time.Minute)
		assert.Equal(t, "a/0 a/1", w.slots(func(pod *corev1.Pod) bool {
			return pod.Spec.Affinity != nil && pod.Spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution[0].Preference.MatchFields[0].Values[0] == node
		}))
	})
}
