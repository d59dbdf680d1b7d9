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
  verbs: [update]
# create is for spark-submit alone, as are the last two rules. Spark 4.2 creates a NetworkPolicy.
- apiGroups: [""]
  resources: [pods]
  verbs: [create, get, list, watch, patch, delete]
- apiGroups: [""]
  resources: [events]
  verbs: [list]
- apiGroups: [""]
  resources: [configmaps, services]
  verbs: [create, patch]
- apiGroups: [networking.k8s.io]
  resources: [networkpolicies]
  verbs: [create, patch]
