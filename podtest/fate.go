package podtest

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/internal/timestamp"
)

const (
	exitKilled     = 137 // SIGKILL
	exitTerminated = 143 // SIGTERM
	exitUnknown    = 255 // the runtime has lost the process

	reasonCreating      = "ContainerCreating"
	reasonInitializing  = "PodInitializing"
	reasonStatusUnknown = "ContainerStatusUnknown"
	reasonUnknown       = "Unknown"
	reasonEvicted       = "Evicted"
)

// step does all that is due for one pod, and plans its next step.
func (k *kubelet) step(t *task) error {
	next, err := k.advance(t, time.Now())
	if t.pod != nil {
		k.plan(t, next)
	}
	return err
}

func (k *kubelet) advance(t *task, now time.Time) (next time.Time, err error) {
	if t.script.Fate == Manual {
		return next, nil
	}
	if t.pod.Spec.NodeName == "" && t.pod.DeletionTimestamp == nil && !finished(t.pod) {
		k.schedule(t)
	}
	if t.pod.Spec.NodeName == "" {
		return next, nil
	}
	if t.lostAt.IsZero() && k.down[t.pod.Spec.NodeName] {
		t.lostAt = now
	}
	if t.lostAt.IsZero() && t.active() {
		if next, err = k.live(t, now); err != nil || t.pod == nil {
			return next, err
		}
	}
	if !t.lostAt.IsZero() {
		return k.stepLost(t, now)
	}
	if t.pod.DeletionTimestamp != nil && t.deletionSeenAt.IsZero() {
		t.deletionSeenAt = now
	}
	deleted := t.pod.DeletionTimestamp != nil && !t.script.WillNotStop
	if t.active() && (deleted || t.eviction.disruption) {
		next = timestamp.Earliest(next, k.stop(t, now))
	}
	if !t.active() {
		next = k.finish(t, now)
	}
	switch {
	case !finished(t.pod):
		k.observeGeneration(t)
	case deleted && next.IsZero():
		err = k.cluster.pods.delete(byKubelet, t.pod.Namespace, t.pod.Name, metav1.DeleteOptions{GracePeriodSeconds: ptr.To[int64](0)})
	}
	return next, err
}

// active reports whether the pod's containers have yet to exit for good.
func (t *task) active() bool { return !finished(t.pod) && t.exitedAt.IsZero() }

// live plays the script of an active pod on a working node.
func (k *kubelet) live(t *task, now time.Time) (next time.Time, err error) {
	// A kubelet does not start a pod that is already being deleted.
	if !t.started && (t.pod.DeletionTimestamp == nil || t.pod.Status.StartTime != nil) {
		t.started = true
		k.start(t, now)
	}
	for !t.fateAt.IsZero() && !now.Before(t.fateAt) {
		due := t.fateAt
		t.fateAt = time.Time{}
		if err := k.meetFate(t, due, now); err != nil || t.pod == nil {
			return next, err
		}
	}
	if seconds, start := t.pod.Spec.ActiveDeadlineSeconds, t.pod.Status.StartTime; seconds != nil && start != nil && t.active() && t.lostAt.IsZero() {
		// The start time is by the node's clock.
		if next = start.Add(time.Duration(*seconds)*time.Second - k.clocks[t.pod.Spec.NodeName]); !now.Before(next) {
			why := cause{reason: "DeadlineExceeded", message: "Pod was active on the node longer than the specified deadline"}
			k.warn(t, byKubelet, why.reason, why.message)
			k.end(t, exitKilled, why)
		}
	}
	return timestamp.Earliest(next, t.fateAt), nil
}

func (k *kubelet) start(t *task, now time.Time) {
	s := t.script
	switch s.Fate {
	case Unreported:
		return
	case Rejected:
		k.reject(t, cmp.Or(s.Reason, "OutOfcpu"), cmp.Or(s.Message, "Pod was rejected: Node didn't have enough resource: cpu"))
		return
	}
	if !hasStatuses(t.pod) {
		k.report(t, draft.createContainers)
	}
	if t.crashed { // under an earlier script
		k.backOff(t, func(draft) {})
	}
	isBehindScript := func(c corev1.ContainerStatus) bool { return isWaiting(c) || isRunning(c) && c.Ready == s.Unready }
	switch {
	case s.Fate == Waits:
		t.fateAt = k.wait(t, now)
		return
	case s.neverShownRunning() && t.pod.Status.Phase == corev1.PodPending:
		k.startContainers(t, s.Container, notCreated(t.pod).Waiting)
	case t.pod.Status.Phase != corev1.PodRunning || slices.ContainsFunc(t.pod.Status.ContainerStatuses, isBehindScript):
		k.startContainers(t, s.Container, nil)
	}
	if s.Fate != Runs {
		t.fateAt = now.Add(s.After)
	}
}

func (k *kubelet) reject(t *task, reason, message string) {
	k.write(t, func(d draft) {
		d.Status = corev1.PodStatus{Phase: corev1.PodFailed, Reason: reason, Message: message, StartTime: &d.now}
	})
	k.warn(t, byKubelet, reason, message)
}

// meetFate plays what was due then. Now is later if the node was down meanwhile.
func (k *kubelet) meetFate(t *task, due, now time.Time) error {
	s := t.script
	if !hasStatuses(t.pod) { // A client has overwritten them.
		k.report(t, draft.createContainers)
		k.startContainers(t, s.Container, nil)
	}
	switch s.Fate {
	case Exits:
		k.exit(t, due, s.Reason, s.Message)
	case FailsProbe:
		k.killContainers(t, due, "Unhealthy", cmp.Or(s.Message, "Liveness probe failed: "))
	case FailsHook:
		k.killContainers(t, due, "FailedPostStartHook", cmp.Or(s.Message, "PostStartHook failed"))
	case Rebooted:
		k.report(t, func(d draft) { d.terminateAll(exitUnknown, cmp.Or(s.Reason, reasonUnknown)) })
		t.exitedAt, t.lag = due, s.lag()
	case CrashLoops:
		t.fateAt = now.Add(k.crashLoop(t))
	case Waits:
		t.fateAt = k.wait(t, now)
	case Preempted:
		message := cmp.Or(s.Message, "default-scheduler: preempting to accommodate a higher priority pod")
		return k.cluster.disrupt(byScheduler, t.pod, cmp.Or(s.Reason, corev1.PodReasonPreemptionByScheduler), message, nil)
	case Evicted:
		t.eviction = cause{reason: cmp.Or(s.Reason, reasonEvicted), message: cmp.Or(s.Message, "The node was low on resource: memory."), disruption: true}
		k.warn(t, byKubelet, t.eviction.reason, t.eviction.message)
		if s.LosesExit {
			k.loseContainers(t, due, t.eviction)
		}
	case Killed:
		why := cause{reason: cmp.Or(s.Reason, reasonEvicted), message: cmp.Or(s.Message, "Pod ephemeral local storage usage exceeds the total limit of containers 1Gi.")}
		k.warn(t, byKubelet, why.reason, why.message)
		if s.LosesExit || why.reason == reasonEvicted && s.ExitCode == 0 {
			k.loseContainers(t, due, why)
		} else {
			k.end(t, cmp.Or(s.ExitCode, exitKilled), why)
		}
	case NodeLost:
		t.lostAt = now
	}
	return nil
}

// exit ends the script's containers with its exit code.
func (k *kubelet) exit(t *task, due time.Time, reason, message string) {
	s := t.script
	k.report(t, func(d draft) {
		for _, c := range targets(d.Pod, s.Container) {
			if s.neverShownRunning() && isWaiting(*c) {
				d.run(c)
			}
			d.terminate(c, s.ExitCode, reason, message)
		}
	})
	if isFinal(phaseOf(t.pod, false)) {
		t.exitedAt, t.lag = due, s.lag()
	} else if slices.ContainsFunc(t.pod.Status.ContainerStatuses, isWaiting) {
		k.startContainers(t, "", nil) // An init container held them back.
	}
}

// killContainers ends the script's containers for a cause that only events show.
func (k *kubelet) killContainers(t *task, due time.Time, reason, message string) {
	for _, c := range targets(t.pod, t.script.Container) {
		k.record(t, byKubelet, c.Name, corev1.EventTypeWarning, cmp.Or(t.script.Reason, reason), message)
		killing := "Stopping container " + c.Name
		if t.script.Fate == FailsHook {
			killing = reason
		}
		k.record(t, byKubelet, c.Name, corev1.EventTypeNormal, "Killing", killing)
	}
	k.exit(t, due, "", "")
}
