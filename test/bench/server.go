package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/test/internal/controller"
	"github.com/podsteward/podsteward/test/internal/process"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

// serverRounds is how often each contender runs on a real server.
const serverRounds = 5

// etcdProgram is the program in the folder etcd, built when it is first needed.
type etcdProgram struct{ dir string }

func (e *etcdProgram) path(ctx context.Context) (_ string, err error) {
	if e.dir == "" {
		if e.dir, err = os.MkdirTemp("", "bench-"); err != nil {
			return "", err
		}
	}
	path := filepath.Join(e.dir, "etcd")
	build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-tags=etcd", "-o", path, ".")
	build.Dir = filepath.Join(process.Checkout(), "test", "bench", "etcd")
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build etcd: %w\n%s", err, out)
	}
	return path, nil
}

func (e *etcdProgram) remove() error { return os.RemoveAll(e.dir) }

// startCluster starts an API server that answers lists from its watch cache.
func (s *session) startCluster(ctx context.Context) (*realcluster.Cluster, error) {
	etcd, err := s.etcd.path(ctx)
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
