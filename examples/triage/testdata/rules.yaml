version: 1
rules:
- name: gpu-fault
  source: exit
  message: uncorrectable ECC error
  action: retry
  blame: infrastructure
  kind: GPUFault
