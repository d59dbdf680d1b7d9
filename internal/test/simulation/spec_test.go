package simulation

import (
	"context"
	"fmt"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/issues"
)

// holdBack is how long an Ordered job's even members wait.
const holdBack = 10 * time.Second

// specOf is the part of a spec that needs no process.
func specOf(o owner) podsteward.Spec {
	spec := podsteward.Spec{
		Members: o.Members, Revision: o.Revision, Suspend: o.Suspend, Abort: o.Abort, Rerun: o.Rerun, MaxRetries: &o.Budget,
		External: o.Source == external, Deadline: o.Deadline, TrackPods: o.TrackPods, GatedStart: o.GatedStart, RestartKey: o.Key,
	}
	if o.Driver {
		spec.Deciders = []int{0}
	}
	if o.Flaw == noSuchDecider {
		spec.Deciders = append(spec.Deciders, o.Members)
	}
	if o.Source == "" {
		spec.Pod = func(_ context.Context, m podsteward.Member) (*corev1.Pod, error) {
			return o.pod(numberOf(m), m.Replacements), nil
		}
	}
	if o.hasGroups() {
		spec.Members, spec.Groups = 0, o.specGroups()
	}
	if o.Templates {
		spec.Pod, spec.RestartKey = nil, ""
	}
	if o.Learns {
		spec.Retry = func(f podsteward.Fault) podsteward.Retry {
			f.Default.After = time.Duration(f.Totals.Failures) * time.Second
			return f.Default
		}
	}
	if o.OwnIDs {
		spec.SubmissionID = o.chosenID
	}
	if o.Adopt != "" {
		spec.Adopt = &podsteward.Adoption{SubmissionID: o.labelledID(), State: o.Adopt}
	}
	if o.Answer != podsteward.DefaultResponse {
		spec.OnIssue = func(m podsteward.Member, issue issues.Issue) (response podsteward.Response) {
			if !o.follows(m.Index) && (o.Answer != podsteward.IgnoreIssue || issue.Kind == issues.KindFailed) {
				response = o.Answer
			}
			return response
		}
	}
	if o.Replace {
		spec.OnIssue = func(m podsteward.Member, issue issues.Issue) (response podsteward.Response) {
			if o.replaces(m.Index) && (!o.follows(m.Index) || issue.Kind != issues.KindFailed && issue.Kind != issues.KindOutOfMemory) {
				response = podsteward.ReplacePod
			}
			return response
		}
	}
	return spec
}

func numberOf(m podsteward.Member) int { return groupIndex(m.Group)*stride + m.Index }

func (o owner) pod(member, generation int) *corev1.Pod {
	args := []string{generationArg + strconv.Itoa(generation)}
	if o.follows(member) {
		args = append(args, followerArg)
	}
	if o.Endless || o.serves(member) {
		args = append(args, endlessArg)
	}
	pod := plainPod(args...)
	if o.NoGrace {
		pod.Spec.TerminationGracePeriodSeconds = ptr.To[int64](0)
	}
	if o.Probed {
		pod.Spec.Containers[0].LivenessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"true"}}}}
	}
	if o.Sidecar {
		pod.Spec.InitContainers = []corev1.Container{{Name: "logs", Image: "example.com/logs:1", RestartPolicy: ptr.To(corev1.ContainerRestartPolicyAlways)}}
	}
	if o.Flaw == invalidPod && member == o.Members-1 {
		pod.Spec.Containers = nil
	}
	return pod
}

// specFor returns the spec that a call of Sync is given.
func (p *process) specFor(c *call) podsteward.Spec {
	o := c.owner
	spec := specOf(o)
	if p.Successions {
		spec.Owner = &metav1.OwnerReference{APIVersion: "example.com/v1", Kind: "Run", Name: c.job.Name, UID: o.uid()}
	}
	if p.BatchJobs {
		spec.MemberOf = memberOf
	}
	if p.Resources || o.Flaw == invalidPrepare {
		spec.Prepare = func(ctx context.Context, s grouping.Submission) error { return p.prepare(ctx, c, s) }
	}
	if o.Source == launched {
		spec.LaunchTimeout = launchTimeout
		spec.Launch = func(ctx context.Context, s grouping.Submission) error { return p.launch(ctx, c, s) }
	}
	if pod := spec.Pod; o.Ordered {
		spec.Pod = func(ctx context.Context, m podsteward.Member) (*corev1.Pod, error) {
			if m.Index%2 == 0 && time.Since(p.firstAsked(m.Submission)) < holdBack {
				p.record(heldBack{c, m.Submission.ID, numberOf(m)})
				return nil, podsteward.ErrNotYet
			}
			return pod(ctx, m)
		}
	}
	return spec
}

func (w *world) firstAsked(s grouping.Submission) time.Time {
	return read(w, func() time.Time {
		if w.asked[s].IsZero() {
			w.asked[s] = time.Now()
		}
		return w.asked[s]
	})
}

// prepare creates a ConfigMap for the submission. A job of an even size gets one
// for all its submissions instead, which a finalizer protects like a volume claim.
func (p *process) prepare(ctx context.Context, c *call, s grouping.Submission) error {
	if c.owner.Flaw == invalidPrepare {
		return fmt.Errorf("%w: no such storage class", podsteward.ErrInvalid)
	}
	meta := metav1.ObjectMeta{Name: "hosts-" + s.Job.Project + "-" + s.ID, Labels: labelsOf(s.Job, s.ID)}
	if c.owner.Members%2 == 0 {
		meta = metav1.ObjectMeta{Name: "scratch-" + s.Job.Project, Labels: labelsOf(s.Job, ""), Finalizers: []string{finalizer}}
	}
	_, err := p.client.CoreV1().ConfigMaps(s.Job.Namespace).Create(ctx, &corev1.ConfigMap{ObjectMeta: meta}, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}
