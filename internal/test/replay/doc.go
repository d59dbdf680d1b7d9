// Package replay has only tests. They play what a real kubelet did, as package
// recorded holds it, to package issues and to a Steward: once whole, and again with
// states of the pods hidden, as after a relist or a restart of the controller.
package replay
