apiVersion: v1
kind: Pod
metadata:
  name: member
spec:
  restartPolicy: Never
  terminationGracePeriodSeconds: 2
  containers:
  - name: main
    image: busybox:1.37
    command: [sh, -c, 'echo "member $MEMBER" && sleep 2']
    env:
    - name: MEMBER
      valueFrom:
        fieldRef:
          fieldPath: metadata.labels['podsteward.dev/member']
