// Package sizing checks what docs/performance.md says about sizing a controller:
// the calls that a job costs, and how to split jobs among replicas.
package sizing
