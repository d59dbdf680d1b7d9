// Package realcluster runs a real kube-apiserver and etcd on the loopback
// interface, and on request the real scheduler and controller manager.
//
// No kubelet runs, so no container does: tests play that part with [Kubelet],
// or take a cluster with a real node from package guest.
// Service accounts are not admitted or created. Without the controller manager
// nothing collects garbage or counts quota, and namespaces are never removed.
//
// The binaries come from the folder named by KUBEBUILDER_ASSETS, or else from
// where hack/install-kubernetes.sh puts them. A missing binary is an error and
// never a reason to skip a test.
//
// A test package usually shares one server and gives each test a namespace:
//
//	func TestMain(m *testing.M) { os.Exit(realcluster.Main(m, realcluster.Options{})) }
//
//	func TestSomething(t *testing.T) {
//		cluster := realcluster.Shared()
//		namespace := cluster.Namespace(t)
//		cluster.Kubelet().Play(t, namespace, realcluster.Behavior{Exit: realcluster.Succeed})
//		...
//	}
package realcluster
