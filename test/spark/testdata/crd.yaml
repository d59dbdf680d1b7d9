# Stands in for the Spark operator's CRD: its names, and some of its status fields.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sparkapplications.sparkoperator.k8s.io
  annotations:
    api-approved.kubernetes.io: unapproved, for tests
spec:
  group: sparkoperator.k8s.io
  scope: Namespaced
  names: {kind: SparkApplication, plural: sparkapplications}
  versions:
  - name: v1beta2
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
          status:
            type: object
            required: [driverInfo]
            properties:
              applicationState:
                type: object
                required: [state]
                properties: {state: {type: string}, errorMessage: {type: string}}
              driverInfo:
                type: object
                properties: {podName: {type: string}, webUIPort: {type: integer}}
              executorState: {type: object, additionalProperties: {type: string}}
              executionAttempts: {type: integer}
              submissionAttempts: {type: integer}
              submissionID: {type: string}
              terminationTime: {type: string, format: date-time, nullable: true}
