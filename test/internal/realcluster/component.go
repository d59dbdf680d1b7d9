package realcluster

import (
	"context"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/test/internal/process"
)

func (c *Cluster) startComponents(opts Options) error {
	if len(opts.Controllers) > 0 {
		flags := append([]string{"--controllers=" + strings.Join(opts.Controllers, ",")}, opts.ControllerFlags...)
		if err := c.startComponent("kube-controller-manager", flags...); err != nil {
			return err
		}
	}
	if opts.Scheduler {
		return c.startComponent("kube-scheduler")
	}
	return nil
}

// startComponent runs a program that opens no port. Its leader lease is the
// sign that it accepted its flags and reached the server, and is long enough
// to last through a restart of the server.
func (c *Cluster) startComponent(name string, flags ...string) error {
	path, err := Binary(name)
	if err != nil {
		return err
	}
	component, err := process.Start(path, append([]string{
		"--kubeconfig=" + c.Kubeconfig,
		"--secure-port=0",
		"--leader-elect-lease-duration=1h",
		"--leader-elect-renew-deadline=30m",
		"--leader-elect-retry-period=10s",
	}, flags...)...)
	if err != nil {
		return err
	}
	c.components = append(c.components, component)
	err = poll(func(ctx context.Context) (bool, error) {
		if component.Exited() {
			return false, errors.New("it exited")
		}
		_, err := c.Client.CoordinationV1().Leases(metav1.NamespaceSystem).Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return false, nil
		}
		return err == nil, err
	})
	if err != nil {
		return fmt.Errorf("start %s: %w\n%s", name, err, component.Stderr())
	}
	return nil
}
