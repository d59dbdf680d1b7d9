apiVersion: v1
items:
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-03-01T11:50:00Z"
    labels:
      podsteward.dev/job: train
      podsteward.dev/member: "0"
      podsteward.dev/project: vision
      podsteward.dev/submission: k7x2q
    name: train-0
    namespace: ml
    uid: uid-train-0
  spec:
    containers:
    - image: example.com/train:1.4
      name: main
    nodeName: node-1
    restartPolicy: Never
  status:
    containerStatuses:
    - name: main
      state:
        terminated:
          exitCode: 1
          finishedAt: "2026-03-01T11:59:52Z"
          message: connection to rank 1 lost
          reason: Error
    phase: Failed
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-03-01T11:50:00Z"
    deletionGracePeriodSeconds: 30
    deletionTimestamp: "2026-03-01T12:00:20Z"
    labels:
      podsteward.dev/job: train
      podsteward.dev/member: "1"
      podsteward.dev/project: vision
      podsteward.dev/submission: k7x2q
    name: train-1
    namespace: ml
    uid: uid-train-1
  spec:
    containers:
    - image: example.com/train:1.4
      name: main
    nodeName: node-1
    restartPolicy: Never
  status:
    conditions:
    - lastTransitionTime: "2026-03-01T11:59:50Z"
      message: 'default-scheduler: preempting to accommodate a higher priority pod'
      reason: PreemptionByScheduler
      status: "True"
      type: DisruptionTarget
    containerStatuses:
    - name: main
      state:
        terminated:
          exitCode: 143
          finishedAt: "2026-03-01T11:59:51Z"
          reason: Error
    phase: Failed
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-03-01T11:50:00Z"
    labels:
      podsteward.dev/job: export
      podsteward.dev/member: "0"
      podsteward.dev/project: vision
      podsteward.dev/submission: k7x2q
    name: export-0
    namespace: ml
    uid: uid-export-0
  spec:
    containers:
    - image: example.com/train:1.4
      name: main
    nodeName: node-1
    restartPolicy: Never
  status:
    containerStatuses:
    - name: main
      state:
        waiting:
          reason: ContainerCreating
    phase: Pending
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-03-01T11:50:00Z"
    labels:
      batch.kubernetes.io/controller-uid: 5f0c
      batch.kubernetes.io/job-name: sweep
    name: sweep-x8k2p
    namespace: ml
    uid: uid-sweep-x8k2p
  spec:
    containers:
    - image: example.com/train:1.4
      name: main
    restartPolicy: Never
  status:
    conditions:
    - lastTransitionTime: "2026-03-01T11:50:00Z"
      message: '0/3 nodes are available: 3 Insufficient nvidia.com/gpu.'
      reason: Unschedulable
      status: "False"
      type: PodScheduled
    phase: Pending
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-03-01T11:50:00Z"
    name: scratch
    namespace: ml
    uid: uid-scratch
  spec:
    containers:
    - image: example.com/train:1.4
      name: main
    nodeName: node-1
    restartPolicy: Never
  status:
    containerStatuses:
    - name: main
      state:
        terminated:
          exitCode: 1
          finishedAt: "2026-03-01T11:55:00Z"
          message: 'CUDA: uncorrectable ECC error'
          reason: Error
    phase: Failed
- apiVersion: v1
  involvedObject:
    kind: Pod
    name: export-0
    namespace: ml
    uid: uid-export-0
  kind: Event
  lastTimestamp: "2026-03-01T11:58:00Z"
  message: 'MountVolume.SetUp failed for volume "keys" : secret "bucket-keys" not
    found'
  metadata:
    name: export-0.1
    namespace: ml
  reason: FailedMount
  type: Warning
kind: List
metadata:
  resourceVersion: ""
