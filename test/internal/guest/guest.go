// Package guest runs a cluster with one real node: a kubelet, containerd and runc
// in a QEMU guest under software emulation, beside a realcluster control plane.
//
// The guest can reach nothing but the API server. Its root shell and QEMU's monitor
// are sockets in a private folder, and its kubelet answers only the API server's
// certificate. Pods need hostNetwork, and [Image] is the only image.
package guest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/podsteward/podsteward/test/internal/process"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

const (
	// NodeName lets the API server reach the kubelet by name, at a forwarded port.
	NodeName = "localhost"
	// Registry is a mock inside the guest that refuses every pull: with 401, 403,
	// 429 or 500 if the image's path starts with that number, and else with 404.
	Registry = "127.0.0.1:5000"
	// Image is a busybox that the node already has.
	Image = Registry + "/busybox:1"

	// apiServerInGuest is where QEMU lets the guest reach the API server.
	apiServerInGuest = "10.0.2.100:6443"
	// patience bounds each wait for the guest. It is sized for a busy machine.
	patience = 8 * time.Minute
)

// kernelArguments, after the first line, save emulated work: address randomization
// makes QEMU translate every process anew, and Go's short sleeps flood it with timer
// interrupts. The kernel hands the last two to init as its environment.
const kernelArguments = "console=ttyS0 quiet tsc=reliable no_timer_check nowatchdog" +
	" mitigations=off norandmaps transparent_hugepage=never highres=off preempt=none init_on_alloc=0" +
	" apparmor=0 audit=0 psi=0 GOGC=400 GODEBUG=asyncpreemptoff=1"

// Guest is a running node and its control plane. Its methods are for one goroutine at a time.
type Guest struct {
	Cluster *realcluster.Cluster

	dir         string
	kubeletPort string
	qemu        *process.Process
	shell       *lineConn
	monitor     *lineConn
}

// Start boots the guest that hack/install-guest.sh built in folder, on a fresh disk
// and a fresh control plane, and returns once the node takes pods. The caller must Stop it.
func Start(folder string) (*Guest, error) {
	dir, err := os.MkdirTemp("", "guest-")
	if err != nil {
		return nil, err
	}
	g := &Guest{dir: dir}
	if err := g.start(folder); err != nil {
		err = fmt.Errorf("%w\n%s", err, g.Diagnostics())
		g.Stop()
		return nil, err
	}
	return g, nil
}

func (g *Guest) start(folder string) error {
	certificate, err := g.writeKubeletClientCertificate()
	if err != nil {
		return err
	}
	g.Cluster, err = realcluster.Start(realcluster.Options{
		APIServerFlags: []string{
			"--authorization-mode=Node,RBAC",
			"--kubelet-preferred-address-types=Hostname",
			"--kubelet-client-certificate=" + g.path(certificateFile),
			"--kubelet-client-key=" + g.path(keyFile),
			"--feature-gates=WatchList=false", // It needs a newer etcd than conda-forge's.
		},
		Scheduler:   true,
		Controllers: []string{"node-lifecycle-controller", "namespace-controller"},
	})
	if err != nil {
		return err
	}
	if g.kubeletPort, err = realcluster.FreePort(); err != nil {
		return err
	}
	if err := g.startQEMU(folder); err != nil {
		return err
	}
	if err := g.provision(certificate); err != nil {
		return err
	}
	if err := g.StartKubelet(); err != nil {
		return err
	}
	return g.AwaitReady()
}

func (g *Guest) startQEMU(folder string) error {
	server, err := url.Parse(g.Cluster.Config.Host)
	if err != nil {
		return err
	}
	escape := strings.NewReplacer(",", ",,").Replace
	// A guestfwd to an address carries one connection only. To a command, it carries many.
	relay := fmt.Sprintf("%q nc %s %s", filepath.Join(folder, "busybox"), server.Hostname(), server.Port())
	g.qemu, err = process.Start("qemu-system-x86_64",
		"-accel", "tcg", "-cpu", "qemu64", "-smp", "1", "-m", "2048", "-nodefaults", "-display", "none",
		"-kernel", filepath.Join(folder, "vmlinuz"), "-initrd", filepath.Join(folder, "initrd"), "-append", kernelArguments,
		"-drive", "format=raw,if=virtio,snapshot=on,file="+escape(filepath.Join(folder, "disk.img")),
		"-serial", "stdio",
		"-qmp", "unix:"+escape(g.path(monitorSocket))+",server=on,wait=off",
		"-chardev", "socket,id=shell,server=on,wait=off,path="+escape(g.path(shellSocket)),
		"-device", "virtio-serial-pci", "-device", "virtserialport,chardev=shell",
		"-device", "virtio-net-pci,netdev=net,romfile=",
		"-netdev", fmt.Sprintf("user,id=net,restrict=on,ipv6=off,guestfwd=tcp:%s-cmd:%s,hostfwd=tcp:%s-:%s",
			apiServerInGuest, escape(relay), g.KubeletAddress(), g.kubeletPort))
	if err != nil {
		return err
	}
	if g.monitor, err = g.dial(monitorSocket); err != nil {
		return err
	}
	if g.shell, err = g.dial(shellSocket); err != nil {
		return err
	}
	_, err = g.command("qmp_capabilities", nil)
	return err
}

// Stop ends the guest and the control plane, and removes their data.
func (g *Guest) Stop() {
	if g.qemu != nil {
		g.qemu.Kill()
	}
	if g.Cluster != nil {
		g.Cluster.Stop()
	}
	if err := os.RemoveAll(g.dir); err != nil {
		fmt.Fprintln(os.Stderr, "guest:", err)
	}
}

// Dir returns the folder with the guest's sockets and keys, which only its owner can enter.
func (g *Guest) Dir() string { return g.dir }

// KubeletAddress returns the loopback address that QEMU forwards to the kubelet.
func (g *Guest) KubeletAddress() string { return net.JoinHostPort("127.0.0.1", g.kubeletPort) }

// AwaitReady returns once the node is Ready and has no taint.
func (g *Guest) AwaitReady() error {
	return g.awaitNode("is ready", func(node *corev1.Node) bool {
		return len(node.Spec.Taints) == 0 && slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		})
	})
}

func (g *Guest) awaitNode(what string, done func(*corev1.Node) bool) error {
	return g.await("the node "+what, func(ctx context.Context) bool {
		node, err := g.Cluster.Client.CoreV1().Nodes().Get(ctx, NodeName, metav1.GetOptions{})
		return err == nil && done(node)
	})
}

// Diagnostics returns QEMU's output, with the guest's console, and the end of the kubelet's log.
func (g *Guest) Diagnostics() string {
	if g.qemu == nil {
		return ""
	}
	text := g.qemu.Stdout() + g.qemu.Stderr()
	if g.shell != nil {
		log, err := g.runWithin(20*time.Second, "tail -n 30 /var/log/kubelet.log")
		text += fmt.Sprintln(log, err)
	}
	return text
}

func (g *Guest) path(name string) string { return filepath.Join(g.dir, name) }

func (g *Guest) await(what string, done func(context.Context) bool) error {
	err := wait.PollUntilContextTimeout(context.Background(), 250*time.Millisecond, patience, true, func(ctx context.Context) (bool, error) {
		if g.qemu.Exited() {
			return false, errors.New("QEMU has exited")
		}
		return done(ctx), nil
	})
	if err != nil {
		return fmt.Errorf("wait until %s: %w", what, err)
	}
	return nil
}
