package podcache

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podsteward/podsteward/internal/kube/apierr"
	"github.com/podsteward/podsteward/parallel"
)

// ErrNameTaken means that a pod of another submission or member holds the name.
var ErrNameTaken = errors.New("another pod holds the name")

// CreateOutcome says what became of one pod given to [Cache.Create].
type CreateOutcome uint8

const (
	// NotAttempted means that nothing was sent, because another pod's create
	// failed or the context ended.
	NotAttempted CreateOutcome = iota
	// Created means that the pod was created, by this call or before it.
	Created
	// Refused means that this request was turned down, or never sent. If an earlier
	// request for the pod got no answer, its entry stays Unanswered.
	Refused
	// Unknown means that there was no definite answer: the pod may exist, now or
	// later. It is safe to create it again under the same name.
	Unknown
)

// String returns the name of the constant.
func (o CreateOutcome) String() string {
	switch o {
	case NotAttempted:
		return "NotAttempted"
	case Created:
		return "Created"
	case Refused:
		return "Refused"
	case Unknown:
		return "Unknown"
	}
	return fmt.Sprintf("CreateOutcome(%d)", uint8(o))
}

// Creation is the result of [Cache.Create] for one pod.
type Creation struct {
	Outcome CreateOutcome
	// Pod is the server's pod if Created, the holder of the name if Err is
	// [ErrNameTaken], and nil otherwise. It is shared and read-only.
	Pod *corev1.Pod
	// Err says why the outcome is Refused or Unknown, and is nil otherwise. It
	// wraps [ErrNameTaken] or the client's error.
	Err error
}

// Create creates pods, which must have a namespace, a name and the scheme's
// keys, and returns a result for each, in order. The error is nil only if every
// pod exists. After bad input or [ErrNotSynced] there are no results, and nothing was sent.
//
// Each pod is in the cache from before its request is sent until it is refused
// or gone. Requests go out 1, 2, 4 and more at a time, and none starts once a pod
// was not created, so that a full quota costs a few calls.
//
// Create can be repeated. A pod that the cache knows to exist costs no call, and
// an Unanswered one is sent again.
func (c *Cache) Create(ctx context.Context, pods []*corev1.Pod) ([]Creation, error) {
	if err := c.validate(pods); err != nil {
		return nil, err
	}
	if !c.HasSynced() {
		return nil, ErrNotSynced
	}
	results := make([]Creation, len(pods))
	// Pods that exist are left out first, or they would use up the small batches.
	var missing []int
	for i, pod := range pods {
		c.mu.RLock()
		if e := c.find(pod, c.sameMember); e != nil && !e.Unanswered {
			results[i] = Creation{Outcome: Created, Pod: e.Pod}
		} else {
			missing = append(missing, i)
		}
		c.mu.RUnlock()
	}
	opts := parallel.Options{Limit: c.opts.Parallelism, SlowStart: true, StopOnError: true}
	err := parallel.ForEach(ctx, missing, opts, func(ctx context.Context, i int) error {
		c.createOne(ctx, pods[i], &results[i])
		return results[i].Err
	})
	for item, i := range missing {
		if results[i].Outcome == Unknown && results[i].Err == nil {
			results[i].Err = parallel.ItemError(err, item) // the client panicked
		}
	}
	return results, incomplete(ctx, results)
}

// incomplete returns why some pod does not exist, or nil.
func incomplete(ctx context.Context, results []Creation) error {
	var cause error
	created := 0
	for _, result := range results {
		if cause = cmp.Or(cause, result.Err); result.Outcome == Created {
			created++
		}
	}
	switch cause = cmp.Or(cause, ctx.Err()); {
	case created == len(results):
		return nil
	case len(results) == 1:
		return cause
	}
	return fmt.Errorf("%d of %d pods are created: %w", created, len(results), cause)
}

func (c *Cache) validate(pods []*corev1.Pod) error {
	names := make(sets.Set[types.NamespacedName], len(pods))
	for i, pod := range pods {
		if pod == nil {
			return fmt.Errorf("podcache: pod %d is nil", i)
		}
		name := nameOf(pod)
		if name.Namespace == "" || name.Name == "" {
			return fmt.Errorf("podcache: pod %d (%q) needs a namespace and a name", i, name)
		}
		if _, keyed := c.opts.Scheme.Read(pod); !keyed {
			return fmt.Errorf("podcache: pod %q lacks the keys that name its job", name)
		}
		if names.Has(name) {
			return fmt.Errorf("podcache: pod %q is given twice", name)
		}
		names.Insert(name)
	}
	return nil
}

// createOne writes to result so that it is Unknown, and the call is closed, even
// if the client panics.
func (c *Cache) createOne(ctx context.Context, pod *corev1.Pod, result *Creation) {
	call, existing := c.beginCall(pod)
	if existing != nil {
		*result = Creation{Outcome: Created, Pod: existing}
		return
	}
	result.Outcome = Unknown
	defer func() { c.endCall(call, *result) }()
	*result, call.made = c.send(ctx, pod)
	if result.Err != nil {
		result.Err = fmt.Errorf("create pod %s: %w", nameOf(pod), result.Err)
	}
}

// send makes the API calls for one pod. made says that this request made a pod, or may have.
func (c *Cache) send(ctx context.Context, pod *corev1.Pod) (result Creation, made bool) {
	client := c.pods.Pods(pod.Namespace)
	request := *pod // the encoder writes to TypeMeta
	created, err := client.Create(ctx, &request, metav1.CreateOptions{})
	switch {
	case err == nil:
		return Creation{Outcome: Created, Pod: created}, true
	case apierr.Of(err) == apierr.Unanswered:
		return Creation{Outcome: Unknown, Err: err}, true
	case !apierrors.IsAlreadyExists(err):
		return Creation{Outcome: Refused, Err: err}, false
	}
	return c.readHolder(ctx, pod, err), false
}

// readHolder finds out whose pod has the name, after the create's error err.
func (c *Cache) readHolder(ctx context.Context, pod *corev1.Pod, err error) Creation {
	holder, readErr := c.pods.Pods(pod.Namespace).Get(ctx, pod.Name, metav1.GetOptions{})
	switch {
	case apierr.IsAbsent(readErr):
		return Creation{Outcome: Refused, Err: err} // the holder has gone since
	case readErr != nil:
		return Creation{Outcome: Unknown, Err: fmt.Errorf("read the pod that holds the name: %w", readErr)}
	case c.sameMember(holder, pod):
		return Creation{Outcome: Created, Pod: holder}
	}
	return Creation{Outcome: Refused, Pod: holder, Err: ErrNameTaken}
}
