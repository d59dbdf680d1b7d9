package grouping

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/internal/nilcheck"
)

// presets is in order of detection. A system comes before those that it runs
// its work on, and systems that only queue or schedule pods come last.
var presets = []Scheme{
	{},
	ownerScheme(false), // or a pod that lost its project would pass for another job's
	{"mlrun", &Layout{
		Project:         []Source{Label("mlrun/project")},
		Job:             []Source{Label("mlrun/uid")},
		Member:          []Source{Label("mpi-job-role"), Label("spark-role")},
		ProjectOptional: true,
	}},
	{"armada", &Layout{
		Project:         []Source{Label("armada_queue_id")},
		Job:             []Source{Label("armada_job_id")},
		Submission:      []Source{Label("armada_job_run_id")},
		Member:          []Source{Label("armada_pod_number")},
		ProjectOptional: true,
	}},
	{"argo", &Layout{
		Job:    []Source{Label("workflows.argoproj.io/workflow")},
		Member: []Source{Annotation("workflows.argoproj.io/node-id")},
	}},
	{"spark", &Layout{
		Job:        []Source{Label("sparkoperator.k8s.io/app-name")},
		Submission: []Source{Label("sparkoperator.k8s.io/submission-id")},
		Role:       []Source{Label("spark-role")},
		Member:     []Source{Label("spark-exec-id")},
	}},
	{"kubeflow", &Layout{
		Job:    []Source{Label("training.kubeflow.org/job-name")},
		Role:   []Source{Label("training.kubeflow.org/replica-type")},
		Member: []Source{Label("training.kubeflow.org/replica-index")},
	}},
	{"ray", &Layout{
		Job:    []Source{Label("ray.io/cluster")},
		Role:   []Source{Label("ray.io/node-type")},
		Member: []Source{Label("ray.io/group")},
	}},
	{"jobset", &Layout{
		Job:        []Source{Label("jobset.sigs.k8s.io/jobset-name")},
		Submission: []Source{Label("jobset.sigs.k8s.io/restart-attempt")},
		Role:       []Source{Label("jobset.sigs.k8s.io/replicatedjob-name")},
		Member:     []Source{Label("jobset.sigs.k8s.io/job-index")},
	}},
	{"volcano", &Layout{
		Project:         []Source{Label("volcano.sh/queue-name")},
		Job:             []Source{Label("volcano.sh/job-name")},
		Submission:      []Source{Annotation("volcano.sh/job-version")},
		Role:            []Source{Label("volcano.sh/task-spec")},
		Member:          []Source{Label("volcano.sh/task-index")},
		ProjectOptional: true,
	}},
	{"job", &Layout{
		Job:        []Source{Label("batch.kubernetes.io/job-name"), Label("job-name")},
		Submission: []Source{Label("batch.kubernetes.io/controller-uid"), Label("controller-uid")},
		Member:     []Source{Annotation("batch.kubernetes.io/job-completion-index")},
	}},
	{"kueue", &Layout{
		Project:         []Source{Label("kueue.x-k8s.io/queue-name")},
		Job:             []Source{Annotation("kueue.x-k8s.io/pod-group-name"), Label("kueue.x-k8s.io/pod-group-name")},
		Member:          []Source{Annotation("kueue.x-k8s.io/role-hash")},
		ProjectOptional: true,
	}},
	{"yunikorn", &Layout{
		Project: []Source{Label("yunikorn.apache.org/queue"), Annotation("yunikorn.apache.org/queue"), Label("queue")},
		Job: []Source{
			Label("yunikorn.apache.org/app-id"), Annotation("yunikorn.apache.org/app-id"),
			Label("applicationId"), Label("spark-app-selector"),
		},
		Member:          []Source{Annotation("yunikorn.apache.org/task-group-name")},
		ProjectOptional: true,
	}},
}

// Presets returns the built-in schemes in the order that [Detect] tries them:
// default, owner ([OwnerScheme], but it requires the UID), mlrun, armada, argo,
// spark, kubeflow, ray, jobset, volcano, job (batch/v1), kueue and yunikorn.
// [Scheme.Name] gives each one's name.
//
// A scheme reads one object at a time. Where the project is a queue that only
// some of a job's pods name, as YuniKorn allows, the others are in the empty
// project. To keep such a job whole, use the preset's [Layout] without Project.
func Presets() []Scheme { return slices.Clone(presets) }

// Preset returns the one of [Presets] with that name. The error for any other
// name wraps [ErrInvalid] and lists the known ones.
func Preset(name string) (Scheme, error) {
	names := make([]string, len(presets))
	for i, s := range presets {
		if s.Name() == name {
			return s, nil
		}
		names[i] = s.Name()
	}
	return Scheme{}, invalid("scheme", name, fmt.Errorf("must be one of %s", strings.Join(names, ", ")))
}

// Detect returns the preset that reads obj. When several do, the outermost
// owner wins: a JobSet's pod belongs to the JobSet, not to one of its Jobs.
func Detect(obj metav1.Object) (Scheme, bool) {
	if nilcheck.IsNil(obj) {
		return Scheme{}, false
	}
	scheme, _, ok := readFirst(presets, obj)
	return scheme, ok
}

// readFirst reads obj with the first of the schemes that can.
func readFirst(schemes []Scheme, obj metav1.Object) (Scheme, Submission, bool) {
	namespace, m := obj.GetNamespace(), metadataOf(obj)
	for _, s := range schemes {
		if sub, ok := s.read(namespace, m); ok {
			return s, sub, true
		}
	}
	return Scheme{}, Submission{}, false
}
