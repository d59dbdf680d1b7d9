package podtest

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/internal/kube/podstate"
)

const (
	reasonPullFailed  = "ErrImagePull"
	reasonPullBackOff = "ImagePullBackOff"
)

// backoff is a kubelet's wait after that many earlier failures to run or to pull.
func backoff(failures int) time.Duration {
	return min(10*time.Second<<min(failures, 5), 5*time.Minute)
}

// crashLoop takes a crash loop to its next state, and says how long that lasts.
func (k *kubelet) crashLoop(t *task) time.Duration {
	s := t.script
	first, code := targets(t.pod, s.Container)[0], cmp.Or(s.ExitCode, 1)
	restart := func(d draft) {
		for _, c := range targets(d.Pod, s.Container) {
			if isWaiting(*c) {
				d.run(c)
			}
		}
	}
	// A container that exits at once is not shown running.
	crash := func(d draft) {
		restart(d)
		for _, c := range targets(d.Pod, s.Container) {
			d.terminate(c, code, s.Reason, s.Message)
		}
	}
	t.crashTarget = s.Container
	switch {
	case t.crashed:
		return max(k.backOff(t, func(draft) {})-s.lag(), 0)
	case isWaiting(*first) && s.After > 0:
		k.report(t, restart)
		return s.After
	case !podstate.WillRestart(t.pod, first.Name, false, &corev1.ContainerStateTerminated{ExitCode: code}):
		// The script overrules the pod's restartPolicy, by which this exit would read as the last.
		return k.backOff(t, crash)
	}
	t.crashed = true
	k.report(t, crash)
	return s.lag()
}

// backOff has the containers that crashed wait in CrashLoopBackOff, and says for how long.
func (k *kubelet) backOff(t *task, crash func(draft)) (wait time.Duration) {
	var firstCrashes []string
	t.crashed, wait = false, backoff(0)
	k.report(t, func(d draft) {
		crash(d)
		for _, c := range targets(d.Pod, t.crashTarget) {
			if c.State.Terminated == nil {
				continue
			}
			if wait = backoff(int(c.RestartCount)); c.RestartCount == 0 {
				firstCrashes = append(firstCrashes, c.Name)
			}
			c.LastTerminationState = c.State
			c.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{
				Reason:  "CrashLoopBackOff",
				Message: fmt.Sprintf("back-off %s restarting failed container=%s pod=%s_%s(%s)", wait, c.Name, d.Name, d.Namespace, d.UID),
			}}
		}
	})
	for _, name := range firstCrashes {
		k.record(t, byKubelet, name, corev1.EventTypeWarning, "BackOff", "Back-off restarting failed container "+name)
	}
	return wait
}

// wait shows why the containers cannot start, and says when that changes. A failed
// pull changes twice in each back-off, which ends with the reason that the script
// does not name.
func (k *kubelet) wait(t *task, now time.Time) (next time.Time) {
	s := t.script
	first := targets(t.pod, s.Container)[0]
	lasting, brief := waitingStates(s, first.Image)
	show := func(waiting *corev1.ContainerStateWaiting) { k.startContainers(t, s.Container, waiting) }
	if t.pullStates == 0 {
		if lasting.Message != "" {
			defer k.record(t, byKubelet, first.Name, corev1.EventTypeWarning, "Failed", lasting.Message)
		}
		if lasting.Reason != reasonPullBackOff {
			t.pullStates++ // Only a back-off has a state before it.
		}
	}
	turn, lag := t.pullStates, cmp.Or(s.Lag, defaultLag)
	t.pullStates++
	switch {
	case brief == nil:
		show(lasting)
		return next
	case turn == 0:
		show(brief)
		return now.Add(s.Lag)
	case turn%2 == 0:
		show(brief)
		return now.Add(lag)
	}
	show(lasting)
	return now.Add(max(backoff(turn/2)-lag, lag))
}

// waitingStates returns the state that a script of Waits names and, for a failed
// pull, the one that it alternates with.
func waitingStates(s Script, image string) (named, other *corev1.ContainerStateWaiting) {
	named = &corev1.ContainerStateWaiting{Reason: cmp.Or(s.Reason, reasonPullBackOff), Message: s.Message}
	prefix := fmt.Sprintf("Back-off pulling image %q: %s: ", image, reasonPullFailed)
	if s.Reason == "" && s.Message == "" {
		named.Message = prefix + fmt.Sprintf("failed to resolve reference %q: not found", image)
	}
	switch named.Reason {
	case reasonPullBackOff:
		other = &corev1.ContainerStateWaiting{Reason: reasonPullFailed, Message: strings.TrimPrefix(named.Message, prefix)}
	case reasonPullFailed:
		other = &corev1.ContainerStateWaiting{Reason: reasonPullBackOff, Message: prefix + named.Message}
	}
	return named, other
}
