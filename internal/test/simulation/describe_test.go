package simulation

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
)

func (e sent) describe() (grouping.Job, string) {
	if !e.writes() {
		return e.call.job, ""
	}
	return e.call.job, "  sent: " + e.String()
}

func (e served) describe() (grouping.Job, string) {
	text := "  served: " + e.String()
	if e.err != nil {
		text += fmt.Sprintf(": %.60v", e.err)
	}
	return e.call.job, text
}

func (e returned) describe() (grouping.Job, string) {
	text := fmt.Sprintf("  returned: %s: %s", e.call, e.result.Status.State)
	if e.result.Finalized {
		text += ", finalized"
	}
	if after := e.result.RequeueAfter; after > 0 {
		text += fmt.Sprint(", again in ", after.Round(time.Millisecond))
	}
	if e.err != nil {
		text += fmt.Sprintf(": %.120v", e.err)
	}
	return e.job, text
}

func (e podChanged) describe() (grouping.Job, string) {
	pod, state := e.old, "gone"
	if e.new != nil {
		pod, state = e.new, describePod(e.new)
	}
	if e.old == nil {
		state = strings.TrimSpace("created for " + pod.Labels[submissionLabel] + ", " + state)
	}
	return e.job, fmt.Sprintf("POD %s: %s (by %s)", identify(pod), state, e.client)
}

func (e statusChanged) describe() (grouping.Job, string) {
	if e.removed {
		return e.job, "STATUS removed"
	}
	return e.job, fmt.Sprintf("STATUS %s (by %s)", describeStatus(e.status), e.by.call)
}

func (e resourceChanged) describe() (grouping.Job, string) {
	switch {
	case e.new == nil:
		return jobOf(e.old), "RESOURCE " + e.old.GetName() + ": gone"
	case e.old == nil:
		return jobOf(e.new), "RESOURCE " + e.new.GetName() + ": created"
	case e.new.GetDeletionTimestamp() != nil:
		return jobOf(e.new), "RESOURCE " + e.new.GetName() + ": terminating"
	}
	return jobOf(e.new), ""
}

func (e launchBegan) describe() (grouping.Job, string) { return e.job, fmt.Sprint("LAUNCH ", e.call) }

func (e launchEnded) describe() (grouping.Job, string) {
	return e.job, fmt.Sprintf("LAUNCH %s returned %v", e.call, e.err)
}

func (e heldBack) describe() (grouping.Job, string) {
	return e.by.job, fmt.Sprintf("  held back: member %d, in %s", e.member, e.by)
}

func (e outcomeDelivered) describe() (grouping.Job, string) {
	return e.by.call.job, fmt.Sprintf("OUTCOME %s of run %d (by %s)", e.status.State, e.status.Run, e.by.call)
}

func (e obstacleChanged) describe() (grouping.Job, string) {
	if e.answer == nil {
		return grouping.Job{}, fmt.Sprintf("OBSTACLE to %s cleared", e.obstacle)
	}
	return grouping.Job{}, fmt.Sprintf("OBSTACLE to %s: %v", e.obstacle, e.answer)
}

func (e secondHour) describe() (grouping.Job, string) {
	if e.over {
		return grouping.Job{}, "The second hour at rest ends."
	}
	return grouping.Job{}, "The second hour at rest begins."
}

func (e ownerChanged) describe() (grouping.Job, string) {
	return e.job, fmt.Sprintf("OWNER %+v", e.owner)
}

func (e fault) describe() (grouping.Job, string) { return e.job, "FAULT " + e.kind + ": " + e.detail }

func (e remark) describe() (grouping.Job, string) { return grouping.Job{}, string(e) }

func identify(pod *corev1.Pod) string {
	return pod.Name + "#" + strings.TrimLeft(string(pod.UID[len(pod.UID)-12:]), "0")
}

func describePod(pod *corev1.Pod) string {
	words := []string{string(pod.Status.Phase), pod.Status.Reason}
	for _, c := range pod.Status.ContainerStatuses {
		if c.Name == proxy {
			continue
		}
		if c.State.Waiting != nil {
			words = append(words, c.State.Waiting.Reason)
		} else if c.State.Terminated != nil {
			words = append(words, fmt.Sprint("exit=", c.State.Terminated.ExitCode))
		}
	}
	note := func(when bool, word string) {
		if when {
			words = append(words, word)
		}
	}
	note(pod.Status.Phase == corev1.PodRunning && !has(pod, corev1.PodReady), "unready")
	note(has(pod, corev1.DisruptionTarget), "disrupted")
	note(pod.DeletionTimestamp != nil, "terminating")
	note(len(without(pod.Finalizers, trackingFinalizer)) > 0, "finalizer")
	note(proxyRunsOn(pod), "proxy")
	note(pod.Spec.ActiveDeadlineSeconds != nil, "stopped")
	note(len(pod.OwnerReferences) > 1, "kept")
	note(tracked(pod), "tracked")
	note(gated(pod), "gated")
	note(hasGate(pod, queueGate), "queued")
	note(!labelled(pod), "unlabelled")
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

func describeStatus(s lifecycle.Status) string {
	text := fmt.Sprintf("%s run=%d attempt=%d %s revision=%d created=[%s] finished=[%s] of %d retries=%v",
		s.State, s.Run, s.Attempt, s.Submission, s.Revision, s.Created, s.Finished, s.Members, s.Retries)
	note := func(when bool, words string) {
		if when {
			text += " " + words
		}
	}
	note(s.Groups != "", s.Groups)
	note(s.Failed != "", "failed=["+string(s.Failed)+"]")
	note(s.KeepsResults, "keeps")
	note(s.PodOrigin != "", s.PodOrigin)
	note(!s.LaunchDeadline.IsZero() && !s.LaunchDone, "launching")
	note(s.Replacements != "", "replacements="+s.Replacements)
	note(s.GateLifted != "", "lifted=["+string(s.GateLifted)+"]")
	note(s.Retryable, "retryable")
	note(s.RetryRequested, "retry requested")
	note(s.OutcomeUndelivered, "outcome-pending")
	if s.Reason != "" {
		text += strings.TrimRight(" "+s.Reason+" "+s.Pod, " ")
	}
	if s.Blocked != "" {
		text += fmt.Sprintf(" blocked=%.100q", s.Blocked)
	}
	return text
}
