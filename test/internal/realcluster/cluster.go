package realcluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/podsteward/podsteward/test/internal/process"
)

const (
	loopback = "127.0.0.1"
	// etcd asks for no credentials, so it listens on sockets in the cluster's private
	// folder. etcd 3.4 takes a socket's name only in this form, and with no path.
	etcdClientURL, etcdPeerURL = "unix://etcd-client:0", "unix://etcd-peer:0"
	// patience bounds each wait for the control plane. It is sized for a busy machine.
	patience = 2 * time.Minute
)

// Options says what to run. The zero value is an API server alone.
type Options struct {
	// APIServerFlags are further flags, each as "--name=value".
	APIServerFlags []string
	// Audit records every request, for [Cluster.Requests].
	Audit bool
	// CRDs are installed at the start, as are those in the files and folders of CRDPaths.
	CRDs     []*apiextensionsv1.CustomResourceDefinition
	CRDPaths []string
	// Controllers, if there are any, are run by kube-controller-manager, for
	// example "job-controller" and "garbage-collector-controller".
	Controllers []string
	// ControllerFlags are further flags for kube-controller-manager.
	ControllerFlags []string
	// Etcd, if set, is the path of a program to run in etcd's place.
	Etcd string
	// Scheduler runs kube-scheduler. It needs nodes: see [Cluster.Node].
	Scheduler bool
}

// Cluster is a running control plane.
type Cluster struct {
	// Access is the administrator's.
	Access

	dir        string
	env        *envtest.Environment
	serverLog  process.Output
	components []*process.Process
	// loginMu serializes envtest's certificate authority.
	loginMu sync.Mutex
}

// Start boots a cluster. The caller must Stop it.
func Start(opts Options) (*Cluster, error) {
	dir, err := os.MkdirTemp("", "realcluster-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{dir: dir}
	if err = c.startServer(opts); err == nil {
		err = c.startComponents(opts)
	}
	if err != nil {
		c.Stop()
		return nil, err
	}
	return c, nil
}

func (c *Cluster) startServer(opts Options) error {
	// A fixed CertDir keeps credentials valid through a restart.
	server := &envtest.APIServer{CertDir: c.dir, Err: &c.serverLog}
	port, err := FreePort()
	if err != nil {
		return err
	}
	health := &url.URL{Scheme: "http", Host: net.JoinHostPort(loopback, port)}
	etcd := &envtest.Etcd{DataDir: filepath.Join(c.dir, "data"), URL: health}
	if server.Path, err = c.tether("kube-apiserver"); err != nil {
		return err
	}
	if etcd.Path, err = c.tether("etcd"); err != nil {
		return err
	}
	etcd.Configure().
		Set("listen-client-urls", etcdClientURL).Set("advertise-client-urls", etcdClientURL).
		Set("listen-peer-urls", etcdPeerURL).
		Set("listen-metrics-urls", health.String()) // envtest polls /health there.
	flags := []string{
		"--etcd-servers=" + etcdClientURL,
		"--bind-address=" + loopback,
		"--advertise-address=" + loopback,
		"--endpoint-reconciler-type=none", // It refuses a loopback address.
		"--shutdown-watch-termination-grace-period=1s",
		"--etcd-compaction-interval=0", // Tests read old revisions, however long they take.
	}
	if opts.Audit {
		audit, err := c.auditFlags()
		if err != nil {
			return err
		}
		flags = append(flags, audit...)
	}
	for _, flag := range append(flags, opts.APIServerFlags...) {
		name, value, ok := strings.Cut(strings.TrimPrefix(flag, "--"), "=")
		if !ok {
			return fmt.Errorf("API server flag %q is not of the form --name=value", flag)
		}
		server.Configure().Set(name, value)
	}
	if opts.Etcd != "" {
		etcd.Path = filepath.Join(c.dir, "other-etcd")
		if err := process.Tether(etcd.Path, opts.Etcd); err != nil {
			return err
		}
	}

	log.SetLogger(klog.Background()) // envtest complains if it has none
	c.env = &envtest.Environment{
		ControlPlane:             envtest.ControlPlane{APIServer: server, Etcd: etcd},
		UseExistingCluster:       new(false), // Whatever the environment says.
		CRDs:                     opts.CRDs,
		CRDDirectoryPaths:        opts.CRDPaths,
		ErrorIfCRDPathMissing:    true,
		CRDInstallOptions:        envtest.CRDInstallOptions{MaxTime: patience},
		ControlPlaneStartTimeout: patience,
		ControlPlaneStopTimeout:  patience,
	}
	config, err := c.env.Start()
	if err != nil {
		return fmt.Errorf("%w\n%s", err, c.serverLog.Tail())
	}
	c.Access, err = c.newAccess("admin", config)
	return err
}

func (c *Cluster) tether(name string) (string, error) {
	target, err := Binary(name)
	if err != nil {
		return "", err
	}
	path := filepath.Join(c.dir, name)
	return path, process.Tether(path, target)
}

// Stop ends every process of the cluster and removes its data.
func (c *Cluster) Stop() {
	for _, component := range c.components {
		component.Kill()
	}
	var err error
	if c.env != nil {
		err = c.env.Stop()
	}
	if err = errors.Join(err, os.RemoveAll(c.dir)); err != nil {
		fmt.Fprintln(os.Stderr, "realcluster:", err)
	}
}

// RestartAPIServer stops the API server and returns when a new one is ready,
// with the same address, data and credentials.
func (c *Cluster) RestartAPIServer() error {
	server := c.env.ControlPlane.APIServer
	if err := server.Stop(); err != nil {
		return fmt.Errorf("stop the API server: %w", err)
	}
	// envtest leaves the flags of the last start here, and would parse them as the user's.
	server.Args = nil //nolint:staticcheck // The deprecated field is only cleared.
	if err := server.Start(); err != nil {
		return fmt.Errorf("%w\n%s", err, c.serverLog.Tail())
	}
	return poll(func(ctx context.Context) (bool, error) {
		return c.Client.Discovery().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error() == nil, nil
	})
}

// Namespace creates a namespace that no other test uses. It lasts as long as the cluster.
func (c *Cluster) Namespace(t testing.TB) string {
	t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	namespace, err := c.Client.CoreV1().Namespaces().Create(t.Context(), namespace, metav1.CreateOptions{})
	require.NoError(t, err)
	return namespace.Name
}

// Dir returns the folder with the cluster's keys, data and sockets, which only its owner can enter.
func (c *Cluster) Dir() string { return c.dir }

// EtcdAddress returns the address of etcd's only port, which serves its health and metrics.
func (c *Cluster) EtcdAddress() string { return c.env.ControlPlane.Etcd.URL.Host }

// FreePort returns a port of the loopback interface that was free a moment ago.
func FreePort() (string, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort(loopback, "0"))
	if err != nil {
		return "", err
	}
	_, port, err := net.SplitHostPort(listener.Addr().String())
	return port, errors.Join(err, listener.Close())
}

func poll(condition wait.ConditionWithContextFunc) error {
	return wait.PollUntilContextTimeout(context.Background(), 50*time.Millisecond, patience, true, condition)
}
