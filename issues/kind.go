package issues

// Kind is the category of an issue, in a form that is valid as the reason of a
// condition or an event. It is empty for a healthy pod. Rules can add kinds, and
// so can later releases.
type Kind string

// The built-in kinds.
const (
	KindStarting              Kind = "Starting"              // on its way; nothing is wrong yet
	KindGated                 Kind = "SchedulingGated"       // held back from the scheduler
	KindUnschedulable         Kind = "Unschedulable"         // has no node
	KindFailedAfterAllocation Kind = "FailedAfterAllocation" // binding failed, or the kubelet is silent
	KindRejected              Kind = "Rejected"              // its kubelet or scheduler refused to run it
	KindBadImage              Kind = "BadImage"              // the image is invalid, missing or forbidden
	KindImagePullFailed       Kind = "ImagePullFailed"       // any other pull error
	KindStuckStarting         Kind = "StuckStarting"         // a container is held up
	KindFailedStarting        Kind = "FailedStarting"        // a container cannot be configured or launched
	KindCrashLoop             Kind = "CrashLoop"             // a container exits and is restarted
	KindFailed                Kind = "Failed"                // a non-zero exit, or killed for a probe or hook
	KindOutOfMemory           Kind = "OutOfMemory"           // a container was OOM-killed
	KindDeviceFailed          Kind = "DeviceFailed"          // a container failed, and the kubelet calls its device unhealthy
	KindStorageExceeded       Kind = "StorageExceeded"       // evicted for its own storage limit
	KindDeadlineExceeded      Kind = "DeadlineExceeded"      // outlived activeDeadlineSeconds
	KindDisrupted             Kind = "Disrupted"             // preempted, evicted or shut down with its node
	KindNodeLost              Kind = "NodeLost"              // its node stopped reporting
	KindDeletedByOthers       Kind = "DeletedByOthers"       // deleted before it finished
	KindVanished              Kind = "Vanished"              // gone with no sign of why
	KindStuckTerminating      Kind = "StuckTerminating"      // still there after its deletion deadline
	KindPartlyFinished        Kind = "PartlyFinished"        // one container has finished, and another runs on
	KindCreateRefused         Kind = "CreateRefused"         // the API server refused to create it
)

// Advice returns a sentence that tells a person what to do about this kind of
// issue. It is empty for a healthy pod and for a kind that a rule added.
func (k Kind) Advice() string { return advice[k] }

var advice = map[Kind]string{
	KindStarting:              "Nothing is wrong yet; give it time.",
	KindGated:                 "Check the queue or controller that owns the scheduling gate.",
	KindUnschedulable:         "Compare the pod's requests, selectors and tolerations with the nodes, or add capacity.",
	KindFailedAfterAllocation: "Check the node's kubelet and the pod's volume claims, then run the job again.",
	KindRejected:              "Check that the node can provide what the pod asks for; another node may accept it.",
	KindBadImage:              "Correct the image name or tag, or give the pod a pull secret that can read it.",
	KindImagePullFailed:       "Check the image name, and the registry's health and rate limits.",
	KindStuckStarting:         "Read the pod's events and any init container's log, and check the node's storage, network and runtime.",
	KindFailedStarting:        "Check the container's command, mounts, limits and security context, and the objects that the pod names.",
	KindCrashLoop:             "Read the last crash with kubectl logs --previous.",
	KindFailed:                "Read the container's log with kubectl logs.",
	KindOutOfMemory:           "Raise the container's memory limit, or make it use less.",
	KindDeviceFailed:          "Take the device or its node out of service, then run the job again.",
	KindStorageExceeded:       "Raise the ephemeral-storage or emptyDir limit, or write to a volume.",
	KindDeadlineExceeded:      "Raise activeDeadlineSeconds, or find out why the pod was slow.",
	KindDisrupted:             "Run the job again; if this recurs, raise its priority or use steadier nodes.",
	KindNodeLost:              "Check the node, and run the job again on another.",
	KindDeletedByOthers:       "Find who deleted the pod in the audit log, then run the job again.",
	KindVanished:              "Check whether the node was removed or the pod garbage-collected, then run the job again.",
	KindStuckTerminating:      "Check the node and the owners of any finalizers; force the deletion only if the process is surely dead.",
	KindPartlyFinished:        "If the running container never exits, as with a proxy, name the containers that decide, or make it a native sidecar.",
	KindCreateRefused:         "Free or raise the quota, or remove whatever else the message names.",
}
