apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- crd/example.podsteward.dev_gangjobs.yaml
- rbac/account.yaml
- rbac/role.yaml
- manager/deployment.yaml
images:
# Name the image that you built from ../Dockerfile.
- name: operator
  newName: gangjob-operator
  newTag: dev
