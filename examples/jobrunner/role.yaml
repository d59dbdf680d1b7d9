# All that jobrunner needs, in the job's namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: jobrunner
rules:
- apiGroups: [""]
  resources: [pods]
  verbs: [create, get, list, watch, delete]
# update is used only to change a stored job's size, template or retries.
- apiGroups: [""]
  resources: [configmaps]
  verbs: [create, get, list, watch, patch, update]
# The last two are optional. They enrich verdicts and evidence.
- apiGroups: [""]
  resources: [events]
  verbs: [list]
- apiGroups: [""]
  resources: [pods/log]
  verbs: [get]
