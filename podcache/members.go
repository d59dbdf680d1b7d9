package podcache

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/kube/apierr"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/parallel"
)

// Members returns the named pods of sub, in order and ready for [issues.Classifier.Judge]. Name
// only pods that you have created: one that the cache lacks is read from the API server, and is
// Gone if it is not there either.
func (c *Cache) Members(ctx context.Context, sub grouping.Submission, names ...string) ([]issues.Member, error) {
	if !c.HasSynced() {
		return nil, ErrNotSynced
	}
	members := make([]issues.Member, len(names))
	var missing []*issues.Member
	c.mu.RLock()
	for i, name := range names {
		members[i].Name = name
		e := c.findNamed(types.NamespacedName{Namespace: sub.Job.Namespace, Name: name}, func(e *entry) bool { return !e.gone && e.Submission == sub })
		if e == nil {
			missing = append(missing, &members[i])
		} else if !e.Unanswered {
			members[i].Pod = e.Pod
		}
	}
	c.mu.RUnlock()

	err := parallel.ForEach(ctx, missing, parallel.Options{Limit: c.opts.Parallelism, StopOnError: true}, func(ctx context.Context, m *issues.Member) error {
		pod, err := c.pods.Pods(sub.Job.Namespace).Get(ctx, m.Name, metav1.GetOptions{})
		if err != nil && !apierr.IsAbsent(err) {
			return fmt.Errorf("read pod %s/%s: %w", sub.Job.Namespace, m.Name, err)
		}
		// A pod that has lost its keys is still the member's.
		holder, keyed := c.opts.Scheme.Read(pod)
		if m.Gone = err != nil || keyed && holder != sub; !m.Gone {
			m.Pod = pod
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return members, nil
}
