// Package grouping says which project, job and submission an object belongs to,
// and indexes objects by that.
//
// Identity is read from labels and annotations, so it is as trustworthy as
// whoever may edit the object, and an object whose labels are removed leaves
// its group without being gone. Owner references are not followed. A selector
// can match more than its target, and some schemes have none, so filter what a
// list returns with [Scheme.Read]. An [Index] is as fresh as what feeds it.
//
// [Project], [Job] and [Submission] are comparable keys. Each level has a type
// of its own, so an empty field is a value and never a wildcard.
//
// A [Scheme] reads those keys from an object, stamps them on one, and builds
// selectors. The zero Scheme uses the labels podsteward.dev/project,
// podsteward.dev/job, podsteward.dev/submission and podsteward.dev/member.
// [NewScheme] takes other labels or annotations, and [Preset] and [Detect] know
// those of other job systems.
package grouping
