package simulation

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
)

// checker judges a history as it is written. This file keeps track of what the
// cluster held and of who had read what; the promise files have the rules.
type checker struct {
	settings
	now       moment
	violation *violation
	tally     tally

	jobs      map[grouping.Job]*jobFacts
	pods      map[types.UID]*podFacts
	resources map[types.UID]*resourceFacts
	// jobByPod has the name of each pod that a job has had or asked for.
	jobByPod map[string]grouping.Job
	calls    map[*call]*callFacts
	requests map[*request]*requestFacts
	evidence sets.Set[string]
	// mayPatch has the processes that have had a patch of a pod let through, and patchRefusedTo those that have had one refused.
	mayPatch, patchRefusedTo sets.Set[string]
	obstacles                sets.Set[obstacle]
	eventsWereDown           bool
}

// rule is what a violation breaks: one of the numbered promises, or one of these.
type rule int

const (
	ruleCost rule = -1 - iota
	ruleFormat
	ruleConfirmation
)

func (r rule) String() string {
	switch r {
	case ruleCost:
		return "the bounds on cost"
	case ruleFormat:
		return "the stored format"
	case ruleConfirmation:
		return "confirming the status"
	}
	return fmt.Sprint("P", int(r))
}

type violation struct {
	rule rule
	job  grouping.Job
	text string
}

func (v *violation) String() string {
	return fmt.Sprintf("violation of %s by job %s: %s", v.rule, v.job, v.text)
}

func newChecker(settings settings) *checker {
	return &checker{
		settings: settings, tally: tally{}, jobs: map[grouping.Job]*jobFacts{}, pods: map[types.UID]*podFacts{},
		resources: map[types.UID]*resourceFacts{}, jobByPod: map[string]grouping.Job{}, calls: map[*call]*callFacts{},
		requests: map[*request]*requestFacts{}, evidence: sets.Set[string]{}, mayPatch: sets.Set[string]{},
		patchRefusedTo: sets.Set[string]{}, obstacles: sets.Set[obstacle]{},
	}
}

func (c *checker) violate(broken rule, job grouping.Job, format string, args ...any) {
	if c.violation == nil {
		c.violation = &violation{broken, job, fmt.Sprintf(format, args...)}
	}
}

func (c *checker) read(e event) {
	c.now++
	switch e := e.(type) {
	case fault:
		c.tally.add(faults, e.kind)
	case obstacleChanged:
		c.readObstacle(e)
	case ownerChanged:
		job := c.job(e.job)
		if e.owner.Life > max(job.owner.Life, 1) {
			c.tally.add(reached, "a job re-created under its name")
		}
		if !e.owner.Suspend {
			job.resume(time.Now())
		}
		job.owner, job.finalized, job.rejected, job.podsExist = e.owner, false, false, false
		job.changes++
		c.tally.addPairs(c.settings, e.owner)
	case sent:
		c.readSent(e.request)
	case served:
		c.readServed(e)
	case returned:
		c.checkReturn(e)
	case podChanged:
		c.readPod(e)
	case resourceChanged:
		c.readResource(e)
	case statusChanged:
		c.readStatus(e)
	case heldBack:
		c.job(e.by.job).submission(e.submission).heldBack.Insert(e.member)
		c.view(e.by).setbacks++
	case launchBegan:
		c.checkLaunch(e.call)
	case launchEnded:
		sub := c.job(e.job).submission(e.submission)
		sub.launchEnded, sub.launchErr = true, e.err
	case outcomeDelivered:
		c.checkDelivery(e)
	case secondHour:
		c.checkCostOfWaiting(e.over)
	}
}

func (c *checker) job(job grouping.Job) *jobFacts {
	if c.jobs[job] == nil {
		c.jobs[job] = &jobFacts{submissions: map[string]*submissionFacts{}, runs: map[lifecycle.RunRef]*runFacts{}, views: map[string]*view{}}
	}
	return c.jobs[job]
}

func (c *checker) view(by *call) *view {
	views := c.job(by.job).views
	if views[by.process] == nil {
		views[by.process] = &view{
			began: by.began, got: map[string]moment{}, listedKind: map[string]moment{},
			savedFor: map[types.UID]moment{}, deleted: sets.Set[types.UID]{},
		}
	}
	return views[by.process]
}

func (c *checker) call(call *call) *callFacts {
	if c.calls[call] == nil {
		c.calls[call] = &callFacts{began: c.now, asked: sets.Set[string]{}}
	}
	return c.calls[call]
}

func (c *checker) readObstacle(e obstacleChanged) {
	if e.answer == nil {
		delete(c.obstacles, e.obstacle)
	} else if !c.stands(e.obstacle) {
		c.obstacles.Insert(e.obstacle)
		c.eventsWereDown = c.eventsWereDown || e.obstacle == eventsDown
		c.tally.add(faults, fmt.Sprintf("an obstacle to each %s of %s", e.verb, e.resource))
	}
}

func (c *checker) stands(obstacles ...obstacle) bool {
	return c.obstacles.HasAny(obstacles...)
}

func (c *checker) readSent(r *request) {
	c.requests[r] = &requestFacts{sent: c.now, sentAt: time.Now(), status: c.call(r.call).status}
	if r.unanswered && r.isForRecord() || r.Verb == "delete" {
		c.requests[r].view = c.view(r.call).clone()
	}
	if r.is("create", "pods") {
		c.jobByPod[r.Name] = r.call.job
	}
	if !r.call.isStep() {
		return
	}
	c.checkCost(r)
	c.checkConfirmed(r)
	switch {
	case r.is("delete", "pods"):
		c.checkDeleteSent(r)
	case r.is("patch", "pods"):
		call := c.call(r.call)
		call.asked.Insert(r.Name)
		if r.obstructed {
			call.patchRefused = true
			c.patchRefusedTo.Insert(r.call.process)
		}
	}
}

func (c *checker) readServed(e served) {
	job, view := c.job(e.call.job), c.view(e.call)
	if e.err != nil && !e.obstructed && !e.unanswered && e.writes() {
		view.setbacks++
	}
	if e.is("create", "pods") && apierrors.IsTimeout(e.err) { // the pod may exist, so its slice has begun
		for i, g := range e.call.owner.specGroups() {
			job.submission(c.requests[e.request].status.Submission).allow(i, g.Parallelism)
		}
	}
	if e.is("patch", "pods") && !e.obstructed {
		c.mayPatch.Insert(e.call.process)
	}
	switch {
	case e.err != nil && (e.is("create", "pods") || e.DryRun && e.obstructed):
		if sub := job.submission(c.requests[e.request].status.Submission); sub.refused.IsZero() {
			sub.refused = time.Now()
		}
	case e.obstructed:
	case e.Verb == "get" && e.isForRecord():
		call := c.call(e.call)
		call.status, call.confirmed = job.statusFor(e.call), true
	case e.isForRecord() && (apierrors.IsInvalid(e.err) || errors.Is(e.err, lifecycle.ErrConflict)):
		c.tally.add(reached, "a lost compare-and-swap")
	case e.is("list", "pods") && e.ListOptions.FieldSelector == "spec.nodeName=":
		view.listedUnbound = c.now
	case e.is("list", "pods"):
		if view.listed = c.now; e.ListOptions.LabelSelector == "" {
			view.listedAll = c.now
			c.tally.add(reached, "a list in place of more than a batch of reads")
		}
		if !slices.ContainsFunc(job.pods, c.inTheWayOf(job.status.Submission)) {
			job.submission(job.status.Submission).clearedBy.Insert(e.call.process)
		}
	case e.is("get", "pods"):
		view.got[e.Name] = c.now
	case e.is("list", "configmaps"), e.is("list", "jobs"):
		view.listedKind[e.Resource] = c.now
	case e.is("create", evidenceHook), e.is("create", recoverHook):
		c.readHookServed(e.request)
	case e.is("delete", "pods") && apierrors.IsConflict(e.err):
		c.tally.add(reached, "a delete that met another pod under the name")
	}
}

func (c *checker) readHookServed(r *request) {
	if r.Resource == evidenceHook {
		c.evidence.Insert(r.Name)
	}
	if r.unanswered || r.stall > 0 { // the hook may have failed, or been given up on
		return
	}
	view := c.view(r.call)
	view.saved = c.now
	for _, pod := range c.job(r.call.job).pods {
		if identify(pod.Pod) == r.Name {
			view.savedFor[pod.UID] = c.now
		}
	}
}

func (c *checker) readPod(e podChanged) {
	if e.old == nil {
		c.readNewPod(e)
		return
	}
	pod := c.pods[e.old.UID]
	switch {
	case e.by == nil:
	case e.by.Verb == "delete":
		c.checkDeleted(pod, e.by, e.new)
	case e.new != nil:
		c.checkPatched(pod, e.by, e.new)
	case tracked(pod.Pod): // nothing else held it, so the release removed it
		c.checkReleased(pod, e.by.call)
	}
	if e.new != nil {
		c.readPodVersion(pod, e.new)
	} else {
		pod.died = c.now
	}
	if pod.job == (grouping.Job{}) {
		return
	}
	job := c.job(pod.job)
	if job.changes++; e.new == nil {
		job.pods = without(job.pods, pod)
	}
	c.forgetUntraceable(job)
}

func (c *checker) readPodVersion(pod *podFacts, version *corev1.Pod) {
	if pod.Spec.NodeName == "" && version.Spec.NodeName != "" {
		c.checkRuns(pod)
	}
	if healthy(version) && !healthy(pod.Pod) {
		pod.runningSince = c.now
	}
	switch {
	case version.DeletionTimestamp == nil && hasExited(version) && pod.exited.IsZero():
		pod.exited = time.Now()
	case version.DeletionTimestamp == nil && !hasExited(version):
		pod.exited = time.Time{} // it was restarted
	case version.DeletionTimestamp != nil && pod.terminating.IsZero():
		pod.terminating = time.Now()
	}
	if pod.own && labelled(pod.Pod) && !labelled(version) {
		c.job(pod.job).blind++
	}
	pod.Pod = version
	pod.versions = append(pod.versions, podVersion{version, c.now, pod.latest().endedWell || endedWell(version)})
}

func (c *checker) readNewPod(e podChanged) {
	pod := &podFacts{Pod: e.new, born: c.now, versions: []podVersion{{Pod: e.new, since: c.now}}}
	if c.pods[pod.UID] = pod; hasArg(e.new, strangerArg) {
		return
	}
	asked := e.new
	if pod.creator = e.by; e.by != nil {
		asked = e.by.Object.(*corev1.Pod) // as it was before any webhook
		pod.job, pod.own = e.by.call.job, e.by.call.method == callSync
	} else {
		pod.job = jobOf(asked)
	}
	pod.submission, pod.generation = asked.Labels[submissionLabel], generationOf(asked)
	if pod.member, _ = memberOf(asked); hasArg(asked, legacyArg) {
		pod.submission = unlabeled
	}
	c.jobByPod[pod.Name] = pod.job

	job := c.job(pod.job)
	switch parent := metav1.GetControllerOf(pod); {
	case pod.own:
		c.checkCreated(pod)
	case parent != nil:
		pod.parent = c.resources[parent.UID]
		pod.late = pod.parent.late
	case pod.creator != nil:
		pod.late = !isRunning(job.status, pod.submission)
	}
	if !labelled(pod.Pod) {
		job.blind++
	}
	sub := job.submission(pod.submission)
	sub.pods[pod.member] = append(sub.pods[pod.member], pod)
	job.pods = append(job.pods, pod)
	job.changes++
}

func (c *checker) readStatus(e statusChanged) {
	job := c.job(e.job)
	if before, after := job.status.Owner, e.status.Owner; before != "" && after != before && !e.removed {
		c.checkSuccession(e.by.call, e.status)
		job.predecessor, job.status, job.removed = job.status.Submission, lifecycle.Status{}, c.now
	}
	old, status := job.status, e.status
	if !e.removed && old.State != "" {
		c.checkInvariants(e.by.call, job.stored, e.stored)
	}
	job.stored = e.stored
	if isPlaceholder(status) {
		c.tally.add(reached, "a record that only reports a bad spec")
		job.changes++
		return
	}
	if job.status = status; e.removed {
		job.removed = c.now
		if job.changes++; e.by != nil {
			c.violate(1, e.job, "%s deleted the job's own record", e.by.call)
		}
		c.forgetUntraceable(job)
		return
	}
	if !active(status) && (active(old) || old.State == "") {
		job.decided = c.now
	}
	if !e.by.call.isStep() || status.State != old.State {
		job.changes++
	}
	for process, view := range job.views {
		if process != e.by.call.process {
			view.woken++
		}
	}
	// A write that lands late is judged by what its process had read when it sent it.
	current := c.view(e.by.call)
	job.views[e.by.call.process] = cmp.Or(c.requests[e.by].view, current)
	c.checkWrite(e.by, old, status)
	job.views[e.by.call.process] = current
	c.forgetUntraceable(job)

	sub := job.submission(status.Submission)
	sub.recorded = true
	for _, member := range membersOf(status) {
		if !status.Created.Has(member) {
			delete(sub.recordedBy, member)
		} else if sub.recordedBy[member] == "" {
			sub.recordedBy[member] = e.by.call.process
		}
	}
	if !e.by.unanswered {
		call := c.call(e.by.call)
		call.status, call.confirmed = status, true
	}
}

// isGone is the condition that teardowns were told to wait for.
func (c *checker) isGone(pod *podFacts) bool { return pod.died > 0 || c.stops() && stopped(pod.Pod) }

func (c *checker) inTheWayOf(submission string) func(*podFacts) bool {
	return func(pod *podFacts) bool {
		return pod.submission != submission && !c.isGone(pod) && !isKept(c.job(pod.job).status, pod)
	}
}
