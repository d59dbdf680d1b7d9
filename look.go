package podsteward

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/internal/podlist"
	"github.com/podsteward/podsteward/internal/podstate"
	"github.com/podsteward/podsteward/parallel"
)

// look is what the cache has of a job, in all its submissions.
type look struct {
	pods []*corev1.Pod
	// unanswered counts this process's creates that may yet land.
	unanswered int
	// asked has the pods whose deletion this process has requested and not yet seen.
	asked map[*corev1.Pod]bool
}

func (st *step) cached() look {
	entries := st.cache.Job(st.job)
	l := look{pods: make([]*corev1.Pod, 0, len(entries)), asked: map[*corev1.Pod]bool{}}
	for _, entry := range entries {
		st.wakeAt(entry.Expires)
		if entry.Marked && entry.Pod.DeletionTimestamp == nil {
			l.asked[entry.Pod] = true
		}
		if entry.Unanswered {
			l.unanswered++
		} else {
			l.pods = append(l.pods, entry.Pod)
		}
	}
	return l
}

func (st *step) list(ctx context.Context) ([]*corev1.Pod, error) {
	pods, _, err := podlist.Job(ctx, st.pods, st.opts.Scheme, st.job)
	return pods, err
}

// readByName reads up to maxBatch members' pods from the API server, whatever
// their labels. It returns those that it found and notes the rest as absent, also
// beside an error: on a throttled client, no one step may get through them all.
func (st *step) readByName(ctx context.Context, members []int) (map[int]*corev1.Pod, error) {
	members = slices.DeleteFunc(slices.Clone(members), st.memory.absent.Has)
	members = members[:min(len(members), maxBatch)]
	opts := parallel.Options{Limit: st.opts.Parallelism, StopOnError: true}
	pods, err := parallel.Map(ctx, members, opts, func(ctx context.Context, member int) (*corev1.Pod, error) {
		name := st.roster.podName(member)
		pod, err := st.pods.Pods(st.job.Namespace).Get(ctx, name, metav1.GetOptions{})
		switch {
		case podstate.Absent(err):
			return nil, nil
		case err != nil:
			return nil, fmt.Errorf("get pod %s: %w", name, err)
		}
		if _, ours := st.roster.member(st.opts.Scheme, pod); !ours {
			return nil, nil
		}
		return pod, nil
	})
	found := map[int]*corev1.Pod{}
	for n, member := range members {
		if pods[n] != nil {
			found[member] = pods[n]
		} else if parallel.ItemError(err, n) == nil {
			st.memory.absent.Add(member)
		}
	}
	return found, err
}
