# What -track and -gate need besides role.yaml. It also lets jobrunner stop a proxy
# in a finished pod. Bind it to the same account.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: jobrunner-patch
rules:
- apiGroups: [""]
  resources: [pods]
  verbs: [patch]
