package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"github.com/podsteward/podsteward/deletion"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podcache"
)

type runner struct {
	client  kubernetes.Interface
	builds  *lifecycle.GuardOf[build]
	pods    *podcache.Cache
	deleter *deletion.Deleter
	index   *grouping.Index[metav1.Object]
}

func newRunner(client kubernetes.Interface) *runner {
	r := &runner{client: client, index: grouping.NewIndex[metav1.Object](scheme)}
	store := must(lifecycle.NewConfigMapStoreOf[build](client.CoreV1(), lifecycle.ConfigMapOptions{Scheme: scheme}))
	r.builds = must(lifecycle.NewGuardOf(store, func(from, to build) error { return phases.Check(from.Position, to.Position) }))
	r.pods = must(podcache.New(client.CoreV1(), podcache.Options{Scheme: scheme}))
	r.deleter = must(deletion.New(client.CoreV1(), deletion.Options{Marker: r.pods}))
	return r
}

// watch fills the cache and the index. Its resync has a waiting build's events read again.
func (r *runner) watch(ctx context.Context, namespace string, changed func(grouping.Job)) {
	factory := informers.NewSharedInformerFactoryWithOptions(r.client, time.Minute, informers.WithNamespace(namespace),
		informers.WithTweakListOptions(func(opts *metav1.ListOptions) { opts.LabelSelector = "ci.example.com/build" }))
	core, synced := factory.Core().V1(), []cache.InformerSynced{r.pods.HasSynced}
	for _, informer := range []cache.SharedIndexInformer{core.Pods().Informer(), core.Services().Informer(), core.Secrets().Informer(), core.ConfigMaps().Informer()} {
		synced = append(synced, must(informer.AddEventHandler(r.index)).HasSynced)
	}
	r.index.Subscribe(changed)
	r.pods.Subscribe(changed)
	check(r.pods.Attach(core.Pods().Informer()))
	factory.Start(ctx.Done())
	cache.WaitForCacheSync(ctx.Done(), synced...)
}

func (r *runner) serve(ctx context.Context, namespace string) error {
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[grouping.Job](50*time.Millisecond, 30*time.Second))
	context.AfterFunc(ctx, queue.ShutDown)
	r.watch(ctx, namespace, queue.Add)
	for range 4 {
		go func() {
			for job, stop := queue.Get(); !stop; job, stop = queue.Get() {
				if after, err := r.reconcile(ctx, job); err != nil {
					log.Printf("%q: %q", job, err)
					queue.AddRateLimited(job)
				} else if queue.Forget(job); after > 0 {
					queue.AddAfter(job, after)
				}
				queue.Done(job)
			}
		}()
	}
	return r.pods.Run(ctx)
}

func (r *runner) reconcile(ctx context.Context, job grouping.Job) (after time.Duration, err error) {
	b, err := r.builds.Get(ctx, job)
	if err != nil {
		return 0, err
	}
	read, left := b, deletion.Result{}
	leftover := func(obj metav1.Object) bool { _, record := obj.(*corev1.ConfigMap); return !record && !b.keeps(obj) }
	if b.Phase == queued || b.Phase == canceling || slices.ContainsFunc(r.index.Job(job), leftover) {
		left, err = r.deleter.Step(ctx, deletion.Job(job, func(ctx context.Context) (func(metav1.Object) bool, error) {
			latest, err := r.builds.Get(ctx, job)
			return latest.keeps, err
		}).WithResources(deletion.Typed(r.client.CoreV1().Services), deletion.Typed(r.client.CoreV1().Secrets)))
	}
	switch sub := (grouping.Submission{Job: job, ID: b.ID}); {
	case b.Phase == running && err == nil:
		after, err = r.judge(ctx, sub, &b)
	case b.Phase != queued && b.Phase != canceling:
	case !left.Done():
		b.Message = left.String()
	case b.Phase == canceling:
		b.Phase, b.Message = canceled, ""
	default:
		if err = r.start(ctx, sub, b); err == nil {
			b.Phase, b.Message = running, ""
		} else if b.Message = err.Error(); apierrors.IsInvalid(err) {
			b.Phase = failed
		}
	}
	if b != read { // the guard refuses this if the build has been canceled or retried meanwhile
		_, refused := r.builds.Update(ctx, job, func(stored *build) error { *stored = b; return nil })
		err = cmp.Or(err, refused)
	}
	return cmp.Or(left.RequeueAfter, after), err
}

func (r *runner) start(ctx context.Context, sub grouping.Submission, b build) error {
	core, meta := r.client.CoreV1(), metav1.ObjectMeta{Name: "build-" + b.ID}
	if err := scheme.Stamp(&meta, sub, ""); err != nil {
		return err
	}
	secret := &corev1.Secret{ObjectMeta: meta, StringData: map[string]string{"TOKEN": rand.Text()}}
	if _, err := core.Secrets(meta.Namespace).Create(ctx, secret, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	service := &corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone, Selector: meta.Labels}}
	if _, err := core.Services(meta.Namespace).Create(ctx, service, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	var pods []*corev1.Pod
	for i, name := range b.podNames() {
		meta.Name = name
		pods = append(pods, &corev1.Pod{ObjectMeta: meta, Spec: corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{
			Name: "shard", Image: b.Image, Env: []corev1.EnvVar{{Name: "SHARD", Value: fmt.Sprint(i)}},
			EnvFrom: []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: secret.Name}}}},
		}}}})
	}
	_, err := r.pods.Create(ctx, pods)
	return err
}

func (r *runner) judge(ctx context.Context, sub grouping.Submission, b *build) (after time.Duration, err error) {
	shards, err := r.pods.Members(ctx, sub, b.podNames()...)
	for i := range shards {
		shards[i].Independent, shards[i].Finished = true, b.Passed&(1<<i) != 0
	}
	if err = cmp.Or(err, issues.AddEvents(ctx, r.client.CoreV1(), shards, time.Now())); err != nil {
		return 0, err
	}
	verdict := new(issues.Classifier).Judge(shards, time.Now())
	for _, i := range verdict.Finished {
		b.Passed |= 1 << i
	}
	if b.Message = verdict.Issue.Message; verdict.Succeeded {
		b.Phase = passed
	} else if verdict.Issue.Action == issues.ActionFail || verdict.Issue.Action == issues.ActionRetry {
		b.Phase = failed
	}
	return max(time.Until(verdict.Issue.Deadline), 0), nil
}
