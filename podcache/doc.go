// Package podcache tells a job controller which pods a job has, including
// those that it has just created or deleted and that its informer does not show
// yet.
//
// # Limits
//
//   - A pod that is missing from the cache may still exist: the informer can
//     lag, and a pod that loses its keys leaves the cache. Only a live read shows
//     that a pod is gone.
//   - The cache knows the writes of this process only, and forgets them on a
//     restart. Deterministic pod names are what prevents duplicates then.
//   - A create that got no answer can land after a live read has found nothing.
//     The pod then appears through the informer like any other.
//   - So can one that was [Refused]: client-go itself repeats a request after a
//     5xx with Retry-After, and reports only the last answer.
//   - Where UIDs are empty, as on a fake clientset, two pods of one name are told
//     apart by submission and member alone.
//
// # Use
//
// [Cache.Attach] the cache to a pod informer and enqueue jobs from
// [Cache.Subscribe]. Read a job with [Cache.Job] and create its missing pods
// with [Cache.Create]. Either call [Cache.Expire] while reconciling or keep
// [Cache.Run] running, so that a pod which the informer never reports is looked
// up on the API server. [Cache.Members] readies a job's pods for package issues,
// and package deletion takes the cache as its Marker.
//
// Pods handed out are shared and read-only, as a lister's are.
package podcache
