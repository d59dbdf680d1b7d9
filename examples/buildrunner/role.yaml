# All that buildrunner needs, in the namespace of the builds.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: buildrunner
rules:
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list, watch, create, delete]
- apiGroups: [""]
  resources: [services, secrets]
  verbs: [list, watch, create, delete]
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get, list, watch, create, patch]
- apiGroups: [""]
  resources: [events]
  verbs: [list]
