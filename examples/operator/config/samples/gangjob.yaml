apiVersion: example.podsteward.dev/v1alpha1
kind: GangJob
metadata:
  name: sample
spec:
  workers: 2
  template:
    spec:
      terminationGracePeriodSeconds: 5
      containers:
      - name: main
        image: busybox:1.37
        command:
        - sh
        - -c
        - |
          echo "$GANG_ROLE $GANG_RANK; the driver is $GANG_DRIVER"
          if [ "$GANG_ROLE" = driver ]; then sleep 20; else sleep 3600; fi
