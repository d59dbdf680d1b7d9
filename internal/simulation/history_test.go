package simulation

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

type method string

const (
	callSync     method = "Sync"
	callFinalize method = "Finalize"
	callAbort    method = "Abort"
	callResubmit method = "Resubmit"
	callReport   method = "Report"
)

// call is one call into the library, with its arguments.
type call struct {
	process string
	method  method
	job     grouping.Job

	owner      owner            // of Sync and Finalize
	run        lifecycle.RunRef // of Abort and Resubmit
	submission string           // of Report
	outcome    lifecycle.State  // of Report
}

func (c *call) isStep() bool { return c.method == callSync || c.method == callFinalize }

func (c *call) String() string {
	text := fmt.Sprintf("%s %s(%s", c.process, c.method, c.job)
	switch c.method {
	case callAbort, callResubmit:
		return fmt.Sprintf("%s, run %d of %q)", text, c.run.Number, c.run.Incarnation)
	case callReport:
		return fmt.Sprintf("%s, %s, %s)", text, c.submission, c.outcome)
	default:
		return fmt.Sprintf("%s, life %d revision %d)", text, c.owner.Life, c.owner.Revision)
	}
}

// request is one API request that a call made. Saving evidence counts as one.
type request struct {
	podtest.Request
	call *call
	// unanswered says that the caller did not learn what came of it.
	unanswered bool
}

func (r *request) is(verb, resource string) bool { return r.Verb == verb && r.Resource == resource }

func (r *request) writes() bool { return r.Verb != "get" && r.Verb != "list" }

func (r *request) forces() bool {
	return r.DeleteOptions.GracePeriodSeconds != nil && *r.DeleteOptions.GracePeriodSeconds == 0
}

func (r *request) String() string {
	verb := r.Verb
	if r.forces() {
		verb = "force-" + verb
	}
	return strings.TrimSpace(fmt.Sprint(r.call.process, " ", verb, " ", r.Resource, " ", r.Name))
}

// event is one line of a history.
type event interface {
	// describe returns the job that the event is about, if any, and the line.
	describe() (grouping.Job, string)
}

type (
	// sent is a request leaving its process.
	sent struct{ *request }
	// served follows the changes that a request made.
	served struct {
		*request
		err error
	}
	// returned is the end of a call in a process that is still alive.
	returned struct {
		*call
		result podsteward.Result
		err    error
	}
	// podChanged is a committed write to a pod; by is nil unless a Steward made it.
	podChanged struct {
		job      grouping.Job
		client   string
		by       *request
		old, new *corev1.Pod
	}
	// statusChanged is a committed write to a job's record; by is nil for its removal.
	statusChanged struct {
		job    grouping.Job
		by     *request
		status lifecycle.Status
	}
	ownerChanged struct {
		job   grouping.Job
		owner owner
	}
	// fault explains the lines around it. The checker only counts it.
	fault struct {
		job          grouping.Job
		kind, detail string
	}
	remark string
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
		state = "created for " + pod.Labels[submissionLabel]
	}
	return e.job, fmt.Sprintf("POD %s: %s (by %s)", identify(pod), state, e.client)
}

func (e statusChanged) describe() (grouping.Job, string) {
	if e.by == nil {
		return e.job, "STATUS removed"
	}
	return e.job, fmt.Sprintf("STATUS %s (by %s)", describeStatus(e.status), e.by.call)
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
	note(len(pod.Finalizers) > 0, "finalizer")
	note(!labelled(pod), "unlabelled")
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

func describeStatus(s lifecycle.Status) string {
	text := fmt.Sprintf("%s run=%d attempt=%d %s revision=%d created=[%s] finished=[%s] of %d retries=%v",
		s.State, s.Run, s.Attempt, s.Submission, s.Revision, s.Created, s.Finished, s.Members, s.Retries)
	if s.Reason != "" {
		text += strings.TrimRight(" "+s.Reason+" "+s.Pod, " ")
	}
	if s.Blocked != "" {
		text += fmt.Sprintf(" blocked=%.100q", s.Blocked)
	}
	return text
}

// history is all that happened, in order.
type history []entry

type entry struct {
	at time.Duration
	event
}

// about renders the lines that concern job or the whole cluster. It leaves out
// the calls, which are indented, once nothing has changed for a while.
func (h history) about(job grouping.Job) string {
	var out strings.Builder
	var changed time.Duration
	for _, e := range h {
		subject, line := e.describe()
		if line == "" || subject != job && subject != (grouping.Job{}) {
			continue
		}
		if line[0] != ' ' {
			changed = e.at
		}
		if e.at < changed+3*time.Minute {
			fmt.Fprintf(&out, "%9.4f %s\n", e.at.Seconds(), line)
		}
	}
	return out.String()
}
