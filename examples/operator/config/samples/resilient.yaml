apiVersion: example.podsteward.dev/v1alpha1
kind: GangJob
metadata:
  name: resilient
spec:
  workers: 3
  replaceWorkers: true
  trackPods: true
  gatedStart: true
  deadlineSeconds: 1800
  retentionSeconds: 600
  template:
    spec:
      terminationGracePeriodSeconds: 5
      containers:
      - name: main
        image: busybox:1.37
        # Delete a worker's pod meanwhile, and it alone is replaced.
        command: [sh, -c, 'if [ "$GANG_ROLE" = driver ]; then sleep 120; else sleep 3600; fi']
