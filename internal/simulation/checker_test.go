package simulation

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
)

// checker judges a history as it is written. This file keeps track of what the
// cluster held and of who had read what; the promise files have the rules.
type checker struct {
	settings
	// clock counts events, to say which of two came first.
	clock     int
	violation *violation
	tally     tally

	jobs     map[grouping.Job]*jobFacts
	pods     map[types.UID]*podFacts
	calls    map[*call]*callFacts
	requests map[*request]*requestFacts
	evidence sets.Set[string]
}

type jobFacts struct {
	owner  owner
	status lifecycle.Status
	// finalized is set once Finalize has said so of the present owner.
	finalized bool
	// pods are those that Stewards created for the job and that still exist.
	pods        []*podFacts
	submissions map[string]*submissionFacts
	outcomes    map[lifecycle.RunRef]lifecycle.State
}

type submissionFacts struct {
	// pods has each pod that a member has had.
	pods map[int][]*podFacts
	// recordedBy is the process that recorded a member as created.
	recordedBy map[int]string
	// clearedBy has the processes that listed the job and found no earlier pod.
	clearedBy sets.Set[string]
	// refused is when a create was first turned down for quota or a taken name.
	refused time.Time
	invalid bool
}

type podFacts struct {
	*corev1.Pod // as last written
	job         grouping.Job
	submission  string
	member      int
	creator     *request
	// born and died are readings of the clock; died is 0 while the pod exists.
	born, died int
	bornAt     time.Time
	// late is set if the status no longer asked for the pod when its create landed.
	late      bool
	endedWell bool
}

// callFacts is what one call has read.
type callFacts struct {
	status lifecycle.Status
	// seen has the job's pods as of its latest list, and its reads by name since.
	seen          map[string]sighting
	listed, saved int
	// owed has the pods that its latest list obliges it to delete. It is nil
	// until the first delete.
	owed   sets.Set[string]
	forced []string
}

type sighting struct {
	*corev1.Pod
	endedWell bool
}

type requestFacts struct {
	sent   int
	sentAt time.Time
	// status is the latest that its call had read by then.
	status lifecycle.Status
}

type violation struct {
	promise int
	job     grouping.Job
	text    string
}

func (v *violation) String() string {
	return fmt.Sprintf("violation of P%d by job %s: %s", v.promise, v.job, v.text)
}

func newChecker(settings settings) *checker {
	return &checker{
		settings: settings, tally: tally{}, jobs: map[grouping.Job]*jobFacts{}, pods: map[types.UID]*podFacts{},
		calls: map[*call]*callFacts{}, requests: map[*request]*requestFacts{}, evidence: sets.Set[string]{},
	}
}

func (c *checker) violate(promise int, job grouping.Job, format string, args ...any) {
	if c.violation == nil {
		c.violation = &violation{promise, job, fmt.Sprintf(format, args...)}
	}
}

func (c *checker) read(e event) {
	c.clock++
	switch e := e.(type) {
	case fault:
		c.tally.add(faults, e.kind)
	case ownerChanged:
		job := c.job(e.job)
		if e.owner.Life > max(job.owner.Life, 1) {
			c.tally.add(reached, "a job re-created under its name")
		}
		job.owner, job.finalized = e.owner, false
	case sent:
		c.requests[e.request] = &requestFacts{c.clock, time.Now(), c.call(e.call).status}
		if e.is("delete", "pods") {
			c.checkDeleteSent(e.request)
		}
	case served:
		c.readServed(e)
	case returned:
		c.checkReturn(e)
	case podChanged:
		c.readPod(e)
	case statusChanged:
		c.readStatus(e)
	}
}

func (c *checker) job(job grouping.Job) *jobFacts {
	if c.jobs[job] == nil {
		c.jobs[job] = &jobFacts{submissions: map[string]*submissionFacts{}, outcomes: map[lifecycle.RunRef]lifecycle.State{}}
	}
	return c.jobs[job]
}

func (c *checker) call(call *call) *callFacts {
	if c.calls[call] == nil {
		c.calls[call] = &callFacts{seen: map[string]sighting{}}
	}
	return c.calls[call]
}

func (c *checker) readServed(e served) {
	job, call := c.job(e.call.job), c.call(e.call)
	switch {
	case e.is("get", "configmaps"):
		call.status = job.status
	case e.is("list", "pods"):
		c.checkNoneWaited(e.call)
		clear(call.seen)
		call.listed, call.owed = c.clock, nil
		for _, pod := range job.pods {
			if labelled(pod.Pod) {
				call.seen[pod.Name] = sighting{pod.Pod, pod.endedWell}
			}
		}
		if current := job.submissions[job.status.Submission]; current != nil && !slices.ContainsFunc(job.pods, c.inTheWayOf(job.status.Submission)) {
			current.clearedBy.Insert(e.call.process)
		}
	case e.is("get", "pods"):
		for _, pod := range job.pods {
			if pod.Name == e.Name {
				call.seen[pod.Name] = sighting{pod.Pod, pod.endedWell}
			}
		}
	case e.is("create", "evidence"):
		if c.evidence.Insert(e.Name); !e.unanswered {
			call.saved = c.clock
		}
	case e.is("create", "pods") && e.err != nil:
		if sub := job.submissions[e.Object.GetLabels()[submissionLabel]]; sub != nil {
			if sub.invalid = sub.invalid || apierrors.IsInvalid(e.err); sub.refused.IsZero() {
				sub.refused = time.Now()
			}
		}
	case e.is("delete", "pods") && apierrors.IsConflict(e.err):
		c.tally.add(reached, "a delete that met another pod under the name")
	case e.is("patch", "configmaps") && apierrors.IsInvalid(e.err):
		c.tally.add(reached, "a lost compare-and-swap")
	}
}

func (c *checker) readPod(e podChanged) {
	if e.old == nil {
		pod := &podFacts{Pod: e.new, born: c.clock, bornAt: time.Now(), creator: e.by}
		if c.pods[pod.UID] = pod; e.by != nil {
			pod.job, pod.submission = jobOf(pod), pod.Labels[submissionLabel]
			pod.member, _ = strconv.Atoi(pod.Labels[memberLabel])
			c.checkCreated(pod)
			c.job(pod.job).pods = append(c.job(pod.job).pods, pod)
		}
		return
	}
	pod := c.pods[e.old.UID]
	if e.by != nil && e.by.Verb == "delete" {
		c.checkDeleted(pod, e.by, e.new != nil)
	}
	if e.new != nil {
		pod.Pod, pod.endedWell = e.new, pod.endedWell || endedWell(e.new)
	} else if pod.died = c.clock; pod.creator != nil {
		job := c.job(pod.job)
		job.pods = slices.DeleteFunc(job.pods, func(p *podFacts) bool { return p == pod })
	}
}

func (c *checker) readStatus(e statusChanged) {
	job := c.job(e.job)
	old, status := job.status, e.status
	if job.status = status; e.by == nil {
		return
	}
	if job.submissions[status.Submission] == nil {
		job.submissions[status.Submission] = &submissionFacts{pods: map[int][]*podFacts{}, recordedBy: map[int]string{}, clearedBy: sets.Set[string]{}}
	}
	c.checkWrite(e.by, old, status)
	if sub := job.submissions[status.Submission]; status.Created != old.Created {
		for member := range int(status.Members) {
			if sub.recordedBy[member] == "" && status.Created.Has(member) {
				sub.recordedBy[member] = e.by.call.process
			}
		}
	}
	if !e.by.unanswered {
		c.call(e.by.call).status = status
	}
}

// isGone is the condition that teardowns were told to wait for.
func (c *checker) isGone(pod *podFacts) bool { return pod.died > 0 || c.stops() && stopped(pod.Pod) }

func (c *checker) inTheWayOf(submission string) func(*podFacts) bool {
	return func(pod *podFacts) bool { return pod.submission != submission && !c.isGone(pod) }
}
