package simulation

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

type method string

const (
	callSync     method = "Sync"
	callFinalize method = "Finalize"
	callRelease  method = "ReleaseOrphans"
	callAbort    method = "Abort"
	callResubmit method = "Resubmit"
	callReport   method = "Report"
	callRetry    method = "ReportRetryable"
	// callLaunch is a call out of the library, which makes requests of its own.
	callLaunch method = "Launch"
)

// The hooks are resources, to which each call is a create.
const (
	evidenceHook = "evidence"
	recoverHook  = "recovery"
	outcomeHook  = "outcome"
)

// call is one call into the library, with its arguments.
type call struct {
	process string
	method  method
	job     grouping.Job
	began   time.Time

	owner      owner            // of Sync, Finalize and Launch
	run        lifecycle.RunRef // of Abort and Resubmit
	submission string           // of Report, Retry and Launch
	outcome    lifecycle.State  // of Report
	pod        string           // of Retry
}

func (c *call) isStep() bool {
	return c.method == callSync || c.method == callFinalize || c.method == callRelease
}

func (c *call) String() string {
	text := fmt.Sprintf("%s %s(%s", c.process, c.method, c.job)
	switch c.method {
	case callAbort, callResubmit:
		return fmt.Sprintf("%s, run %d of %q)", text, c.run.Number, c.run.Incarnation)
	case callReport:
		return fmt.Sprintf("%s, %s, %s)", text, c.submission, c.outcome)
	case callRetry, callLaunch:
		return fmt.Sprintf("%s, %s)", text, c.submission)
	default:
		return fmt.Sprintf("%s, life %d revision %d)", text, c.owner.Life, c.owner.Revision)
	}
}

// request is one API request that a call made. A hook's call counts as one, and so
// does a query of the row store.
type request struct {
	podtest.Request
	call *call
	// unanswered says that the caller did not learn what came of it.
	unanswered bool
	// refused says that it was turned away before it reached the server.
	refused bool
	// stall is how long the network held it up, and obstructed says that it met an obstacle.
	stall      time.Duration
	obstructed bool
}

func isRecord(configMap string) bool { return strings.HasPrefix(configMap, "podsteward-") }

func (r *request) isForRecord() bool {
	return r.Resource == "rows" || r.Resource == runs.Resource || r.Resource == "configmaps" && isRecord(r.Name)
}

func (r *request) isHook() bool {
	return r.Resource == evidenceHook || r.Resource == recoverHook || r.Resource == outcomeHook || r.Resource == "events"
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
	if r.is("list", "pods") && r.ListOptions.LabelSelector == "" {
		verb += " all"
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
	// resourceChanged is the same for an object of Options.Resources.
	resourceChanged struct {
		by       *request
		old, new metav1.Object
	}
	// statusChanged is a committed write to a job's record; by is nil if the user made it.
	statusChanged struct {
		job            grouping.Job
		by             *request
		status, stored lifecycle.Status
		removed        bool
	}
	// launchBegan and launchEnded frame a call of Spec.Launch. One that dies has no end.
	launchBegan struct{ *call }
	launchEnded struct {
		*call
		err error
	}
	// heldBack is ErrNotYet from Spec.Pod.
	heldBack struct {
		by         *call
		submission string
		member     int
	}
	outcomeDelivered struct {
		by     *request
		status lifecycle.Status
	}
	// obstacleChanged has a nil answer once the obstacle is cleared.
	obstacleChanged struct {
		obstacle
		answer error
	}
	// secondHour frames the second hour for which the jobs are left at rest.
	secondHour   struct{ over bool }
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
