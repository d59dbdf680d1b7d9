# All that sqlruns needs, in the namespace of its Jobs.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: sqlruns
rules:
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list, watch, patch, delete]
- apiGroups: [""]
  resources: [events]
  verbs: [list]
- apiGroups: [batch]
  resources: [jobs]
  verbs: [create, get, list, watch, delete]
