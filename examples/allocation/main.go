// Allocation looks after other owners' pods that fail after they were given a node, as
// YuniKorn must: it tries to recover each, then saves the evidence, then releases it.
package main

import (
	"context"
	"flag"
	"log"
	"os"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

func main() {
	s := &scheduler{out: os.Stdout}
	kubeconfig := flag.String("kubeconfig", "", "the cluster; without it, run a demonstration in this process")
	flag.StringVar(&s.namespace, "namespace", "default", "where the pods are; empty means everywhere")
	flag.StringVar(&s.evidenceDir, "evidence", os.TempDir(), "an existing folder for the evidence")
	flag.DurationVar(&s.grace, "grace", 5*time.Minute, "how long a binding may fail, or a kubelet be silent")
	flag.DurationVar(&s.backoff, "backoff", 5*time.Second, "the wait after the first of 3 recoveries; it doubles")
	flag.Parse()
	if err := s.start(context.Background(), *kubeconfig); err != nil {
		log.Fatal(err)
	}
}

func (s *scheduler) start(ctx context.Context, kubeconfig string) error {
	if kubeconfig == "" {
		return s.demonstrate(ctx)
	}
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return err
	}
	config.QPS, config.Burst = 50, 100
	if s.client, err = kubernetes.NewForConfig(config); err != nil {
		return err
	}
	return s.run(ctx)
}
