// Package grouping says which project, job and submission an object belongs to,
// and indexes objects by that.
//
// An object's group is read from its labels and annotations, so anyone who may
// edit the object can move it. An object whose labels are removed leaves its
// group, though it still exists. Owner references are not followed. A selector
// can match objects of other groups too, and some schemes have no selector, so
// filter what a list returns with [Scheme.Read]. An [Index] knows only what it
// has been given, and lags as its informer does.
//
// [Project], [Job] and [Submission] are comparable keys. Each level has a type
// of its own, so an empty field is a value and never a wildcard.
//
// A [Scheme] reads those keys from an object, writes (stamps) them on one, and builds
// selectors. The zero Scheme uses the labels podsteward.dev/project,
// podsteward.dev/job, podsteward.dev/submission and podsteward.dev/member.
// [NewScheme] takes other labels or annotations, and [Preset] and [Detect] know
// those of other job systems.
package grouping
