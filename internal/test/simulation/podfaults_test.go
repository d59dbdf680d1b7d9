package simulation

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

var dooms = []podtest.Script{
	{Fate: podtest.Exits, ExitCode: 1},
	{Fate: podtest.Exits, ExitCode: 137, Reason: "OOMKilled"},
	{Fate: podtest.CrashLoops},
	{Fate: podtest.Preempted},
	{Fate: podtest.Preempted, WillNotStop: true},
	{Fate: podtest.Evicted},
	{Fate: podtest.Evicted, LosesExit: true},
	{Fate: podtest.Killed, LosesExit: true},
	{Fate: podtest.Killed, ExitCode: 137},
	{Fate: podtest.Rebooted},
	{Fate: podtest.Unschedulable},
	{Fate: podtest.Unreported},
	{Fate: podtest.Rejected},
	{Fate: podtest.Waits},
	{Fate: podtest.Waits, Reason: "ErrImagePull", Message: "i/o timeout"},
	{Fate: podtest.Exits, WillNotStop: true},
}

func (w *world) drawScript(pod *corev1.Pod) podtest.Script {
	if hasArg(pod, strangerArg) {
		return podtest.Script{Fate: podtest.Runs}
	}
	s := w.dice.roll("script", pod.Name)
	var script podtest.Script
	switch {
	case hasArg(pod, unhealthyArg):
		script.Fate = podtest.FailsProbe
	case s.chance(w.Doom) && !w.isCalm():
		if script = pick(s, dooms...); s.chance(0.2) {
			w.after(s.between(5*time.Second, 40*time.Second), func() { w.mayRecover(pod, 1) })
		}
	case follows(pod) && s.chance(0.5), hasArg(pod, endlessArg):
		script.Fate = podtest.Runs
	}
	script.After = s.between(300*time.Millisecond, time.Minute)
	script.StopAfter, script.StopCode = s.between(time.Millisecond, 40*time.Second), pick[int32](s, 0, 143)
	if script.Container = pod.Spec.Containers[0].Name; s.chance(0.3) {
		script.Lag = s.between(500*time.Millisecond, 15*time.Second)
	}
	if script.Fate == podtest.Exits && s.chance(0.05) {
		script.After = 0 // it is never shown running
	}
	return script
}

// mayRecover cures a pod with chance p, and reports whether it tried.
func (w *world) mayRecover(pod *corev1.Pod, p float64) bool {
	s := w.dice.roll("recover", pod.Name)
	if w.Doom == 0 || !s.chance(p) || hasArg(pod, unhealthyArg) {
		return false
	}
	w.playNow(pod, podtest.Script{After: s.between(time.Second, 20*time.Second)}) // a hook may hold the wire
	return true
}

// tolerate lets a fault miss, as when its pod has just gone.
func (w *world) tolerate(err error) {
	missed := apierrors.IsNotFound(err) || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsForbidden(err)
	assert.True(w.t, err == nil || missed || w.ctx.Err() != nil, "%v", err)
}

func (w *world) play(pod *corev1.Pod, script podtest.Script) {
	w.playNow(pod, script)
	w.letOthersReact()
}

func (w *world) playNow(pod *corev1.Pod, script podtest.Script) {
	script.Container = pod.Spec.Containers[0].Name
	// A late create may have taken the name since, and the checker knows that pod's fate from its arguments.
	if now, err := w.cluster.CoreV1().Pods(pod.Namespace).Get(w.ctx, pod.Name, metav1.GetOptions{}); err == nil && now.UID != pod.UID && hasArg(now, unhealthyArg) {
		return
	}
	w.tolerate(w.cluster.Play(pod.Namespace, pod.Name, script))
}

// update changes the pod as it is now, if it still exists.
func (w *world) update(pod *corev1.Pod, change func(*corev1.Pod)) {
	pods := w.cluster.CoreV1().Pods(pod.Namespace)
	for {
		current, err := pods.Get(w.ctx, pod.Name, metav1.GetOptions{})
		if err == nil && current.UID == pod.UID {
			change(current)
			_, err = pods.Update(w.ctx, current, metav1.UpdateOptions{})
		}
		if !apierrors.IsConflict(err) {
			w.tolerate(err)
			w.letOthersReact()
			return
		}
	}
}

func (w *world) removeFinalizer(pod *corev1.Pod) {
	w.update(pod, func(pod *corev1.Pod) { pod.Finalizers = without(pod.Finalizers, finalizer) })
}

func (w *world) remove(pod *corev1.Pod, opts *metav1.DeleteOptions) {
	opts.Preconditions = metav1.NewUIDPreconditions(string(pod.UID))
	w.tolerate(w.cluster.CoreV1().Pods(pod.Namespace).Delete(w.ctx, pod.Name, *opts))
	w.letOthersReact()
}

func (w *world) listPods(namespace, selector string) []corev1.Pod {
	list, err := w.cluster.CoreV1().Pods(namespace).List(w.ctx, metav1.ListOptions{LabelSelector: selector})
	if w.tolerate(err); err != nil {
		return nil
	}
	return list.Items
}

// undo ends most faults after a while, and leaves the rest to liftBlockers.
func (w *world) undo(s stream, do func()) {
	if s.chance(0.8) {
		w.after(s.between(time.Second, 2*time.Minute), do)
	}
}

// squat gives a member's name to a stranger's pod.
func (w *world) squat(s stream, job grouping.Job, name string) {
	pod := plainPod(strangerArg)
	pod.Name = name
	w.record(fault{job, "name taken by a stranger", name})
	pod, err := w.cluster.CoreV1().Pods(job.Namespace).Create(w.ctx, pod, metav1.CreateOptions{})
	if w.tolerate(err); err == nil {
		w.undo(s, func() { w.remove(pod, metav1.NewDeleteOptions(0)) })
	}
}

// freeName removes the pod of that name by force.
func (w *world) freeName(job grouping.Job, name string) {
	pod, err := w.cluster.CoreV1().Pods(job.Namespace).Get(w.ctx, name, metav1.GetOptions{})
	if w.tolerate(err); err == nil {
		w.record(fault{job, "deletion by others", identify(pod)})
		w.remove(pod, metav1.NewDeleteOptions(0))
	}
}

func (w *world) killNode(s stream, node string) {
	w.record(fault{kind: "dead node", detail: node})
	w.locked(func() { w.killedNodes[slices.Index(nodes, node)] = true })
	w.tolerate(w.cluster.SetNodeDown(node, true))
	w.undo(s, func() { w.tolerate(w.cluster.SetNodeDown(node, false)) })
}

// disturbCluster plays one fault on a job's pods or on what they need.
func (w *world) disturbCluster(s stream, job grouping.Job) {
	status := read(w, w.jobs[job].status)
	switch s.IntN(14) {
	case 0:
		w.killNode(s, pick(s, nodes...))
	case 1:
		limit := s.IntN(4)
		w.record(fault{kind: "quota", detail: fmt.Sprint(limit, " pods in ", job.Namespace)})
		w.cluster.SetQuota(job.Namespace, limit)
		w.undo(s, func() { w.cluster.SetQuota(job.Namespace, -1) })
	case 2:
		if status.Members > 0 {
			member := podsteward.Member{Submission: grouping.Submission{Job: job, ID: status.Submission}, Index: int(status.Members) - 1}
			if groups := groupsOf(status); groups != nil {
				member.Group, member.Index = groupName(len(groups)-1), groups[len(groups)-1].size-1
			}
			w.locked(func() { w.podJobs[member.PodName()] = job })
			w.squat(s, job, member.PodName())
		}
	case 3, 4:
		w.raiseObstacle(s)
	default:
		if pods := w.listPods(job.Namespace, projectLabel+"="+job.Project); len(pods) > 0 {
			w.disturbPods(s, job, status, pods)
		}
	}
}

func (w *world) disturbPods(s stream, job grouping.Job, status lifecycle.Status, pods []corev1.Pod) {
	victim := s.IntN(len(pods))
	pod := &pods[victim]
	note := func(kind string) { w.record(fault{job, kind, identify(pod)}) }
	switch s.IntN(11) {
	case 0, 1:
		note("preemption that takes the peers down")
		for i := range pods {
			script := podtest.Script{Fate: podtest.Exits, ExitCode: 1, After: s.between(10*time.Millisecond, 3*time.Second)}
			if i == victim {
				script.Fate, script.ExitCode, script.StopAfter, script.StopCode = podtest.Preempted, 0, s.between(time.Millisecond, 10*time.Second), 143
			}
			w.play(&pods[i], script)
		}
	case 2:
		note("deletion by others")
		w.remove(pod, pick(s, &metav1.DeleteOptions{}, metav1.NewDeleteOptions(0)))
	case 3, 4:
		note("collection of finished pods")
		for i := range pods {
			if ended(&pods[i]) {
				w.remove(&pods[i], metav1.NewDeleteOptions(0))
			}
		}
	case 5, 6:
		note("finalizer")
		w.update(pod, func(pod *corev1.Pod) {
			if pod.DeletionTimestamp == nil {
				pod.Finalizers = append(without(pod.Finalizers, finalizer), finalizer)
			}
		})
		w.undo(s, func() { w.removeFinalizer(pod) })
	case 7:
		if pod.Spec.NodeName != "" {
			w.killNode(s, pod.Spec.NodeName)
		}
	case 8:
		w.obstruct(s, deleteDenied(pod.Name), webhookDenial(http.StatusForbidden))
	default:
		// A stray that has lost its labels too has nothing left to be found by, nor has a
		// pod that the Steward did not name.
		named := read(w, func() bool { return w.checker.pods[pod.UID].own && !w.checker.pods[pod.UID].late })
		if w.keepsRecords() && named && pod.Labels[submissionLabel] == status.Submission {
			note("labels removed")
			w.update(pod, func(pod *corev1.Pod) { pod.Labels = nil })
		}
	}
}

// liftBlockers removes whatever holds a pod back.
func (w *world) liftBlockers() {
	for _, node := range nodes {
		w.tolerate(w.cluster.SetNodeDown(node, false))
		w.letOthersReact()
	}
	w.clearObstacles()
	for _, job := range w.allJobs() {
		w.cluster.SetQuota(job.Namespace, -1)
		w.mendSpec(job)
		w.takeAWayOut(job)
	}
	for _, pod := range w.listPods(metav1.NamespaceAll, "") {
		if slices.Contains(pod.Finalizers, finalizer) {
			w.removeFinalizer(&pod)
		}
		if pod.DeletionTimestamp != nil {
			w.play(&pod, podtest.Script{Fate: podtest.Runs, StopCode: 143})
		}
	}
}
