apiVersion: v1
kind: Namespace
metadata:
  name: gangjob-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: gangjob-operator
  namespace: gangjob-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gangjob-operator
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gangjob-operator
subjects:
- kind: ServiceAccount
  name: gangjob-operator
  namespace: gangjob-system
---
# For leader election.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: gangjob-operator
  namespace: gangjob-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: gangjob-operator
subjects:
- kind: ServiceAccount
  name: gangjob-operator
  namespace: gangjob-system
