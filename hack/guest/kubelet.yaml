apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
healthzPort: 0
readOnlyPort: 0
# One certificate is trusted: the API server's, which is made anew for each run.
authentication:
  anonymous: {enabled: false}
  webhook: {enabled: false}
  x509: {clientCAFile: /etc/kubelet-client.crt}
authorization: {mode: AlwaysAllow}
cgroupDriver: cgroupfs
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
makeIPTablesUtilChains: false
failSwapOn: false
runtimeRequestTimeout: 5m
volumeStatsAggPeriod: 15s
imageGCHighThresholdPercent: 100 # The images cannot be pulled again.
evictionHard: {memory.available: 900Mi} # High, so that a test reaches it soon and with no OOM kill.
evictionPressureTransitionPeriod: 5s
