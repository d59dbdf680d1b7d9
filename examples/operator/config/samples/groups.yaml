apiVersion: example.podsteward.dev/v1alpha1
kind: GangJob
metadata:
  name: sweep
spec:
  groups:
  - name: fetch
    size: 1
    template:
      spec:
        containers:
        - {name: main, image: "busybox:1.37", command: [echo, fetched]}
  - name: server
    size: 1
    auxiliary: true
    template:
      spec:
        terminationGracePeriodSeconds: 2
        containers:
        - {name: main, image: "busybox:1.37", command: [httpd, -f, -p, "8080"]}
  - name: task
    size: 12
    slice: 1
    parallelism: 4
    maxFailed: 2
    afterSucceeded: [fetch]
    afterReady: [server]
    template:
      spec:
        containers:
        - name: main
          image: busybox:1.37
          command: [sh, -c, 'echo "task $PODSTEWARD_INDEX; the server is sweep-server-0.$GANG_DOMAIN"']
