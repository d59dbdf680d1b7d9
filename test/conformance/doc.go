// Package conformance holds one suite of API server behaviour that runs against
// both podtest and a real kube-apiserver, so that the two cannot drift apart.
//
// It covers deletes, writes, lists and watches. Neither side runs a scheduler, a
// kubelet or a controller.
package conformance
