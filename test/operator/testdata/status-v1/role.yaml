---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gangjob-operator
rules:
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - list
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - create
  - delete
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - services
  verbs:
  - create
  - delete
  - get
  - list
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - example.podsteward.dev
  resources:
  - gangjobs
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - example.podsteward.dev
  resources:
  - gangjobs/finalizers
  verbs:
  - update
- apiGroups:
  - example.podsteward.dev
  resources:
  - gangjobs/status
  verbs:
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gangjob-operator
  namespace: gangjob-system
rules:
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - gangjob-operator
  resources:
  - leases
  verbs:
  - get
  - update
