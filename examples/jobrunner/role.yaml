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
# Without events, a probe's kill can pass for a success.
- apiGroups: [""]
  resources: [events]
  verbs: [list]
# Logs are for the evidence.
- apiGroups: [""]
  resources: [pods/log]
  verbs: [get]
