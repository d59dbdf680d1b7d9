package podsteward

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/layout"
	"github.com/podsteward/podsteward/internal/memberset"
	"github.com/podsteward/podsteward/lifecycle"
)

// Group is members that run the same pod under the same rules: a role, an array, or slices. All counts are in members.
//
// Its pods have the label podsteward.dev/group, and their index within the group as the member label. Unless the
// template says otherwise, they have [Member.Hostname], and the variables PODSTEWARD_GROUP and PODSTEWARD_INDEX.
type Group struct {
	// Name is a DNS label, unique in the job.
	Name string
	// Size is the number of members. With a Slice, a new revision changes it in place: a shrink
	// deletes the highest members and forgets their results.
	Size int
	// Template is the pod, unless Spec.Pod is set.
	Template corev1.PodTemplateSpec
	// Slice is how many members restart together: with 1 each alone, and with n each n in a row.
	// With 0, a fault restarts the whole job. Size and Parallelism are multiples of it.
	Slice int
	// Parallelism is the most unfinished pods at once, or 0 for all. The lowest index starts first,
	// and lowering it stops nothing. It needs a Slice.
	Parallelism int
	// MaxFailed is how many members may fail, each with its slice, before the job does. It needs a
	// Slice. With MinSucceeded it is at least Size − MinSucceeded.
	MaxFailed int
	// MinSucceeded, if set, has the group succeed once so many members have. The other pods are deleted, or never created.
	MinSucceeded int
	// Auxiliary says that the job does not wait for the group, as for a server. Its faults count like
	// any other. At least one group is not auxiliary.
	Auxiliary bool
	// AfterReady names earlier groups, each of whose members must be ready or have ended before this one starts. They have
	// no Parallelism. AfterSucceeded names those that must have succeeded. Once met, that holds until a restart or a suspension.
	AfterReady, AfterSucceeded []string
	// MaxRetries is each slice's budget. Nil means Spec.MaxRetries.
	MaxRetries *lifecycle.Retries
}

// layout returns the groups as a submission starts with them, or nil for a job that has none.
func (s Spec) layout() (groups layout.Layout) {
	for _, g := range s.Groups {
		span := memberset.Span{First: groups.Members(), End: groups.Members() + g.Size}
		groups = append(groups, layout.Group{Name: g.Name, Span: span, Slice: g.Slice, Started: len(g.AfterReady)+len(g.AfterSucceeded) == 0})
	}
	return groups
}

func (s Spec) groupRules() (rules []members.GroupRules) {
	indexes := func(names []string) (indexes []int) {
		for _, name := range names {
			indexes = append(indexes, s.groupNamed(name))
		}
		return indexes
	}
	for _, g := range s.Groups {
		r := members.GroupRules{
			Parallelism: g.Parallelism, MaxFailed: g.MaxFailed, MinSucceeded: g.MinSucceeded, Auxiliary: g.Auxiliary,
			AfterReady: indexes(g.AfterReady), AfterSucceeded: indexes(g.AfterSucceeded),
		}
		if g.MinSucceeded > 0 {
			r.MaxFailed = max(g.MaxFailed, g.Size-g.MinSucceeded)
		}
		if g.MaxRetries != nil {
			r.Budget = ptr.To(*g.MaxRetries)
		}
		rules = append(rules, r)
	}
	return rules
}

// groupNamed returns the index of the first group of that name, or -1.
func (s Spec) groupNamed(name string) int {
	for i := range s.Groups {
		if s.Groups[i].Name == name {
			return i
		}
	}
	return -1
}

// templatePod is Spec.Pod for a job whose pods all come from templates.
func (s Spec) templatePod(_ context.Context, m Member) (*corev1.Pod, error) {
	template := &s.Groups[s.groupNamed(m.Group)].Template
	return &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}, nil
}
