package issues_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/podsteward/podsteward/issues"
)

// A family is one cause, in the words of each component, and wherever those can show.
// The formats are those in the components' source or in public reports. The right values are model-labelled.
type family struct {
	blame    issues.Blame
	carriers []carrier
	messages []string
}

// A carrier puts a message where a component reports it.
type carrier struct {
	name string
	show func(message string) member
}

func inEvent(reason string) carrier {
	return carrier{"event " + reason, func(message string) member {
		return member{Pod: waiting("ContainerCreating", ""), Events: events(event(reason, message, sec))}
	}}
}

func inState(reason string) []carrier {
	behind := func(init change) member { return member{Pod: waiting("PodInitializing", "", init)} }
	return []carrier{
		{reason, func(message string) member { return member{Pod: waiting(reason, message)} }},
		{"init " + reason, func(message string) member { return behind(initContainer("init", wait(reason, message))) }},
		{"sidecar " + reason, func(message string) member { return behind(sidecar(wait(reason, message), false, 0)) }},
	}
}

var (
	ofSandbox   = []carrier{inEvent("FailedCreatePodSandBox")}
	ofVolumes   = []carrier{inEvent("FailedMount")}
	ofContainer = append(inState("CreateContainerError"), inState("RunContainerError")[0], inEvent("Failed"),
		carrier{"StartError", func(message string) member {
			return member{Pod: exited(128, 0, container("main", exit(128, "StartError", message, 0)))}
		}})
	ofScheduler = []carrier{
		{"condition", func(message string) member { return member{Pod: pending(refused(message))} }},
		{"FailedScheduling", func(message string) member {
			return member{Pod: pending(createdAtT0), Events: events(event("FailedScheduling", message, sec))}
		}},
	}
	ofProvider = []carrier{
		{"pending", func(message string) member {
			return member{Pod: bound(podReason("ProviderFailed", message), phase(corev1.PodPending))}
		}},
		{"failed", func(message string) member { return member{Pod: bound(podReason("ProviderFailed", message))} }},
	}
)

func families() map[string]family {
	const user, infrastructure = issues.BlameUser, issues.BlameInfrastructure
	return map[string]family{
		"too little memory": {user, append(ofSandbox, ofContainer...), []string{
			"runc create failed: container init was OOM-killed (memory limit too low?)",
			"error setting cgroup config for procHooks process: unable to set memory limit to 4096 (current usage: 8192, peak usage: 8192)",
			"crun: OOM: the memory limit could be too low",
			"pod set memory limit 1048576 too low; should be at least 12582912",
			"Error response from daemon: Minimum memory limit allowed is 6MB",
		}},
		"a sandbox that the spec rules out": {user, ofSandbox, []string{
			`sysctl "kernel.pid_max" is not in a separate kernel namespace`,
			"write /proc/sys/net/core/somaxconn: invalid argument",
			`runtimeclass.node.k8s.io "gvisor" not found`,
			"failed to construct FQDN from pod hostname and cluster domain, FQDN a.b is too long (64 characters is the max, 70 characters requested)",
			`cannot load seccomp profile "/var/lib/kubelet/seccomp/p.json": no such file or directory`,
			`cannot find a network-attachment-definition (ib) in namespace (ns): network-attachment-definitions.k8s.cni.cncf.io "ib" not found`,
		}},
		"a node's sandbox": {infrastructure, append(ofSandbox, inEvent("FailedCreatePodContainer")), []string{
			"mkdir /sys/fs/cgroup/memory/kubepods/pod1: cannot allocate memory",
			"failed to create container for [kubepods burstable pod1] : Argument list too long",
			`plugin type="calico" failed (add): stat /var/lib/calico/nodename: not a directory`,
			"cannot find a network-attachment-definition (ib) in namespace (ns): connection refused",
			`no runtime for "kata" is configured`,
		}},
		"a misconfigured container": {user, ofContainer, []string{
			"Cannot mkdir: /bin/sh is not a directory",
			"error during container init: mkdir /run/containerd/rootfs/bin/sh: not a directory",
			`chdir to cwd ("/root") set in config.json failed: permission denied`,
			`error mounting "/var/lib/kubelet/pods/1/v" to rootfs at "/etc/hosts/x": not a directory`,
			`error mounting "/var/lib/kubelet/pods/1/v" to rootfs at "/conf/x": create mountpoint: read-only file system`,
			"the path `/app` exists but it is not executable",
			"the path `/app` is not a regular file",
			"unable to setup user: no matching entries in group file",
			"uids and gids must be in range 0-2147483647",
			"cannot setuid to unmapped uid 100000 in user namespace",
			`invalid environment variable "KEY": value contains nul byte (\x00)`,
			`unknown capability "CAP_FLY" to add`,
			"apparmor profile not found strict",
		}},
		"a node's runtime": {infrastructure, ofContainer, []string{
			"mkdir /var/lib/containerd/tmpmounts/1: no space left on device",
			`error mounting "/var/lib/kubelet/pods/1/v" to rootfs at "/data": transport endpoint is not connected`,
			"failed to start shim: start failed: resource temporarily unavailable",
			`error running hook #0: fork/exec /usr/bin/hook: executable file not found`,
			"NRI container start failed: closed",
		}},
		"a volume's missing source": {user, ofVolumes, []string{
			`failed to fetch token: serviceaccounts "builder" not found`,
			`[configmap "conf" not found, failed to fetch token: forbidden]`,
			`error processing PVC ns/data: failed to fetch PVC from API server: persistentvolumeclaims "data" not found`,
			`failed to get secretproviderclass ns/keys, error: SecretProviderClass.secrets-store.csi.x-k8s.io "keys" not found`,
			"hostPath type check failed: /data is not a directory",
			"(combined from similar events): " + secretMissing,
		}},
		"a node's volumes": {infrastructure, ofVolumes, []string{
			`configmap "kube-root-ca.crt" not found`,
			"driver name ebs.csi.example.com not found in the list of registered CSI drivers",
			`object "ns"/"keys" not registered`,
		}},
		"a missing claim or class": {user, append(ofScheduler, inEvent("FailedPrepareDynamicResources")), []string{
			`could not find ResourceClaim "ns/gpu"`,
			`resourceclaim "gpu" is being deleted`,
			`fetch ResourceClaim gpu: resourceclaims.resource.k8s.io "gpu" not found`,
			"0/3 nodes are available: request gpu: device class gpu.example.com does not exist. preemption: not helpful",
			"resource class gpu.example.com does not exist",
			"ResourceClaim ns/gpu was not created for pod ns/p (pod is not owner)",
			"claim ns/gpu: selector #0: CEL compile error: syntax error",
		}},
		"a claim that may yet be served": {infrastructure, ofScheduler, []string{
			`pod "ns/p": ResourceClaim not created yet`, "resourceclaim in use", "3 cannot allocate all claims", "pod has unbound immediate PersistentVolumeClaims",
		}},
		"a pod that no node can take": {user, ofScheduler, []string{
			"Your pod's cpu/memory requirements exceed the max Fargate configuration",
			"Pod not supported on Fargate: fields not supported: HostNetwork",
			"pod affinity terms conflict",
			`persistentvolumeclaim "data" bound to non-existent persistentvolume "pv"`,
		}},
		"a provider's outage": {infrastructure, ofProvider, []string{"got HTTP response status code 503", "context deadline exceeded", "429 Too Many Requests"}},
		"an image that cannot be used": {user, inState("ErrImagePull"), []string{
			"Docker Image Format v1 and Docker Image manifest version 2, schema 1 support is disabled by default",
			`media type "application/vnd.docker.distribution.manifest.v1+prettyjws" is no longer supported since containerd v2.1`,
			`image operating system "windows" cannot be used on this platform`,
		}},
		"a node's image store": {infrastructure, inState("ErrImagePull"), []string{"write layer: no space left on device; manifest not found"}},
	}
}

func TestACauseHasOneVerdictWhereverItShows(t *testing.T) {
	for name, f := range families() {
		for _, c := range f.carriers {
			for i, message := range f.messages {
				t.Run(fmt.Sprint(name, "/", c.name, "/", i), func(t *testing.T) {
					m := c.show(message)
					action, within := issues.ActionRetry, 30*minute
					if f.blame == issues.BlameUser {
						action, within = issues.ActionFail, 5*minute
					}
					got := issues.Classify(m.Pod, m.Events, t0.Add(within))
					assert.Equal(t, outcome{got.Kind, action, f.blame}, outcomeOf(got))
					assert.Contains(t, got.Message, message)
				})
			}
		}
	}
}

func memoryLimit(limit string) change {
	return func(p *corev1.Pod) {
		p.Spec.Containers[0].Resources.Limits = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(limit)}
	}
}

func restartAllOn88(p *corev1.Pod) {
	last := &p.Spec.Containers[len(p.Spec.Containers)-1]
	last.RestartPolicyRules = []corev1.ContainerRestartRule{{
		Action:    corev1.ContainerRestartRuleActionRestartAllContainers,
		ExitCodes: &corev1.ContainerRestartRuleOnExitCodes{Operator: corev1.ContainerRestartRuleOnExitCodesOpIn, Values: []int32{88}},
	}}
}

func deviceIs(health corev1.ResourceHealthStatus) change {
	return func(p *corev1.Pod) {
		p.Status.ContainerStatuses[0].AllocatedResourcesStatus = []corev1.ResourceStatus{
			{Name: "claim:gpu", Resources: []corev1.ResourceHealth{{ResourceID: "gpu-0", Health: health}}},
		}
	}
}

type shape struct {
	member
	want outcome
}

// structuralShapes are those in which the spec or the status tells, and no message does. They are judged an hour after t0.
func structuralShapes() map[string]shape {
	of := func(want outcome, pod *corev1.Pod, list ...corev1.Event) shape {
		return shape{member{Pod: pod, Events: list}, want}
	}
	vague, crashing := event("FailedCreatePodSandBox", "read init-p: connection reset by peer", sec), user(issues.KindCrashLoop)
	crash, planned, onFailure := exit(1, "Error", "", 0), exit(137, "RestartingAllContainers", "", 0), policy("OnFailure")
	backOff := func(d string) change {
		return container("main", wait("CrashLoopBackOff", "back-off "+d+" restarting failed container=main"))
	}
	initialized, noGeneration := cond(corev1.PodInitialized, "True", "", "", -time.Hour), func(p *corev1.Pod) { p.Generation = 0 }
	kill := event("Killing", "Stopping container main", 10*minute)
	warning := func(reason, message string, count int32, d time.Duration) corev1.Event {
		e := event(reason, message, d)
		e.Type, e.Count = corev1.EventTypeWarning, count
		return e
	}
	probed := func(changes ...change) *corev1.Pod {
		return exited(0, 10*minute, startedAt(0), all(changes...), func(p *corev1.Pod) { p.Spec.Containers[0].LivenessProbe = &corev1.Probe{} })
	}
	throttling, failed := warning("Unhealthy", "Readiness probe failed", 26, 5*minute), user(issues.KindFailed)
	return map[string]shape{
		"memory/millibytes":  of(user(issues.KindFailedStarting), waiting("ContainerCreating", "", memoryLimit("512m")), vague),
		"memory/at a start":  of(user(issues.KindFailedStarting), exited(128, 0, memoryLimit("1Mi"), container("main", exit(128, "StartError", "EOF", 0)))),
		"memory/enough":      of(infra(issues.KindStuckStarting), waiting("ContainerCreating", "", memoryLimit("512Mi")), vague),
		"device/unhealthy":   of(infra("DeviceFailed"), exited(1, 0, deviceIs("Unhealthy"))),
		"device/crash loop":  of(infra(issues.KindCrashLoop), running(onFailure, backOff("5m0s"), restarted(6, crash), deviceIs("Unhealthy"))),
		"device/unknown":     of(failed, exited(1, 0, deviceIs("Unknown"))),
		"device/work done":   of(fine, exited(0, 0, deviceIs("Unhealthy"))),
		"restart/by another": of(fine, running(container("main", exit(137, "Error", "", 0)), container("watcher", exit(88, "Error", "", 0)), restartAllOn88)),
		"restart/first crash": of(crashing.with(issues.ActionWait),
			running(onFailure, container("main", crash), restarted(5, planned), restartAllOn88)),
		"restart/first crash, another's rule": of(crashing.with(issues.ActionWait),
			running(onFailure, container("main", crash), restarted(5, planned), container("watcher", run(0)), restartAllOn88)),
		"restart/first back-off": of(crashing.with(issues.ActionWait), running(onFailure, backOff("10s"), restarted(6, crash), restartAllOn88)),
		"restart/long back-off":  of(crashing, running(onFailure, backOff("2m40s"), restarted(9, crash), restartAllOn88)),
		"restart/two crashes":    of(crashing, running(onFailure, container("main", crash), restarted(6, crash), restartAllOn88)),
		"restart/init runs again": of(unknown(issues.KindStuckStarting).with(issues.ActionWait),
			waiting("PodInitializing", "", restarted(1, planned), initialized, initContainer("restore", run(0)))),
		"restart/init runs again in a new sandbox": of(unknown(issues.KindStuckStarting).with(issues.ActionWait),
			waiting("PodInitializing", "", phase(corev1.PodRunning), initialized, initContainer("restore", run(0)))),
		"gate/no generation": of(infra(issues.KindUnschedulable).with(issues.ActionWait),
			pending(unschedulable(-time.Hour), noGeneration), event("FailedScheduling", "", 57*minute)),
		"gate/no generation, never gated": of(infra(issues.KindUnschedulable),
			pending(unschedulable(-time.Hour), noGeneration), event("FailedScheduling", "", -time.Hour)),
		"bind/AssumePodFailed": of(infra(issues.KindFailedAfterAllocation), pending(createdAtT0), event("AssumePodFailed", "", 50*minute)),
		"bind/Volcano's prebind": of(infra(issues.KindFailedAfterAllocation),
			pending(cond(corev1.PodScheduled, "False", "SchedulerError", "execute preBind for pod ns/p failed: timeout, resync the task", 0))),
		"probe/combined":            of(failed, probed(), warning("Unhealthy", "(combined from similar events): Liveness probe failed: 3", 4, 10*minute), kill),
		"probe/overwritten":         of(failed, probed(), warning("Unhealthy", "(combined from similar events): Readiness probe failed: 3", 4, 10*minute), kill),
		"probe/throttled":           of(failed, probed(), throttling, kill),
		"probe/throttled by others": of(failed, probed(), warning("FailedMount", "timed out", 30, -minute), kill),
		"probe/throttled, no kill":  of(fine, probed(), throttling),
		"probe/throttled, no probe": of(fine, exited(0, 10*minute, startedAt(0)), throttling, kill),
		"probe/throttled, evicted":  of(infra(issues.KindDisrupted), probed(marked("TerminationByKubelet", 10*minute)), throttling, kill),
		"held/failed with its node": of(infra(issues.KindDisrupted), running(phase(corev1.PodFailed), marked("DeletionByPodGC", 0), deleted(0, 0),
			func(p *corev1.Pod) { p.Finalizers = []string{"example.com/hold"} })),
	}
}

func TestTheSpecOrTheStatusTellsWhatNoMessageDoes(t *testing.T) {
	for name, s := range structuralShapes() {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, s.want, outcomeOf(issues.Classify(s.Pod, s.Events, t0.Add(time.Hour))))
		})
	}
}

func TestACrashLoopWaitsUntilItsPeerHasHadTimeToAnswer(t *testing.T) {
	crashedAt := func(d time.Duration) *corev1.Pod {
		return running(policy("OnFailure"), container("main", wait("CrashLoopBackOff", "")), restarted(7, exit(1, "Error", "", d)))
	}
	master := running(container("main", run(8*minute)))
	for name, c := range map[string]struct {
		worker, peer *corev1.Pod
		want         issues.Action
	}{
		"no node":           {crashedAt(7 * minute), pending(unschedulable(0)), issues.ActionWait},
		"pulling":           {crashedAt(7 * minute), waiting("ContainerCreating", ""), issues.ActionWait},
		"up since then":     {crashedAt(7 * minute), master, issues.ActionWait},
		"only just up":      {crashedAt(8*minute + 10*sec), master, issues.ActionWait},
		"up for long":       {crashedAt(10 * minute), master, issues.ActionFail},
		"never to be there": {crashedAt(7 * minute), waiting("InvalidImageName", ""), issues.ActionFail},
	} {
		t.Run(name, func(t *testing.T) {
			v := judge(11*minute, members(c.worker, c.worker, c.peer)...)
			assert.Equal(t, c.want, v.Issue.Action)
			assert.Equal(t, c.want, v.Issues[1].Action)
		})
	}
}
