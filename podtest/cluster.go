package podtest

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes/fake"
)

const defaultHistory = 1024

// Options configures a Cluster. The zero value works.
type Options struct {
	// Kubelet says what happens to each new pod. Run calls it once per pod, in
	// order of creation and outside all locks, unless Play has given the pod a
	// script first. By default every pod runs for half a second and succeeds.
	Kubelet func(pod *corev1.Pod) Script

	// Nodes names the nodes that pods are bound to in turn. The default is
	// node-1, node-2 and node-3. No Node objects are created.
	Nodes []string

	// History is how many changes to each resource a watch can replay. A watch
	// from an older version gets 410 Expired. The default is 1024.
	History int

	// Observe sees every committed change, in order, before any client can. It
	// runs under the cluster's lock, so it must neither block nor call the cluster.
	Observe func(Change)

	// Admit is an admission webhook for pods. It sees each create, where old is nil,
	// and each update or patch other than of the status. It may change pod, but not
	// old. An error denies the request: one from package apierrors as it is, and any
	// other with a webhook's 400. Like Observe, it runs under the cluster's lock.
	Admit func(pod, old *corev1.Pod) error

	// Controllers models batch Jobs and Services too, and has Run play the Job
	// controller and the garbage collector. Each acts 100 ms after a change.
	Controllers bool
}

// Change is one committed write.
type Change struct {
	// Client names the writer: a name given to NewClient, "admin" for the Cluster
	// itself, or "scheduler", "kubelet", "node-controller", "job-controller" or
	// "garbage-collector".
	Client string
	// Resource is "pods", "configmaps", "secrets", "persistentvolumeclaims" or "events"; under
	// Options.Controllers also "jobs" or "services"; or the plural name of a custom resource.
	Resource string
	// Old is nil for a creation and New is nil for a removal. Both are read-only,
	// and may be kept: the cluster never changes them.
	Old, New metav1.Object
}

// Cluster is an in-process cluster and, through the embedded Client, a
// kubernetes.Interface to it. It is safe for concurrent use.
type Cluster struct {
	*Client

	observe func(Change)
	history int

	// mu guards what follows, and every client's faults and watchers.
	mu          sync.Mutex
	version     uint64 // of the latest write to any resource
	serial      uint64 // the source of UIDs and generated names
	pods        table[*corev1.Pod]
	configMaps  table[*corev1.ConfigMap]
	secrets     table[*corev1.Secret]
	claims      table[*corev1.PersistentVolumeClaim]
	events      table[*corev1.Event]
	quota       quota
	tables      []anyTable // these, those of the controllers, and one for each custom resource
	kubelet     kubelet
	controllers *controllers // nil without Options.Controllers
}

// New returns an empty cluster. It starts nothing: until Run is called, pods
// stay unscheduled. The same calls in the same order give the same UIDs,
// versions and generated names.
func New(opts Options) (*Cluster, error) {
	if opts.History < 0 {
		return nil, fmt.Errorf("podtest: History is negative: %d", opts.History)
	}
	for _, node := range opts.Nodes {
		if problems := validation.IsDNS1123Subdomain(node); len(problems) > 0 {
			return nil, fmt.Errorf("podtest: node name %q: %s", node, strings.Join(problems, "; "))
		}
	}
	c := &Cluster{observe: opts.Observe, history: cmp.Or(opts.History, defaultHistory), version: 1}
	// NewClientset spends milliseconds on a field manager that only Apply needs.
	c.Client = &Client{clientset: fake.NewSimpleClientset(), cluster: c, name: "admin"} //nolint:staticcheck
	c.pods = table[*corev1.Pod]{cluster: c, kind: podKind, admit: c.quota.admit, committed: c.podCommitted}
	c.configMaps = table[*corev1.ConfigMap]{cluster: c, kind: configMapKind}
	c.events = table[*corev1.Event]{cluster: c, kind: eventKind}
	c.secrets = table[*corev1.Secret]{cluster: c, kind: secretKind}
	c.claims = table[*corev1.PersistentVolumeClaim]{cluster: c, kind: claimKind}
	c.tables = []anyTable{&c.pods, &c.configMaps, &c.events, &c.secrets, &c.claims}
	if opts.Admit != nil {
		c.pods.webhook = podWebhook(opts.Admit)
	}
	if opts.Controllers {
		c.controllers, c.claims.webhook = newControllers(c), protectClaim
		c.tables = append(c.tables, &c.controllers.jobs, &c.controllers.services)
	}
	c.kubelet = kubelet{cluster: c, choose: opts.Kubelet, nodes: slices.Clone(opts.Nodes)}
	if len(opts.Nodes) == 0 {
		c.kubelet.nodes = []string{"node-1", "node-2", "node-3"}
	}
	return c, nil
}

// NewClient returns another client of the cluster, with no faults. Its writes
// carry name in [Change].
func (c *Cluster) NewClient(name string) *Client {
	return &Client{clientset: c.clientset, cluster: c, name: name}
}

func podWebhook(admit func(pod, old *corev1.Pod) error) func(pod, old *corev1.Pod) error {
	return func(pod, old *corev1.Pod) error {
		defaultSpec(&pod.Spec)
		err := admit(pod, old)
		if status := apierrors.APIStatus(nil); err == nil || errors.As(err, &status) {
			return err
		}
		return &apierrors.StatusError{ErrStatus: metav1.Status{
			Status:  metav1.StatusFailure,
			Code:    http.StatusBadRequest,
			Message: `admission webhook "podtest" denied the request: ` + err.Error(),
		}}
	}
}

func (c *Cluster) podCommitted(old, pod *corev1.Pod) {
	c.quota.count(old, -1)
	c.quota.count(pod, +1)
	c.kubelet.notice(old, pod)
}
