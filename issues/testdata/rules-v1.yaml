# Version 1 of the rule format, with every field. This file must always be read as it is today.
version: 1
rules:
- name: gpu-fault
  source: exit
  container: trainer
  reason: Error
  message: (?i)uncorrectable ECC
  exitCodes: [1, 134]
  action: retry
  blame: infrastructure
  kind: GPUFault
- name: only-creating-is-normal
  source: waiting
  reason: ContainerCreating|PodInitializing
  invert: true
  action: fail
  grace: 1m30s
- name: wait-for-capacity
  source: condition
  condition: PodScheduled
  status: "False"
  action: wait
- name: no-address
  source: event
  reason: FailedCreatePodSandBox
  action: retry
- name: evictions-are-final
  source: pod
  reason: Evicted
  action: fail
  blame: unknown
