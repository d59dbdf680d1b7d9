// Package node tests the Steward, jobrunner and triage on real containers. Its tests
// need the build tag realnode and either a QEMU guest or a cluster, so run them with
// "make node". docs/contributing/real-node.md describes them.
package node
