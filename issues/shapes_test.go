package issues_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/issues"
)

// untimed is a shape whose judgement does not depend on the time.
type untimed struct {
	pod  *corev1.Pod
	want outcome
}

func untimedShapes() map[string]untimed {
	disrupted, failed, deletedByOthers := infra(issues.KindDisrupted), user(issues.KindFailed), unknown(issues.KindDeletedByOthers)
	gated, crashing := outcome{Kind: issues.KindGated, Action: issues.ActionWait}, user(issues.KindCrashLoop)
	ended := func(code int32, reason, message string) *corev1.Pod {
		return exited(code, 0, container("main", exit(code, reason, message, 0)))
	}
	crash := exit(1, "Error", "", 0)
	restartOn42 := func(p *corev1.Pod) {
		p.Spec.Containers[0].RestartPolicyRules = []corev1.ContainerRestartRule{{
			Action:    corev1.ContainerRestartRuleActionRestart,
			ExitCodes: &corev1.ContainerRestartRuleOnExitCodes{Operator: corev1.ContainerRestartRuleOnExitCodesOpIn, Values: []int32{42}},
		}}
	}
	noTimes := func(p *corev1.Pod) {
		p.CreationTimestamp = metav1.Time{}
		for i := range p.Status.Conditions {
			p.Status.Conditions[i].LastTransitionTime = metav1.Time{}
		}
	}

	shapes := map[string]untimed{
		"not seen yet":          {nil, starting},
		"empty pod":             {&corev1.Pod{}, starting},
		"running":               {running(), fine},
		"bare Running":          {pending(phase(corev1.PodRunning)), fine},
		"bare Succeeded":        {pending(phase(corev1.PodSucceeded)), fine},
		"bare Failed":           {pending(phase(corev1.PodFailed)), failed},
		"gate in the spec":      {pending(func(p *corev1.Pod) { p.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "q"}} }), gated},
		"gate in the condition": {pending(cond(corev1.PodScheduled, "False", "SchedulingGated", "", 0)), gated},
		"gate lifted at an unknown time": {pending(unschedulable(-time.Hour), func(p *corev1.Pod) { p.Generation = 2 }),
			infra(issues.KindUnschedulable).with(issues.ActionWait)},
		"unschedulable, no timestamps": {pending(unschedulable(0), noTimes), infra(issues.KindUnschedulable).with(issues.ActionWait)},
		"bad image, no timestamps":     {waiting("ErrImagePull", notFound, noTimes), user(issues.KindBadImage).with(issues.ActionWait)},
		"invalid image, no timestamps": {waiting("InvalidImageName", "", noTimes), user(issues.KindBadImage)},
		"invalid image":                {waiting("InvalidImageName", ""), user(issues.KindBadImage)},
		"never pull":                   {waiting("ErrImageNeverPull", ""), user(issues.KindBadImage)},
		"the worse of two containers":  {waiting("ContainerCreating", "", container("b", wait("InvalidImageName", ""))), user(issues.KindBadImage)},

		"exit 0":                            {exited(0, 0), fine},
		"exit 1":                            {exited(1, 0), failed},
		"exit 137":                          {exited(137, 0), failed},
		"exit 1 beside a live peer":         {running(container("b", crash)), failed},
		"init container failed":             {waiting("PodInitializing", "", initContainer("init", crash), phase(corev1.PodFailed)), failed},
		"out of memory":                     {ended(137, "OOMKilled", ""), user(issues.KindOutOfMemory)},
		"out of memory with exit 0":         {ended(0, "OOMKilled", ""), user(issues.KindOutOfMemory)},
		"missing executable":                {ended(128, "StartError", `exec: "trian": executable file not found in $PATH`), user(issues.KindFailedStarting)},
		"device hook":                       {ended(128, "ContainerCannotRun", "error running hook #0: nvidia-container-cli: device error"), infra(issues.KindFailedStarting)},
		"unexplained start error":           {ended(128, "StartError", "oops"), unknown(issues.KindFailedStarting)},
		"status unknown":                    {ended(137, "ContainerStatusUnknown", ""), disrupted},
		"status unknown, pod reason":        {exited(137, 0, container("main", exit(137, "ContainerStatusUnknown", "", 0)), podReason("DeadlineExceeded", "")), user(issues.KindDeadlineExceeded)},
		"node rebooted under containerd":    {ended(255, "Unknown", ""), disrupted},
		"the workload's own exit 255":       {exited(255, 0), failed},
		"failed with its container missing": {waiting("ContainerCreating", "", phase(corev1.PodFailed), restarted(1, lost)), disrupted},
		"too little memory to start":        {ended(128, "StartError", "runc create failed: container init was OOM-killed (memory limit too low?)"), user(issues.KindFailedStarting)},
		"mesh's validator failed":           {waiting("PodInitializing", "", initContainer("istio-validation", exit(126, "Error", "", 0)), phase(corev1.PodFailed)), unknown(issues.KindFailedStarting)},
		"mesh's validator keeps failing": {waiting("PodInitializing", "", policy("OnFailure"), initContainer("linkerd-network-validator", exit(95, "Error", "", 0)),
			func(p *corev1.Pod) { p.Status.InitContainerStatuses[0].RestartCount = 5 }), unknown(issues.KindCrashLoop)},
		"mesh's proxy failed":                {running(container("istio-proxy", crash)), fine},
		"the work failed, and the proxy too": {exited(1, sec, container("istio-proxy", crash)), failed},
		"virtual kubelet lost the pod":       {exited(1, 0, container("main", exit(-137, "NotFound", "", 0)), podReason("NotFound", "")), disrupted},
		"killed for an unheard-of reason":    {exited(137, 0, podReason("SpotReclaimed", "")), unknown(issues.KindDisrupted)},
		"own exit, unheard-of reason":        {exited(1, 0, podReason("SomethingNew", "")), failed},
		"new kind of rejection":              {bound(podReason("SomethingNew", "Pod was rejected: no")), infra(issues.KindRejected)},
		"our gate":                           {pending(gates(podstate.Gate)), starting},
		"our gate and another":               {pending(gates(podstate.Gate, "queue")), gated},
		"gate lifted, scheduler silent":      {pending(wasGated(2)), infra(issues.KindUnschedulable).with(issues.ActionWait)},
		"collected before it ran":            {pending(phase(corev1.PodFailed), deleted(0, 0)), deletedByOthers},
		"status unknown, real exit":          {exited(1, 0, container("b", exit(137, "ContainerStatusUnknown", "", 0))), failed},

		"fourth crash":                {running(policy("OnFailure"), container("main", wait("CrashLoopBackOff", "")), restarted(4, crash)), crashing.with(issues.ActionWait)},
		"fifth crash":                 {running(policy("OnFailure"), container("main", wait("CrashLoopBackOff", "")), restarted(5, crash)), crashing},
		"exit that will be restarted": {running(policy("OnFailure"), container("main", crash)), crashing.with(issues.ActionWait)},
		"recovered from crashes":      {running(policy("OnFailure"), restarted(9, crash)), fine},
		"fifth failed launch":         {waiting("RunContainerError", "", restarted(5, exit(128, "StartError", "exec format error", 1000*time.Hour))), crashing},
		"fifth failed device hook":    {waiting("CrashLoopBackOff", "", restarted(5, exit(128, "StartError", "error running hook #0", 0))), infra(issues.KindCrashLoop)},
		"reboot, to be restarted":     {running(policy("OnFailure"), container("main", exit(255, "Unknown", "", 0))), infra(issues.KindCrashLoop).with(issues.ActionWait)},
		"sidecar fails at shutdown":   {exited(0, 0, sidecar(exit(143, "Error", "", sec), false, 0)), fine},
		"sidecar crashes later":       {running(sidecar(wait("CrashLoopBackOff", ""), false, 9)), fine},
		"sidecar never starts":        {waiting("PodInitializing", "", sidecar(wait("CrashLoopBackOff", ""), false, 5)), crashing},
		"restart rule matches":        {running(restartOn42, container("main", exit(42, "Error", "", 0))), fine},
		"restart rule does not match": {exited(1, 0, restartOn42), failed},
		"planned restart backs off":   {running(restartOn42, container("main", wait("CrashLoopBackOff", "")), restarted(50, exit(42, "Error", "", 0))), crashing.with(issues.ActionWait)},
		"all containers restarting":   {running(container("main", crash), cond(corev1.AllContainersRestarting, "True", "", "", 0)), fine},
		"resize":                      {running(cond(corev1.PodResizePending, "True", "Infeasible", "", 0)), fine},

		"evicted for pressure":            {exited(137, 0, podReason("Evicted", "The node was low on resource: ephemeral-storage.")), disrupted},
		"evicted for a node condition":    {bound(podReason("Evicted", "Pod was rejected: The node had condition: [DiskPressure].")), disrupted},
		"evicted with the condition":      {exited(137, 0, podReason("Evicted", "Usage of EmptyDir volume"), marked("TerminationByKubelet", 0)), disrupted},
		"node shut down, exit 0":          {exited(0, 0, podReason("Terminated", ""), phase(corev1.PodSucceeded)), disrupted},
		"legacy NodeLost":                 {running(podReason("NodeLost", ""), phase(corev1.PodRunning)), infra(issues.KindNodeLost)},
		"own deadline":                    {exited(137, 0, podReason("DeadlineExceeded", "")), user(issues.KindDeadlineExceeded)},
		"unheard-of reason, exit 0":       {exited(0, 0, podReason("SomethingNew", "")), unknown(issues.KindDisrupted)},
		"Failed in spite of exit 0":       {exited(0, 0, phase(corev1.PodFailed)), failed},
		"sidecar's exit fails the phase":  {exited(0, 0, sidecar(exit(1, "Error", "", sec), false, 0), phase(corev1.PodFailed)), fine},
		"unheard-of rejection":            {bound(podReason("SomethingNew", "")), unknown(issues.KindRejected)},
		"deadline with no start time":     {running(activeDeadline(1), func(p *corev1.Pod) { p.Status.StartTime = nil }), fine},
		"deadline passed after success":   {exited(0, 0, podReason("DeadlineExceeded", ""), phase(corev1.PodSucceeded)), fine},
		"exit 0 when the deadline struck": {exited(0, 0, podReason("DeadlineExceeded", "")), user(issues.KindDeadlineExceeded)},
		"finished within its deadline":    {exited(0, 0, activeDeadline(1)), fine},

		"mark on a live pod":           {running(marked("PreemptionByScheduler", 0)), fine},
		"mark withdrawn":               {exited(1, 0, cond(corev1.DisruptionTarget, "False", "", "", 0)), failed},
		"mark, then exit":              {exited(143, 2*minute, marked("SomethingNew", 0)), disrupted},
		"stale mark, then exit":        {exited(1, 2*minute+sec, marked("EvictionByEvictionAPI", 0)), failed},
		"kubelet's mark is not stale":  {exited(137, time.Hour, marked("TerminationByKubelet", 0)), disrupted},
		"exit 0 in the mark's second":  {exited(0, 0, marked("EvictionByEvictionAPI", 0)), disrupted},
		"exit 0 before the mark":       {exited(0, -sec, marked("EvictionByEvictionAPI", 0)), fine},
		"failed by garbage collection": {running(phase(corev1.PodFailed), marked("DeletionByPodGC", 0)), disrupted},
		"readiness gate":               {running(nodeSilent(0), func(p *corev1.Pod) { p.Spec.ReadinessGates = []corev1.PodReadinessGate{{ConditionType: "lb"}} }), fine},
		"failing readiness probe":      {running(cond(corev1.ContainersReady, "False", "", "", 0), cond(corev1.PodReady, "False", "", "", 0)), fine},

		"preempted":                        {running(marked("PreemptionByScheduler", 0), deleted(0, 30)), disrupted},
		"stopped by Kueue":                 {running(cond("TerminationTarget", "True", "WorkloadEvicted", "", 0), deleted(0, 30)), disrupted},
		"preempted, slow to stop":          {exited(1, 9*minute, marked("PreemptionByScheduler", 0), deleted(0, 600)), disrupted},
		"preempted, after the last delete": {exited(0, 9*minute, marked("PreemptionByScheduler", 0), deleted(9*minute, 0), func(p *corev1.Pod) { p.Spec.TerminationGracePeriodSeconds = ptr.To[int64](600) }), disrupted},
		"stale mark, then deleted":         {running(marked("PreemptionByScheduler", 0), deleted(3*minute, 30)), deletedByOthers},
		"deleted while running":            {running(deleted(0, 30)), deletedByOthers},
		"deleted while pending":            {pending(deleted(0, 0)), deletedByOthers},
		"exit 0 within the grace period":   {exited(0, 5*sec, deleted(0, 30)), deletedByOthers},
		"exit 0 in the deletion's second":  {exited(0, 0, deleted(0, 30)), deletedByOthers},
		"exit 0 after a forced deletion":   {exited(0, sec, deleted(0, 0)), deletedByOthers},
		"failed, then deleted":             {exited(1, 0, deleted(0, 0)), failed},
		"exit 1 within the grace period":   {exited(1, sec, deleted(0, 30)), deletedByOthers},
		"SIGTERM, then the last delete":    {exited(143, 0, deleted(sec, 0)), deletedByOthers},
		"SIGKILL, deleted much later":      {exited(137, 0, deleted(minute+sec, 0)), failed},
	}
	for _, message := range []string{`Usage of EmptyDir volume "v" exceeds the limit "1Gi". `,
		"Pod ephemeral local storage usage exceeds the total limit of containers 1Gi. ", `Container main exceeded its local ephemeral storage limit "1Gi". `} {
		shapes[message] = untimed{exited(137, 0, podReason("Evicted", message)), user(issues.KindStorageExceeded)}
	}
	for want, reasons := range map[outcome]string{
		disrupted: "Preempting NodeShutdown Terminated",
		infra(issues.KindRejected): "OutOfcpu OutOfnvidia.com/gpu UnexpectedAdmissionError InvalidNodeInfo VolumeAttachmentLimitExceeded " +
			"NodeAffinity NodePorts NodeName TaintToleration TopologyAffinityError SMTAlignmentError " +
			"PodLevelResourcesNotSupported SupplementalGroupsPolicyNotSupported PodFeatureUnsupported",
		user(issues.KindRejected): "SysctlForbidden AppArmor PodOSNotSupported",
	} {
		for reason := range strings.FieldsSeq(reasons) {
			shapes["reason "+reason] = untimed{bound(podReason(reason, "")), want}
		}
	}
	return shapes
}

func TestShapeIsJudgedTheSameAtAnyTime(t *testing.T) {
	for name, tc := range untimedShapes() {
		t.Run(name, func(t *testing.T) {
			first := issues.Classify(tc.pod, nil, t0)
			assert.Equal(t, tc.want, outcomeOf(first))
			assert.Equal(t, first.Kind != "", first.Kind.Advice() != "")

			// Judge, unlike Classify, does not turn to KindStuckTerminating.
			late := new(issues.Classifier).Judge(members(tc.pod), t0.Add(100*time.Hour)).Issues[0]
			assert.Equal(t, tc.want, outcomeOf(late))
			assert.Zero(t, late.Deadline)
		})
	}
}

func TestOldWarningsDoNotCondemnARunningPod(t *testing.T) {
	old := events(event("FailedMount", secretMissing, minute), event("NodeNotReady", "", minute), event("FailedScheduling", volumeBind, minute))
	assert.Equal(t, fine, outcomeOf(issues.Classify(running(), old, t0.Add(time.Hour))))
}

func TestEventsMatchByNameOnlyWithoutUIDs(t *testing.T) {
	pod, warning := waiting("ContainerCreating", ""), event("FailedMount", secretMissing, sec)
	warning.InvolvedObject.UID = ""
	assert.Equal(t, issues.KindStarting, issues.Classify(pod, events(warning), t0).Kind)
	pod.UID = ""
	assert.Equal(t, issues.KindFailedStarting, issues.Classify(pod, events(warning), t0).Kind)
	warning.InvolvedObject.Name = "other"
	assert.Equal(t, issues.KindStarting, issues.Classify(pod, events(warning), t0).Kind)
}

func TestHugeActiveDeadlineDoesNotOverflow(t *testing.T) {
	assert.Equal(t, fine, outcomeOf(issues.Classify(running(activeDeadline(math.MaxInt64)), nil, t0.Add(time.Hour))))
}

func TestMessageGivesReasonAndCodeOnOneBoundedLine(t *testing.T) {
	pod := exited(143, 0, container("main", exit(143, "OOMKilled", "\x1b[2J\n"+strings.Repeat("x", 9000)+"\nMemoryError\n", 0)))
	issue := issues.Classify(pod, nil, t0)
	assert.Regexp(t, `^pod p ran out of memory: container main exited with code 143 \(OOMKilled\): \[2J x+…x+ MemoryError$`, issue.Message)
	assert.Len(t, issue.Message, 512)
	assert.Equal(t, "main", issue.Container)
}
