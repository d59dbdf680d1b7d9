# What sparksubmit and its spark-submit need, in the applications' namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: sparksubmit
rules:
- apiGroups: [sparkoperator.k8s.io]
  resources: [sparkapplications]
  verbs: [get, list, watch, update]
- apiGroups: [sparkoperator.k8s.io]
  resources: [sparkapplications/status]
  verbs: [patch, update]
# create is for spark-submit alone, as is the last rule.
- apiGroups: [""]
  resources: [pods]
  verbs: [create, get, list, watch, patch, delete]
- apiGroups: [""]
  resources: [events]
  verbs: [list]
- apiGroups: [""]
  resources: [configmaps, services]
  verbs: [create, patch]
