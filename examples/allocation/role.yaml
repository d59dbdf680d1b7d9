# All that allocation needs, in the namespace of the pods.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: allocation
rules:
# patch is for the recovery.
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list, watch, patch, delete]
- apiGroups: [""]
  resources: [events]
  verbs: [list]
