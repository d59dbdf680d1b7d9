package issues_test

import (
	"cmp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/issues"
)

// outcome is an Issue without its words and its time.
type outcome struct {
	Kind   issues.Kind
	Action issues.Action
	Blame  issues.Blame
}

func outcomeOf(i issues.Issue) outcome { return outcome{i.Kind, i.Action, i.Blame} }

func infra(kind issues.Kind) outcome {
	return outcome{kind, issues.ActionRetry, issues.BlameInfrastructure}
}
func unknown(kind issues.Kind) outcome { return outcome{kind, issues.ActionRetry, issues.BlameUnknown} }
func user(kind issues.Kind) outcome    { return outcome{kind, issues.ActionFail, issues.BlameUser} }

func (o outcome) with(action issues.Action) outcome { return outcome{o.Kind, action, o.Blame} }

var (
	fine     = outcome{Action: issues.ActionNone}
	starting = outcome{Kind: issues.KindStarting, Action: issues.ActionWait}
)

const (
	notFound      = `rpc error: code = NotFound desc = failed to resolve reference "example.com/app:1": example.com/app:1: not found`
	secretMissing = `MountVolume.SetUp failed for volume "keys" : secret "keys" not found`
	volumeBind    = `running PreBind plugin "VolumeBinding": binding volumes: context deadline exceeded`
)

// timed is a shape that waits until t0+deadline.
type timed struct {
	pod      *corev1.Pod
	events   []corev1.Event
	deadline time.Duration
	before   outcome // by default, then with ActionWait
	then     outcome
}

func timedShapes() map[string]timed {
	pullFailed, badImage := infra(issues.KindImagePullFailed), user(issues.KindBadImage)
	unplaced, unbound := infra(issues.KindUnschedulable), infra(issues.KindFailedAfterAllocation)
	stuck := timed{deadline: 15 * minute, before: starting, then: unknown(issues.KindStuckStarting)}
	silently := func(pod *corev1.Pod, d time.Duration, list ...corev1.Event) timed {
		return timed{pod, list, stuck.deadline + d, stuck.before, stuck.then}
	}
	after := func(d time.Duration, then outcome, pod *corev1.Pod, list ...corev1.Event) timed {
		return timed{pod: pod, events: list, deadline: d, then: then}
	}
	creating := waiting("ContainerCreating", "")
	ungated := all(unschedulable(-time.Hour), func(p *corev1.Pod) { p.Generation = 2 })
	readinessGate := func(p *corev1.Pod) { p.Spec.ReadinessGates = []corev1.PodReadinessGate{{ConditionType: "lb"}} }
	foreign := event("FailedMount", secretMissing, sec)
	foreign.InvolvedObject.UID = "an earlier pod of that name"

	shapes := map[string]timed{
		"no node and no conditions": {pending(createdAtT0), nil, 30 * minute, starting, unplaced},
		"unschedulable":             after(30*minute, unplaced, pending(unschedulable(0))),
		"scheduler error":           after(30*minute, unplaced, pending(cond(corev1.PodScheduled, "False", "SchedulerError", "oops", 0))),
		"refused in events only":    after(30*minute, unplaced, pending(createdAtT0), event("FailedScheduling", "no room", minute)),
		"unbound claims are no bind failure": after(30*minute, unplaced,
			pending(cond(corev1.PodScheduled, "False", "Unschedulable", "1 node(s) didn't find available persistent volumes to bind", 0))),
		"a lifted gate is dated by the first refusal": after(30*minute, unplaced, pending(ungated),
			event("FailedScheduling", "b", 9*minute), event("FailedScheduling", "a", 0)),
		"a lifted gate is dated by the scheduler's write": after(30*minute, unplaced, pending(ungated, statusWritten(0))),
		"bind failed after a long wait, no events": after(5*minute, unbound,
			pending(cond(corev1.PodScheduled, "False", "SchedulerError", volumeBind, -20*minute), statusWritten(0))),
		"ever new bind failures": after(35*minute, unbound, pending(unschedulable(0)), event("FailedScheduling", volumeBind, 34*minute)),
		"volume bind failed":     after(5*minute, unbound, pending(cond(corev1.PodScheduled, "False", "SchedulerError", volumeBind, 0))),
		"bind failed after a long wait": after(5*minute, unbound, pending(unschedulable(-20*minute)),
			event("FailedScheduling", `running Bind plugin "DefaultBinder": refused`, 0)),
		"YuniKorn could not bind": after(5*minute, unbound, pending(func(p *corev1.Pod) { p.CreationTimestamp = at(-20 * minute) }),
			event("PodVolumesBindFailure", "no volume", 0)),
		"silent kubelet":                       {bound(), nil, 5 * minute, starting, unbound},
		"scheduler events are no sign of life": {bound(), events(event("Scheduled", "assigned", minute)), 5 * minute, starting, unbound},
		"kubelet events are a sign of life":    silently(bound(), 0, event("Pulling", "", minute)),

		"container creating":             silently(creating, 0),
		"first init container creating":  silently(waiting("PodInitializing", "", initContainer("init", wait("PodInitializing", ""))), 0),
		"init time is not charged":       silently(waiting("PodInitializing", "", initContainer("init", exit(0, "", "", time.Hour))), time.Hour),
		"sidecar never passes its probe": silently(waiting("PodInitializing", "", sidecar(run(0), false, 0)), 0),
		"restarting all containers": silently(waiting("RestartingAllContainers", "",
			restarted(9, exit(137, "RestartingAllContainers", "", time.Hour))), time.Hour),
		"container lost after hours of work": silently(
			waiting("ContainerCreating", "", restarted(1, lost), cond(corev1.ContainersReady, "False", "", "", 9*time.Hour)), 9*time.Hour),
		"a neighbour's restarts do not reset the timer": silently(
			waiting("ContainerCreating", "", container("b", run(9*minute)), restarted(2, exit(1, "", "", 8*minute))), 0),

		"missing secret volume": after(5*minute, user(issues.KindFailedStarting), creating,
			event("FailedMount", secretMissing, sec), event("FailedMount", "timed out waiting for the condition", 2*minute)),
		"mount timeout": after(15*minute, infra(issues.KindStuckStarting), creating,
			event("FailedMount", "failed to sync secret cache: timed out waiting for the condition", sec)),
		"back-off event":             after(15*minute, stuck.then, creating, event("BackOff", "Back-off pulling image", sec)),
		"another pod's warning":      silently(creating, 0, foreign),
		"warning of an older stage":  silently(creating, 0, event("FailedCreatePodSandBox", "", -sec)),
		"warning before a pull":      silently(creating, 0, event("FailedMount", secretMissing, sec), event("Pulling", "", sec)),
		"warning before the sandbox": silently(waiting("ContainerCreating", "", cond(corev1.PodReadyToStartContainers, "True", "", "", sec)), sec, event("FailedMount", secretMissing, sec)),

		"image not found":         after(2*minute, badImage, waiting("ErrImagePull", notFound)),
		"access denied":           after(2*minute, badImage, waiting("ErrImagePull", "pull access denied, repository does not exist")),
		"back-off naming a cause": after(2*minute, badImage, waiting("ImagePullBackOff", `Back-off pulling image "example.com/app:1": ErrImagePull: `+notFound)),
		"back-off explained by an event": after(2*minute, badImage, waiting("ImagePullBackOff", `Back-off pulling image "example.com/app:1"`),
			event("Failed", `Failed to pull image "example.com/app:1": `+notFound, sec), event("Failed", "Error: ImagePullBackOff", 9*sec)),
		"back-off beside another image's event": after(15*minute, pullFailed, waiting("ImagePullBackOff", "Back-off pulling image"),
			event("Failed", `Failed to pull image "example.com/other": not found`, sec)),
		"alarming image name":   after(15*minute, pullFailed, waiting("ImagePullBackOff", `Back-off pulling image "example.com/denied:404"`)),
		"reassuring image name": after(2*minute, badImage, waiting("ErrImagePull", "example.com/timeout:503: not found")),
		"tag like a status code": after(2*minute, badImage, waiting("ErrImagePull", "reading manifest 503 in example.com/app: manifest unknown",
			func(p *corev1.Pod) { p.Spec.Containers[0].Image = "example.com/app:503" })),
		"no image for the platform": after(2*minute, badImage, waiting("ErrImagePull", "no image found in manifest list for architecture arm64")),
		"bad signature":             after(2*minute, badImage, waiting("SignatureValidationFailed", "")),
		"registry unavailable":      after(15*minute, pullFailed, waiting("RegistryUnavailable", "")),
		"image inspect error":       after(15*minute, pullFailed, waiting("ImageInspectError", "")),
		"sidecar's image":           after(2*minute, badImage, waiting("PodInitializing", "", sidecar(wait("ErrImagePull", notFound), false, 0))),

		"config cache timeout":  after(15*minute, infra(issues.KindFailedStarting), waiting("CreateContainerConfigError", "failed to sync configmap cache: timed out")),
		"config deadline":       after(15*minute, infra(issues.KindFailedStarting), waiting("CreateContainerConfigError", "context deadline exceeded")),
		"create, no command":    after(5*minute, user(issues.KindFailedStarting), waiting("CreateContainerError", "no command specified")),
		"create, name reserved": after(15*minute, infra(issues.KindFailedStarting), waiting("CreateContainerError", `name "x" is reserved for "y"`)),
		"run, unknown cause":    after(15*minute, unknown(issues.KindFailedStarting), waiting("RunContainerError", "oops")),
		"pre-create hook":       after(15*minute, infra(issues.KindFailedStarting), waiting("PreCreateHookError", "")),
		"pre-start hook":        after(15*minute, infra(issues.KindFailedStarting), waiting("PreStartHookError", "")),
		"post-start hook":       after(5*minute, user(issues.KindFailedStarting), waiting("PostStartHookError", "")),
		"unheard-of reason":     after(15*minute, stuck.then, waiting("SomethingNew", "")),

		"node lost":                        after(65*minute, infra(issues.KindNodeLost), running(nodeSilent(time.Hour))),
		"phase Unknown":                    after(6*minute, infra(issues.KindNodeLost), running(phase(corev1.PodUnknown), cond(corev1.PodReady, "False", "", "", minute))),
		"node lost, readiness gate passed": after(6*minute, infra(issues.KindNodeLost), running(readinessGate, cond("lb", "True", "", "", 0), nodeSilent(minute))),
		"node lost, told by an event":      after(6*minute, infra(issues.KindNodeLost), running(readinessGate, nodeSilent(minute)), event("NodeNotReady", "", minute)),
		"active deadline, dead kubelet":    after(10*minute+90*sec, user(issues.KindDeadlineExceeded), running(activeDeadline(600))),

		"exit before the final phase":      after(90*sec, user(issues.KindFailed), running(container("main", exit(1, "Error", "", 0)))),
		"init exit before the final phase": after(90*sec, user(issues.KindFailed), waiting("PodInitializing", "", initContainer("init", exit(1, "Error", "", 0)))),
		"restart of all containers, long unready": silently(waiting("RestartingAllContainers", "",
			restarted(1, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 137, Reason: "RestartingAllContainers"}}),
			cond(corev1.ContainersReady, "False", "", "", 0), cond(corev1.AllContainersRestarting, "True", "", "", time.Hour)), time.Hour),
		"virtual kubelet cannot create it":   after(15*minute, infra(issues.KindStuckStarting), bound(podReason("ProviderFailed", "500"), phase(corev1.PodPending))),
		"YuniKorn could not assume the node": after(5*minute, unbound, pending(createdAtT0), event("AssumePodError", "", 0)),
		"bind rolled back":                   after(31*minute, unplaced, pending(unschedulable(minute)), event("PodBindFailure", "", 0)),
		"bind rolled back, by events":        after(30*minute, unplaced, pending(unschedulable(0)), event("PodBindFailure", "", minute), event("PodUnschedulable", "", 2*minute)),
		"never on Fargate":                   after(5*minute, user(issues.KindRejected), pending(cond(corev1.PodScheduled, "False", "POD_UNSUPPORTED_ON_FARGATE", "volumes not supported: v", 0))),
		"not yet on Fargate":                 after(30*minute, unplaced, pending(cond(corev1.PodScheduled, "False", "POD_UNSUPPORTED_ON_FARGATE", "PVC data not bound", 0))),
		"missing claim template": after(5*minute, user(issues.KindFailedStarting), pending(createdAtT0),
			event("FailedResourceClaimCreation", `PodResourceClaim gpu: resource claim template "t": resourceclaimtemplate.resource.k8s.io "t" not found`, sec)),
		"ephemeral claim on its way":                       after(30*minute, unplaced, pending(refused(`waiting for ephemeral volume controller to create the persistentvolumeclaim "p-v". preemption: node "n" not found`))),
		"our gate lifted, scheduler silent":                {pending(wasGated(2), lifted(0)), nil, 30 * minute, starting, unplaced},
		"our gate lifted, on a server with no generations": {pending(wasGated(0), lifted(0)), nil, 30 * minute, starting, unplaced},
		"our gate lifted, message changed":                 after(30*minute, unplaced, pending(ungated, lifted(0), statusWritten(20*minute))),
		"our gate lifted, then a queue's":                  after(30*minute, unplaced, pending(ungated, lifted(-time.Hour), statusWritten(0), func(p *corev1.Pod) { p.Generation = 3 })),
	}
	for _, message := range []string{"429 Too Many Requests", "toomanyrequests: denied for now", "502 Bad Gateway", "dial tcp: i/o timeout", "pull QPS exceeded", "oops",
		"code = NotFound desc = failed to extract layer sha256:1: failed to get reader from content store: content digest sha256:2: not found",
		"code = NotFound desc = failed to prepare extraction snapshot: parent snapshot sha256:1 does not exist: not found"} {
		for _, reason := range []string{"ErrImagePull", "ImagePullBackOff"} {
			shapes[reason+" "+message] = after(15*minute, pullFailed, waiting(reason, message))
		}
	}
	for _, message := range []string{`secret "s" not found`, `configmap "c" not found`, "couldn't find key k in Secret ns/s", "container has runAsNonRoot and image will run as root"} {
		shapes[message] = after(5*minute, user(issues.KindFailedStarting), waiting("CreateContainerConfigError", message))
	}
	for _, reason := range []string{"FailedAttachVolume", "FailedMapVolume", "FailedCreatePodSandBox", "FailedCreatePodContainer", "NetworkNotReady",
		"FailedPrepareDynamicResources", "FailedKillPod", "NodeNotReady", "Preempted", "TaintManagerEviction"} {
		shapes["event "+reason] = after(15*minute, infra(issues.KindStuckStarting), creating, event(reason, "", sec))
	}
	for _, message := range []string{`0/3 nodes are available: persistentvolumeclaim "x" not found. preemption: not helpful`, `persistentvolumeclaim "x" is being deleted`,
		`resourceclaim.resource.k8s.io "gpu" not found`, `could not find ResourceClaim "ns/gpu"`} {
		shapes[message] = after(5*minute, user(issues.KindFailedStarting), pending(refused(message)))
	}
	shapes["events.k8s.io series"] = after(5*minute, user(issues.KindFailedStarting), creating, issues.CoreEvent(&eventsv1.Event{
		Regarding: corev1.ObjectReference{UID: "uid"}, Reason: "FailedMount", Note: secretMissing,
		EventTime: metav1.NewMicroTime(created), Series: &eventsv1.EventSeries{Count: 7, LastObservedTime: metav1.NewMicroTime(t0.Add(sec))},
	}))
	return shapes
}

func TestShapeWaitsUntilItsDeadline(t *testing.T) {
	for name, tc := range timedShapes() {
		t.Run(name, func(t *testing.T) {
			deadline := t0.Add(tc.deadline)
			before := issues.Classify(tc.pod, tc.events, deadline.Add(-time.Nanosecond))
			assert.Equal(t, cmp.Or(tc.before, tc.then.with(issues.ActionWait)), outcomeOf(before))
			assert.Equal(t, deadline, before.Deadline)
			assert.Equal(t, before, issues.Classify(tc.pod, tc.events, deadline.Add(-minute)), "time alone changes nothing")

			after := issues.Classify(tc.pod, tc.events, deadline)
			assert.Equal(t, tc.then, outcomeOf(after))
			assert.Zero(t, after.Deadline)
			assert.Regexp(t, "^pod p ", after.Message)
			assert.NotEmpty(t, after.Kind.Advice())
		})
	}
}

func TestTerminatingPodIsReportedAMinutePastItsDeletionTimestamp(t *testing.T) {
	held := func(p *corev1.Pod) { p.Finalizers = []string{"example.com/hold"} }
	for name, tc := range map[string]struct {
		pod    *corev1.Pod
		before outcome
		blame  issues.Blame
		says   string
	}{
		"dead node":                 {running(deleted(-30*sec, 30)), unknown(issues.KindDeletedByOthers), issues.BlameInfrastructure, "node n1"},
		"turned Failed on the way":  {running(deleted(-30*sec, 30), phase(corev1.PodFailed)), unknown(issues.KindDeletedByOthers), issues.BlameInfrastructure, "node n1"},
		"dead node and a finalizer": {running(deleted(-30*sec, 30), held), unknown(issues.KindDeletedByOthers), issues.BlameInfrastructure, "example.com/hold"},
		"finished, but held":        {exited(0, -time.Hour, deleted(0, 0), held), fine, issues.BlameUnknown, "example.com/hold"},
	} {
		t.Run(name, func(t *testing.T) {
			before := issues.Classify(tc.pod, nil, t0.Add(minute-1))
			assert.Equal(t, tc.before, outcomeOf(before))
			assert.Equal(t, t0.Add(minute), before.Deadline)
			after := issues.Classify(tc.pod, nil, t0.Add(minute))
			assert.Equal(t, outcome{issues.KindStuckTerminating, issues.ActionWait, tc.blame}, outcomeOf(after))
			assert.Contains(t, after.Message, tc.says)
		})
	}
}

func TestEachGracePeriodCanBeSet(t *testing.T) {
	c, err := issues.New(issues.Options{CrashLoopRestarts: 2, Grace: issues.Grace{
		Scheduling: 1 * sec, Binding: 2 * sec, MissingImage: 3 * sec, ImagePull: 4 * sec, MissingConfig: 5 * sec,
		Starting: 6 * sec, NodeLost: 7 * sec, Terminating: 8 * sec, Settle: 10 * sec, SettleEnded: 9 * sec,
	}})
	require.NoError(t, err)
	for i, pod := range []*corev1.Pod{
		pending(unschedulable(0)), bound(), waiting("ErrImagePull", notFound), waiting("ErrImagePull", ""),
		waiting("CreateContainerConfigError", `secret "s" not found`), waiting("ContainerCreating", ""),
		running(nodeSilent(0)), running(deleted(0, 0)),
	} {
		assert.Equal(t, t0.Add(time.Duration(i+1)*sec), c.Classify(pod, nil, t0).Deadline)
	}
	assert.Equal(t, t0.Add(9*sec), c.Judge(members(exited(1, 0), exited(1, 0)), t0).Issue.Deadline)
	assert.Equal(t, t0.Add(10*sec), c.Judge(members(exited(1, 0), running()), t0).Issue.Deadline)
	assert.Equal(t, issues.ActionFail, c.Classify(waiting("CrashLoopBackOff", "", restarted(2, exit(1, "", "", 0))), nil, t0).Action)
}

func TestUnsetGraceMeansTheDefault(t *testing.T) {
	partial, err := issues.New(issues.Options{Grace: issues.Grace{Binding: sec}})
	require.NoError(t, err)
	for _, c := range []*issues.Classifier{nil, {}, partial} {
		assert.Equal(t, t0.Add(30*minute), c.Classify(pending(unschedulable(0)), nil, t0).Deadline)
	}
}

func TestNegativeOptionIsRefused(t *testing.T) {
	_, err := issues.New(issues.Options{Grace: issues.Grace{NodeLost: -sec}})
	require.ErrorContains(t, err, "NodeLost is negative")
	_, err = issues.New(issues.Options{CrashLoopRestarts: -1})
	require.ErrorContains(t, err, "CrashLoopRestarts is negative")
}
