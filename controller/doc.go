// Package controller runs a whole job controller on client-go, from a function that turns your object into a
// [podsteward.Spec]. It does the informers, the queue and its workers, the cached store, requeues, the clean-up
// of jobs that are gone, and the drain at shutdown.
//
// It elects no leader. Two replicas are safe, and make more calls; to have one, call [Controller.Run] once you hold a lease.
//
// Jobs come from a [Source]: [Objects] of any kind, custom [Resources] that hold their own status, a set of
// [Jobs] in memory, or two functions of your own.
package controller
