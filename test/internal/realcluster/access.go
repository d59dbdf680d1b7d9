package realcluster

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// Access is one user's way into the cluster.
type Access struct {
	// Username is what the server calls the user.
	Username string
	// Config has no rate limit. Copy it before changing it.
	Config *rest.Config
	// Client is built from Config.
	Client kubernetes.Interface
	// Kubeconfig is the path of a file with the same address and credentials.
	Kubeconfig string
}

func (c *Cluster) newAccess(username string, config *rest.Config) (Access, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.Burst = -1, 0
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return Access{}, err
	}
	const name = "test"
	path := filepath.Join(c.dir, "kubeconfig-"+rand.String(10))
	err = clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {ClientCertificateData: config.CertData, ClientKeyData: config.KeyData}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, path)
	return Access{Username: username, Config: config, Client: client, Kubeconfig: path}, err
}

// Login returns access for the named user, who has only the rights that
// bindings give to that name or those groups. A service account's name is
// "system:serviceaccount:NAMESPACE:NAME"; the group "system:masters" may do anything.
func (c *Cluster) Login(t testing.TB, username string, groups ...string) Access {
	t.Helper()
	access, err := c.AddUser(username, groups...)
	require.NoError(t, err)
	return access
}

// AddUser is Login outside a test.
func (c *Cluster) AddUser(username string, groups ...string) (Access, error) {
	c.loginMu.Lock()
	defer c.loginMu.Unlock()
	user, err := c.env.AddUser(envtest.User{Name: username, Groups: groups}, nil)
	if err != nil {
		return Access{}, err
	}
	return c.newAccess(username, user.Config())
}

// User returns a new user with exactly these rights in a namespace, or in the
// whole cluster if namespace is empty. The rights are in force on return.
func (c *Cluster) User(t testing.TB, namespace string, rules ...rbacv1.PolicyRule) Access {
	t.Helper()
	ctx, rbac, create := t.Context(), c.Client.RbacV1(), metav1.CreateOptions{}
	meta := metav1.ObjectMeta{Name: "user-" + rand.String(10)}
	// The server's authorizer reads from a cache. A right to a resource that
	// does not exist shows when the cache has the role and its binding.
	probe := rbacv1.PolicyRule{APIGroups: []string{"realcluster.test"}, Resources: []string{"probes"}, Verbs: []string{"get"}}
	_, err := rbac.ClusterRoles().Create(ctx, &rbacv1.ClusterRole{ObjectMeta: meta, Rules: append([]rbacv1.PolicyRule{probe}, rules...)}, create)
	require.NoError(t, err)

	role := rbacv1.RoleRef{Kind: "ClusterRole", Name: meta.Name}
	subjects := []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: meta.Name}}
	if namespace == "" {
		_, err = rbac.ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{ObjectMeta: meta, RoleRef: role, Subjects: subjects}, create)
	} else {
		_, err = rbac.RoleBindings(namespace).Create(ctx, &rbacv1.RoleBinding{ObjectMeta: meta, RoleRef: role, Subjects: subjects}, create)
	}
	require.NoError(t, err)

	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: meta.Name,
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Namespace: namespace, Group: probe.APIGroups[0], Resource: probe.Resources[0], Verb: probe.Verbs[0],
		},
	}}
	require.NoError(t, poll(func(ctx context.Context) (bool, error) {
		answer, err := c.Client.AuthorizationV1().SubjectAccessReviews().Create(ctx, review, create)
		return err == nil && answer.Status.Allowed, err
	}))
	return c.Login(t, meta.Name)
}
