// Package simulation holds tests that run real Stewards on podtest, in virtual
// time and under faults, and judge the promises of docs/guarantees.md.
//
// It shows nothing about what podtest does not model, and it stops a controller
// only at API calls and hooks. A seed fixes every choice and gives each call an
// instant of its own, so it nearly always replays the same history; what is left
// to chance is the order of goroutines that wake at the same instant.
//
// A world plays the cluster, its users and its faults, and writes what happens
// to a history. The checker reads that history and nothing else: the committed
// changes, the requests, and what each call into the library was given and
// returned.
//
//	go test ./internal/test/simulation -run Histories -v -histories 5000
//	go test ./internal/test/simulation -run Histories -v -histories 1 -seed 42
package simulation
