package simulation

import (
	"maps"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
)

// This file has what the checker remembers of a history.

// moment counts events, to say which of two came first. Zero is never.
type moment int

type jobFacts struct {
	owner owner
	// status has its members numbered by stride, and stored is as it was written.
	status, stored lifecycle.Status
	// decided is when the status last left Pending or Running.
	decided moment
	// removed is when its record was last deleted.
	removed moment
	// predecessor is the submission of the last owner's record that was replaced.
	predecessor string
	// finalized is set once Finalize has said so of the present owner, and rejected
	// and podsExist while its latest Sync has returned ErrInvalid and ErrPodsExist.
	finalized, rejected, podsExist bool
	// told is the Blocked of the latest Finalize, which is all that a job with no record has.
	told string
	// startedOver is the list on which the record was begun, unless that took charge of all pods.
	startedOver moment
	// pods and resources are those that still exist.
	pods      []*podFacts
	resources []*resourceFacts
	// untraceable has the pods that only a process which has seen them knows of.
	untraceable []*podFacts
	submissions map[string]*submissionFacts
	runs        map[lifecycle.RunRef]*runFacts
	views       map[string]*view // by process
	// changes counts what a controller may have to react to.
	changes int
	// mostMembers is the largest size that it has had, since its requests are counted over its whole life.
	mostMembers int
	// blind counts the pods that have lost their labels.
	blind int
}

type runFacts struct {
	outcome lifecycle.State
	// began is moved on by the time that the run was suspended.
	began, suspended time.Time
	// delivered says that Hooks.Outcome has had the outcome, or is not owed it.
	delivered bool
	// reported says that the workload decided the outcome.
	reported bool
	// failedOnRequest says that a Sync failed the run under a spec whose response is FailJob.
	failedOnRequest bool
}

type submissionFacts struct {
	// openedFor is the owner as the Sync that opened it had it.
	openedFor owner
	recorded  bool
	// pods has each pod that a member has had.
	pods map[int][]*podFacts
	// recordedBy is the process that recorded a member's present pod as created.
	recordedBy map[int]string
	// clearedBy has the processes that listed the job and found no earlier pod.
	clearedBy sets.Set[string]
	heldBack  sets.Set[int]
	// refused is when a create was first turned down.
	refused time.Time
	// widest is the highest Parallelism under which a slice of each group has begun.
	widest [3]int
	// started says that a pod was let through the start gate, or created without it.
	started bool
	// adopted is when the call that adopted it began, and adoptedEnded says that it had ended by then.
	adopted      time.Time
	adoptedEnded bool

	launch      *call
	launchEnded bool
	launchErr   error
}

type podFacts struct {
	*corev1.Pod // as last written
	// job is zero for a stranger's pod, and member is -1 for an executor.
	job                grouping.Job
	submission         string
	member, generation int
	// creator is nil unless a Steward or a launch created it, and own says that a Steward did.
	creator *request
	own     bool
	// parent is the batch Job that created it.
	parent *resourceFacts
	// late is set if the status no longer asked for the pod when its create landed.
	late                     bool
	born, runningSince, died moment
	versions                 []podVersion
	// exited is when its container exited, if that was before any deletion began.
	exited, terminating time.Time
	// releasedEarly says that it lost the tracking finalizer before its result was recorded.
	releasedEarly bool
	// untraceable says that nothing is left to find it by.
	untraceable bool
}

type podVersion struct {
	*corev1.Pod
	since moment
	// endedWell stays set once the pod is being deleted.
	endedWell bool
}

func (p *podFacts) first() *corev1.Pod { return p.versions[0].Pod }

func (p *podFacts) latest() podVersion { return p.versions[len(p.versions)-1] }

// at returns the pod as it was, if it existed.
func (p *podFacts) at(m moment) (version podVersion, existed bool) {
	if m < p.born || p.died > 0 && m >= p.died {
		return version, false
	}
	for _, v := range p.versions {
		if v.since <= m {
			version = v
		}
	}
	return version, true
}

func (p *podFacts) belongsTo(status lifecycle.Status) bool {
	return p.submission == status.Submission || source(status.PodOrigin) == external
}

type resourceFacts struct {
	metav1.Object // as last written
	submission    string
	creator       *request
	born          moment
	// late is set if the status no longer asked for it when its create landed.
	late, gone bool
}

func (r *resourceFacts) isGoing() bool { return r.gone || r.GetDeletionTimestamp() != nil }

// view is what one process has read and asked of one job.
type view struct {
	began time.Time
	// listed is its latest list of the job's pods, listedAll its latest with no
	// selector, and got its latest read of each name.
	listed, listedAll moment
	// listedUnbound is its latest search among the unbound pods that lack the job's labels.
	listedUnbound moment
	got           map[string]moment
	// listedKind is its latest list of each of Options.Resources.
	listedKind map[string]moment
	// saved is when Hooks.Evidence or Recover last answered it, in all and for each pod.
	saved    moment
	savedFor map[types.UID]moment
	// deleted has the pods for which a delete was acknowledged.
	deleted sets.Set[types.UID]

	// woken counts the writes of others to the record, and setbacks the requests that failed.
	requests, woken, setbacks int
	// requestsBefore is the count at the start of the second hour at rest.
	requestsBefore, changesBefore int
}

func (v *view) clone() *view {
	then := *v
	then.got, then.listedKind, then.savedFor = maps.Clone(v.got), maps.Clone(v.listedKind), maps.Clone(v.savedFor)
	return &then
}

// lastLook returns the process's latest live read that covered the pod's name.
func (v *view) lastLook(pod *podFacts) moment {
	look := max(v.got[pod.Name], v.listedAll)
	if version, existed := pod.at(v.listed); !existed || labelled(version.Pod) {
		look = max(look, v.listed)
	}
	if version, existed := pod.at(v.listedUnbound); existed && !labelled(version.Pod) && version.Spec.NodeName == "" {
		look = max(look, v.listedUnbound)
	}
	return look
}

// callFacts is what one call has done.
type callFacts struct {
	// began is its first request.
	began moment
	// status is the latest that it read live or wrote, and confirmed says that it has.
	status    lifecycle.Status
	confirmed bool
	// asked has the pods that it tried to delete or release, and owed those that
	// its process knew to be condemned at its first delete.
	asked, owed sets.Set[string]
	forced      []string
	requests    int
	// failed says that one of them failed, and readFailed that a read of pods or of the status did.
	failed, readFailed bool
	// stalled is how long the network held its requests up.
	stalled time.Duration
	// hung has the hooks that met an obstacle, and patchRefused says that a patch did.
	hung         []string
	patchRefused bool
}

type requestFacts struct {
	sent   moment
	sentAt time.Time
	// status is the latest that its call had read live or written by then.
	status lifecycle.Status
	// view is what its process had read by then, if it is a delete, or a write of the status that may land late.
	view *view
}

func (j *jobFacts) submission(id string) *submissionFacts {
	if j.submissions[id] == nil {
		j.submissions[id] = &submissionFacts{
			pods: map[int][]*podFacts{}, recordedBy: map[int]string{}, clearedBy: sets.Set[string]{}, heldBack: sets.Set[int]{},
		}
	}
	return j.submissions[id]
}

// podsOf returns each pod that a member has had under the status.
func (j *jobFacts) podsOf(status lifecycle.Status, member int) []*podFacts {
	if source(status.PodOrigin) == external {
		return j.submission("").pods[member]
	}
	return j.submission(status.Submission).pods[member]
}

func (j *jobFacts) run(status lifecycle.Status) *runFacts {
	if j.runs[runOf(status)] == nil {
		j.runs[runOf(status)] = &runFacts{}
	}
	return j.runs[runOf(status)]
}

// replacement is a member's entry in Status.Replacements.
type replacement struct {
	generation int
	spent      lifecycle.Retries
}

func replacementOf(status lifecycle.Status, member int) replacement {
	for group := range strings.SplitSeq(status.Replacements, ";") {
		key, members, _ := strings.Cut(group, "=")
		if !lifecycle.MemberSet(members).Has(member) {
			continue
		}
		key, _, _ = strings.Cut(key, "@")
		var numbers [3]int
		for i, text := range strings.Split(key, "/")[:len(numbers)] {
			numbers[i], _ = strconv.Atoi(text)
		}
		return replacement{numbers[0], lifecycle.Retries{User: int32(numbers[1]), Infrastructure: int32(numbers[2])}}
	}
	return replacement{}
}
