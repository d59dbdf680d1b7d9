package main

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/test/internal/controller"
	"github.com/podsteward/podsteward/test/internal/process"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

// serverRounds is how often each contender runs on a real server.
const serverRounds = 5

// startCluster starts an API server that answers lists from its watch cache.
func startCluster() (*realcluster.Cluster, error) {
	etcd, err := process.Build("test/bench/etcd", "-tags=etcd")
	if err != nil {
		return nil, err
	}
	return realcluster.Start(realcluster.Options{Etcd: etcd})
}

// boundPod is small and needs no scheduler, so that the server's CPU sets no one's pace.
func boundPod() *corev1.Pod {
	pod := controller.SmallPod()
	pod.Spec.NodeName = realcluster.DefaultNode
	return pod
}
