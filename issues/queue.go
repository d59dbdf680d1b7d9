package issues

import (
	"cmp"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// quietQueueWait is how long a queued pod that its scheduler has said nothing of passes for KindStarting.
const quietQueueWait = time.Minute

// The labels and annotations with which a pod joins a batch scheduler's queue or a pod group.
var (
	queueKeys = []string{"scheduling.volcano.sh/queue-name", "volcano.sh/queue-name", "yunikorn.apache.org/queue", "kai.scheduler/queue"}
	groupKeys = []string{
		"scheduling.k8s.io/group-name", "scheduling.volcano.sh/group-name", "scheduling.x-k8s.io/pod-group", "pod-group.scheduling.sigs.k8s.io",
	}
)

// inQueue reports whether the pod's scheduler makes it wait its turn, or for its group.
func (e *exam) inQueue() bool {
	scheduler := e.Pod.Spec.SchedulerName
	return scheduler == "volcano" || scheduler == "yunikorn" || firstValue(e.Pod, queueKeys) != "" || firstValue(e.Pod, groupKeys) != ""
}

// queued judges a pod in a queue. A retry would only lose its place.
func (e *exam) queued(since time.Time, detail string) finding {
	queue := firstValue(e.Pod, queueKeys)
	if e.Pod.Spec.SchedulerName == "yunikorn" {
		queue = cmp.Or(queue, e.Pod.Labels["queue"])
	}
	what := "is waiting in a queue"
	if queue != "" {
		what = "is waiting in queue " + strconv.Quote(queue)
	}
	if scheduler := e.Pod.Spec.SchedulerName; scheduler != "" {
		what += " of scheduler " + scheduler
	}
	if group := firstValue(e.Pod, groupKeys); group != "" {
		what += ", with pod group " + strconv.Quote(group)
	}
	f := e.problem(KindUnschedulable, ActionRetry, BlameInfrastructure, what, detail)
	if e.queueGrace > 0 {
		return e.after(since, e.queueGrace, f)
	}
	f.since = since
	return f.waitingUntil(time.Time{})
}

func firstValue(pod *corev1.Pod, keys []string) string {
	for _, key := range keys {
		if value := cmp.Or(pod.Annotations[key], pod.Labels[key]); value != "" {
			return value
		}
	}
	return ""
}
