// Package conformance holds one suite of API server behaviour that runs against
// both podtest and a real kube-apiserver, so that the two cannot drift apart.
//
// It covers deletes, writes, patches, lists, watches and custom resources. Both
// sides run the Job controller and the garbage collector, and neither runs a
// scheduler or a kubelet.
package conformance
