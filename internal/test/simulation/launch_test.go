package simulation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
)

// This file plays the code, other than a Steward, that creates a job's pods.

// foreignPod is a member's pod, or past the last member an executor, which is none.
func (o owner) foreignPod(s grouping.Submission, member int) *corev1.Pod {
	o.Flaw = ""
	pod := o.pod(member, 0)
	pod.Name = fmt.Sprintf("%s%s-%s-%d", s.Job.Namespace, s.Job.Project, cmp.Or(s.ID, "external"), member)
	if pod.Labels = labelsOf(s.Job, s.ID); member < o.Members {
		pod.Labels[memberLabel] = strconv.Itoa(member)
	}
	return pod
}

// launch is Spec.Launch. It dies with its process.
func (p *process) launch(ctx context.Context, by *call, s grouping.Submission) error {
	if err := p.alive.Err(); err != nil {
		return err
	}
	c := &call{process: p.name, method: callLaunch, job: s.Job, owner: by.owner, submission: s.ID, began: time.Now()}
	ctx, cancel := context.WithCancel(context.WithValue(ctx, originKey{}, origin{c, func() {}}))
	defer cancel()
	defer context.AfterFunc(p.alive, cancel)()
	p.record(launchBegan{c})
	err := p.runLaunch(ctx, c.owner, s)
	if p.alive.Err() == nil {
		p.record(launchEnded{c, err})
	}
	return err
}

func (p *process) runLaunch(ctx context.Context, o owner, s grouping.Submission) (err error) {
	r := p.dice.roll("launch", s.Job.String())
	pods, hangs := o.Members+r.IntN(2), false
	if !p.isCalm() && r.chance(p.Doom) {
		pods, hangs = r.IntN(o.Members+1), r.chance(0.3)
		err = pick(r, nil, errors.New("exit status 1"))
		p.record(fault{s.Job, "a launch that fails, hangs or creates too few pods", s.ID})
	}
	switch {
	case o.Flaw == invalidPod:
		return fmt.Errorf("%w: no main class", podsteward.ErrInvalid)
	case !p.sleep(ctx, r.between(10*time.Millisecond, launchTimeout/2)):
		return ctx.Err()
	case p.BatchJobs && !o.Driver && pods >= o.Members:
		_, failure := p.client.BatchV1().Jobs(s.Job.Namespace).Create(ctx, o.batchJob(s), metav1.CreateOptions{})
		return cmp.Or(failure, err)
	}
	for member := range pods {
		if _, err := p.client.CoreV1().Pods(s.Job.Namespace).Create(ctx, o.foreignPod(s, member), metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	if hangs {
		<-ctx.Done()
		return ctx.Err()
	}
	return err
}

func (o owner) batchJob(s grouping.Submission) *batchv1.Job {
	size := ptr.To(int32(o.Members))
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Name: s.Job.Namespace + s.Job.Project + "-" + s.ID, Labels: labelsOf(s.Job, s.ID)},
		Spec: batchv1.JobSpec{
			Completions: size, Parallelism: size, CompletionMode: ptr.To(batchv1.IndexedCompletion), BackoffLimit: ptr.To[int32](1000),
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labelsOf(s.Job, s.ID)}, Spec: o.pod(0, 0).Spec},
		},
	}
}
