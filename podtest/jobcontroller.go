package podtest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
)

// The Job controller's waits: after a failed pod, doubling, and after a refused create.
const (
	firstJobBackoff = 10 * time.Second
	maxJobBackoff   = 10 * time.Minute
	createRetry     = time.Second
)

// jobProgress is what the Job controller knows of a Job beyond its counts.
type jobProgress struct {
	failures  int // since the last success
	notBefore time.Time
	completed sets.Set[string] // the indexes, if it has any
}

// syncJob plays the Job controller for one Job.
func (m *controllers) syncJob(key objectKey, old *batchv1.Job) {
	if ptr.Deref(old.Spec.ManagedBy, batchv1.JobControllerName) != batchv1.JobControllerName {
		return
	}
	job, now := old.DeepCopy(), time.Now()
	progress := cmp.Or(m.progress[job.UID], &jobProgress{completed: sets.New[string]()})
	put(&m.progress, job.UID, progress)
	active, terminating := m.countPods(job, progress)

	spec, status := &job.Spec, &job.Status
	wanted := int(*spec.Parallelism)
	if spec.Completions != nil {
		wanted = min(wanted, int(*spec.Completions-status.Succeeded))
	} else if status.Succeeded > 0 {
		wanted = min(wanted, len(active)) // The first success ends the queue of work.
	}
	idle := len(active)+terminating == 0
	switch {
	case hasJobCondition(job, batchv1.JobComplete), hasJobCondition(job, batchv1.JobFailed):
		wanted = 0
	case status.Failed > *spec.BackoffLimit:
		wanted = 0
		addJobCondition(job, batchv1.JobFailureTarget, batchv1.JobReasonBackoffLimitExceeded)
		if idle {
			addJobCondition(job, batchv1.JobFailed, batchv1.JobReasonBackoffLimitExceeded)
		}
	case status.Succeeded >= ptr.Deref(spec.Completions, 1) && idle:
		addJobCondition(job, batchv1.JobSuccessCriteriaMet, batchv1.JobReasonCompletionsReached)
		addJobCondition(job, batchv1.JobComplete, batchv1.JobReasonCompletionsReached)
		status.CompletionTime = ptr.To(stamp(now))
	case *spec.Suspend:
		wanted, status.StartTime = 0, nil
	default:
		status.StartTime = cmp.Or(status.StartTime, ptr.To(stamp(now)))
	}

	for ; len(active) > max(wanted, 0); active = active[1:] {
		// Its own deletes do not count as failures, unless the Job has failed.
		if !hasJobCondition(job, batchv1.JobFailureTarget) {
			m.release(active[0])
		}
		_ = m.cluster.pods.delete(byJobController, job.Namespace, active[0].Name, metav1.DeleteOptions{}) // It exists.
	}
	switch {
	case job.DeletionTimestamp != nil || len(active) >= wanted:
	case now.Before(progress.notBefore):
		m.enqueue(key, progress.notBefore)
	default:
		if active = m.createPods(job, progress, active, wanted); len(active) < wanted {
			m.enqueue(key, now.Add(createRetry))
		}
	}
	status.Active = int32(len(active))
	m.jobs.commitUpdate(byJobController, old, job)
}

// countPods adds the pods that have finished or are being deleted to the Job's
// counts, once each, and returns the rest.
func (m *controllers) countPods(job *batchv1.Job, progress *jobProgress) (active []*corev1.Pod, terminating int) {
	for _, key := range m.dependentsOf(job) {
		obj, _ := key.get()
		pod, ok := obj.(*corev1.Pod)
		switch {
		case !ok || !metav1.IsControlledBy(pod, job):
			continue
		case finished(pod):
		case pod.DeletionTimestamp != nil:
			terminating++
		default:
			active = append(active, pod)
			continue
		}
		switch {
		case !slices.Contains(pod.Finalizers, batchv1.JobTrackingFinalizer):
			continue
		case pod.Status.Phase == corev1.PodSucceeded:
			job.Status.Succeeded++
			progress.failures, progress.notBefore = 0, time.Time{}
			progress.completed.Insert(pod.Annotations[batchv1.JobCompletionIndexAnnotation])
		default:
			job.Status.Failed++
			progress.notBefore = time.Now().Add(min(firstJobBackoff<<min(progress.failures, 6), maxJobBackoff))
			progress.failures++
		}
		m.release(pod)
	}
	return active, terminating
}

// createPods adds to active until it has the wanted number or a create is refused.
func (m *controllers) createPods(job *batchv1.Job, progress *jobProgress, active []*corev1.Pod, wanted int) []*corev1.Pod {
	taken := progress.completed.Clone()
	for _, pod := range active {
		taken.Insert(pod.Annotations[batchv1.JobCompletionIndexAnnotation])
	}
	for i := 0; len(active) < wanted; i++ {
		template := job.Spec.Template.DeepCopy()
		pod := &corev1.Pod{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
			GenerateName:    job.Name + "-",
			Labels:          template.Labels,
			Annotations:     template.Annotations,
			Finalizers:      append(template.Finalizers, batchv1.JobTrackingFinalizer),
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(job, batchv1.SchemeGroupVersion.WithKind(jobKind.name))},
		}}
		if *job.Spec.CompletionMode == batchv1.IndexedCompletion {
			index := labels.Set{batchv1.JobCompletionIndexAnnotation: strconv.Itoa(i)}
			if taken.Has(strconv.Itoa(i)) {
				continue
			}
			pod.GenerateName = fmt.Sprintf("%s-%d-", job.Name, i)
			pod.Labels, pod.Annotations = labels.Merge(pod.Labels, index), labels.Merge(pod.Annotations, index)
		}
		pod, err := m.cluster.pods.create(write{client: byJobController, namespace: job.Namespace}, pod)
		if err != nil {
			break
		}
		active = append(active, pod)
	}
	return active
}

// releaseIfJobless frees a pod whose result no Job will count.
func (m *controllers) releaseIfJobless(pod *corev1.Pod) {
	if !slices.Contains(pod.Finalizers, batchv1.JobTrackingFinalizer) {
		return
	}
	if ref := metav1.GetControllerOfNoCopy(pod); ref != nil {
		if job, ok := m.jobs.lookup(pod.Namespace, ref.Name); ok && job.UID == ref.UID {
			return
		}
	}
	m.release(pod)
}

func (m *controllers) release(pod *corev1.Pod) {
	objectKey{&m.cluster.pods, pod.Namespace, pod.Name}.removeFinalizer(byJobController, batchv1.JobTrackingFinalizer)
}

func hasJobCondition(job *batchv1.Job, conditionType batchv1.JobConditionType) bool {
	return slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
		return c.Type == conditionType && c.Status == corev1.ConditionTrue
	})
}

func addJobCondition(job *batchv1.Job, conditionType batchv1.JobConditionType, reason string) {
	if hasJobCondition(job, conditionType) {
		return
	}
	message := "Reached expected number of succeeded pods"
	if reason == batchv1.JobReasonBackoffLimitExceeded {
		message = "Job has reached the specified backoff limit"
	}
	now := stamp(time.Now())
	job.Status.Conditions = append(job.Status.Conditions, batchv1.JobCondition{
		Type: conditionType, Status: corev1.ConditionTrue, Reason: reason, Message: message, LastProbeTime: now, LastTransitionTime: now,
	})
}
