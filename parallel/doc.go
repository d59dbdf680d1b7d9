// Package parallel calls a function on each item of a slice, a bounded number
// at a time, and accounts for every item.
//
// It does not interrupt work: after a cancellation no further item starts, but
// a call waits for the ones that are running, so a function that ignores its
// context holds the call up. It does not retry. Items start in no promised
// order unless the limit is 1. The limit bounds concurrency, not rate.
//
// Each item ends as done, failed or not attempted, and [ItemError] says which.
// A call returns nil only if every item is done, so a cancellation never looks
// like success. A panic becomes that item's error. No goroutine outlives the
// call, and a worker is never idle while an item waits to start, wherever the
// slow items sit in the slice.
package parallel
