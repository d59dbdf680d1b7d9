# A JSON patch that gives the Spark operator's CRD a field for the Steward's record.
- op: test
  path: /spec/versions/0/name
  value: v1beta2
- op: add
  path: /spec/versions/0/schema/openAPIV3Schema/properties/status/properties/lifecycle
  value:
    type: object
    x-kubernetes-preserve-unknown-fields: true
