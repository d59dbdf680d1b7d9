# A running worker of a training job, as the API server returns it.
metadata:
  generation: 1
  resourceVersion: "184467440"
  creationTimestamp: "2026-01-05T10:00:00Z"
  labels:
    app.kubernetes.io/name: trainer
    app.kubernetes.io/managed-by: job-operator
  annotations:
    prometheus.io/scrape: "true"
    prometheus.io/port: "9090"
    cluster-autoscaler.kubernetes.io/safe-to-evict: "false"
  ownerReferences:
  - {apiVersion: example.com/v1, kind: TrainingJob, name: train-000000, uid: 0d6f3a52-6c1b-4f0e-9a77-3b8e5c2d9f10, controller: true, blockOwnerDeletion: true}
  managedFields:
  - manager: job-operator
    operation: Update
    apiVersion: v1
    time: "2026-01-05T10:00:00Z"
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations: {.: {}, f:cluster-autoscaler.kubernetes.io/safe-to-evict: {}, f:prometheus.io/port: {}, f:prometheus.io/scrape: {}}
        f:labels: {.: {}, f:app.kubernetes.io/managed-by: {}, f:app.kubernetes.io/name: {}, f:example.com/sweep: {}, f:podsteward.dev/job: {}, f:podsteward.dev/member: {}, f:podsteward.dev/project: {}, f:podsteward.dev/submission: {}}
        f:ownerReferences: {.: {}, 'k:{"uid":"0d6f3a52-6c1b-4f0e-9a77-3b8e5c2d9f10"}': {}}
      f:spec:
        f:containers:
          'k:{"name":"trainer"}':
            .: {}
            f:args: {}
            f:command: {}
            f:env:
              .: {}
              'k:{"name":"BUCKET_KEY"}': {.: {}, f:name: {}, f:valueFrom: {.: {}, f:secretKeyRef: {}}}
              'k:{"name":"CHECKPOINT_DIR"}': &variable {.: {}, f:name: {}, f:value: {}}
              'k:{"name":"MASTER_ADDR"}': *variable
              'k:{"name":"MASTER_PORT"}': *variable
              'k:{"name":"NCCL_DEBUG"}': *variable
              'k:{"name":"POD_NAME"}': {.: {}, f:name: {}, f:valueFrom: {.: {}, f:fieldRef: {}}}
              'k:{"name":"RANK"}': *variable
              'k:{"name":"WORLD_SIZE"}': *variable
            f:image: {}
            f:imagePullPolicy: {}
            f:name: {}
            f:ports: {.: {}, 'k:{"containerPort":9090,"protocol":"TCP"}': {.: {}, f:containerPort: {}, f:name: {}, f:protocol: {}}}
            f:resources: {.: {}, f:limits: &amounts {.: {}, f:cpu: {}, f:memory: {}}, f:requests: *amounts}
            f:terminationMessagePath: {}
            f:terminationMessagePolicy: {}
            f:volumeMounts: {.: {}, 'k:{"mountPath":"/data"}': {.: {}, f:mountPath: {}, f:name: {}}}
        f:dnsPolicy: {}
        f:enableServiceLinks: {}
        f:restartPolicy: {}
        f:schedulerName: {}
        f:securityContext: {}
        f:serviceAccount: {}
        f:serviceAccountName: {}
        f:terminationGracePeriodSeconds: {}
        f:volumes: {.: {}, 'k:{"name":"data"}': {.: {}, f:name: {}, f:persistentVolumeClaim: {.: {}, f:claimName: {}}}}
  - manager: kubelet
    operation: Update
    apiVersion: v1
    time: "2026-01-05T10:00:09Z"
    subresource: status
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          'k:{"type":"ContainersReady"}': &condition {.: {}, f:lastProbeTime: {}, f:lastTransitionTime: {}, f:status: {}, f:type: {}}
          'k:{"type":"Initialized"}': *condition
          'k:{"type":"PodReadyToStartContainers"}': *condition
          'k:{"type":"Ready"}': *condition
        f:containerStatuses: {}
        f:hostIP: {}
        f:hostIPs: {}
        f:phase: {}
        f:podIP: {}
        f:podIPs: {.: {}, 'k:{"ip":"10.244.17.203"}': {.: {}, f:ip: {}}}
        f:startTime: {}
spec:
  containers:
  - name: trainer
    image: registry.example.com/vision/trainer:2.14.1
    imagePullPolicy: IfNotPresent
    command: [python, -m, trainer.main]
    args: [--epochs=90, --batch-size=256, --data=/data/imagenet]
    env:
    - {name: MASTER_ADDR, value: train-000000-0.train-000000}
    - {name: MASTER_PORT, value: "29500"}
    - {name: WORLD_SIZE, value: "8"}
    - {name: RANK, value: "0"}
    - {name: NCCL_DEBUG, value: WARN}
    - {name: CHECKPOINT_DIR, value: /data/checkpoints/train-000000}
    - {name: POD_NAME, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: metadata.name}}}
    - {name: BUCKET_KEY, valueFrom: {secretKeyRef: {name: bucket, key: access-key}}}
    ports: [{name: metrics, containerPort: 9090, protocol: TCP}]
    resources:
      limits: {cpu: "8", memory: 32Gi}
      requests: {cpu: "4", memory: 32Gi}
    volumeMounts:
    - {name: data, mountPath: /data}
    - {name: kube-api-access-x7k2p, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  volumes:
  - {name: data, persistentVolumeClaim: {claimName: datasets}}
  - name: kube-api-access-x7k2p
    projected:
      defaultMode: 420
      sources:
      - serviceAccountToken: {expirationSeconds: 3607, path: token}
      - configMap: {name: kube-root-ca.crt, items: [{key: ca.crt, path: ca.crt}]}
      - downwardAPI: {items: [{path: namespace, fieldRef: {apiVersion: v1, fieldPath: metadata.namespace}}]}
  tolerations:
  - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
  - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
  nodeName: worker-pool-a-7f9c4d-x2k8m
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Never
  schedulerName: default-scheduler
  securityContext: {}
  serviceAccount: trainer
  serviceAccountName: trainer
  terminationGracePeriodSeconds: 30
status:
  phase: Running
  qosClass: Burstable
  startTime: "2026-01-05T10:00:01Z"
  hostIP: 10.0.12.41
  hostIPs: [{ip: 10.0.12.41}]
  podIP: 10.244.17.203
  podIPs: [{ip: 10.244.17.203}]
  conditions:
  - {type: PodReadyToStartContainers, status: "True", lastTransitionTime: "2026-01-05T10:00:09Z"}
  - {type: Initialized, status: "True", lastTransitionTime: "2026-01-05T10:00:01Z"}
  - {type: Ready, status: "True", lastTransitionTime: "2026-01-05T10:00:09Z"}
  - {type: ContainersReady, status: "True", lastTransitionTime: "2026-01-05T10:00:09Z"}
  - {type: PodScheduled, status: "True", lastTransitionTime: "2026-01-05T10:00:00Z"}
  containerStatuses:
  - name: trainer
    ready: true
    started: true
    restartCount: 0
    state: {running: {startedAt: "2026-01-05T10:00:08Z"}}
    image: registry.example.com/vision/trainer:2.14.1
    imageID: registry.example.com/vision/trainer@sha256:5b1e0c7a9d3f48e6b2a7c4d18f90e3a65c7b2d4f1e8a09c3b6d5f7e2a4c8b1d0
    containerID: containerd://c3a91f7e5d2b48a6f0e9d8c7b6a5f4e3d2c1b0a9f8e7d6c5b4a39281706f5e4d
