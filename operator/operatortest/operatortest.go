// Package operatortest runs a real controller-runtime manager on a [podtest] cluster, so that an operator's tests need
// no API server. It opens no socket, and works inside [testing/synctest].
//
// Every kind in the manager's scheme is served, with the plural that its name suggests. Custom resources have no
// schema, and so no validation or defaults. Kinds that podtest does not model are only stored; Services and Jobs need its Options.Controllers.
package operatortest

import (
	"cmp"
	"context"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/meta/testrestmapper"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/podsteward/podsteward/podtest"
)

// NewManager is manager.New on a client of the cluster, with that client's faults. It serves no metrics unless opts asks for that.
func NewManager(cluster *podtest.Client, opts manager.Options) (manager.Manager, error) {
	opts.Scheme = cmp.Or(opts.Scheme, clientgoscheme.Scheme)
	mapper := meta.FirstHitRESTMapper{MultiRESTMapper: meta.MultiRESTMapper{
		testrestmapper.TestOnlyStaticRESTMapper(opts.Scheme), testrestmapper.TestOnlyStaticRESTMapper(clientgoscheme.Scheme),
	}}
	opts.MapperProvider = func(*rest.Config, *http.Client) (meta.RESTMapper, error) { return mapper, nil }
	opts.Metrics.BindAddress = cmp.Or(opts.Metrics.BindAddress, "0")
	opts.Controller.SkipNameValidation = ptr.To(true) // each test has a controller of the same name
	config := &rest.Config{Host: "http://podtest.invalid", Transport: newServer(cluster, mapper), QPS: -1}
	config.ContentType = runtime.ContentTypeJSON
	return manager.New(config, opts)
}

// Start runs the cluster, and a manager with what setUp adds to it, until the test ends.
// Once the manager has started, or after a minute, it returns a client that reads live.
func Start(t testing.TB, cluster *podtest.Cluster, scheme *runtime.Scheme, setUp func(context.Context, manager.Manager) error) client.Client {
	t.Helper()
	mgr, err := NewManager(cluster.Client, manager.Options{Scheme: scheme, Logger: logr.Discard()})
	if err == nil {
		err = setUp(t.Context(), mgr)
	}
	if err != nil {
		t.Fatal(err)
	}
	live, err := client.New(mgr.GetConfig(), client.Options{Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper()})
	if err != nil {
		t.Fatal(err)
	}
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	for _, run := range []func(context.Context) error{cluster.Run, mgr.Start} {
		running.Go(func() {
			if err := run(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	// A manager that is stopped while its caches start polls without pause, in which virtual time stands still.
	select {
	case <-mgr.Elected():
	case <-time.After(time.Minute):
		t.Log("The manager has not started within a minute.")
	}
	return live
}
