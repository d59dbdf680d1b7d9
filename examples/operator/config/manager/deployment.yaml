apiVersion: apps/v1
kind: Deployment
metadata:
  name: gangjob-operator
  namespace: gangjob-system
  labels:
    app.kubernetes.io/name: gangjob-operator
spec:
  # One holds the lease and works. The other takes over if it fails.
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: gangjob-operator
  template:
    metadata:
      labels:
        app.kubernetes.io/name: gangjob-operator
    spec:
      serviceAccountName: gangjob-operator
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: gangjob-operator
      containers:
      - name: operator
        image: operator
        args:
        - -leader-elect
        - -leader-election-namespace=$(POD_NAMESPACE)
        - -health-probe-bind-address=:8081
        env:
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        ports:
        - name: probes
          containerPort: 8081
        livenessProbe:
          httpGet:
            path: /healthz
            port: probes
          initialDelaySeconds: 15
          periodSeconds: 20
          timeoutSeconds: 5
        readinessProbe:
          httpGet:
            path: /readyz
            port: probes
          timeoutSeconds: 5
        resources:
          # Memory grows with the number of pods, so set a limit for your own load.
          requests:
            cpu: 100m
            memory: 128Mi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
