package simulation

import (
	"context"
	"encoding/json"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	coreinformers "k8s.io/client-go/informers/core/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

// newStore returns the process's store, and starts its informer if it has one.
func (p *process) newStore() (lifecycle.Store, error) {
	if p.Store == rowStore {
		return anchoringStore{rows{p}}, nil
	}
	if p.Store == customStore {
		store, err := lifecycle.NewCustomResourceStore(p.client.Dynamic(), runs, lifecycle.CustomResourceOptions{})
		return anchoringStore{inRuns{store}}, err
	}
	store, err := lifecycle.NewConfigMapStore(p.client.CoreV1(), lifecycle.ConfigMapOptions{NoCreate: p.OwnedRecords})
	if err != nil || p.Store != cachedStore {
		return anchoringStore{store}, err
	}

	client := p.cluster.NewClient(p.name) // so that it lags apart from the pod informer
	client.SetLag(p.RecordLag[p.replica])
	informer := coreinformers.NewFilteredConfigMapInformer(client, metav1.NamespaceAll, 0, nil, func(opts *metav1.ListOptions) {
		opts.TimeoutSeconds = nil
	})
	changed := func(obj any) {
		if cm, ok := obj.(*corev1.ConfigMap); ok && isRecord(cm.Name) {
			p.enqueue(jobOf(cm))
		}
	}
	_, err = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: changed, UpdateFunc: func(_, obj any) { changed(obj) }, DeleteFunc: changed})
	p.actors.Go(func() { informer.RunWithContext(p.alive) })
	lister := corelisters.NewConfigMapLister(informer.GetIndexer())
	return anchoringCachedStore{anchoringStore{store}, store.WithCache(func(_ context.Context, key types.NamespacedName) (*corev1.ConfigMap, error) {
		return lister.ConfigMaps(key.Namespace).Get(key.Name)
	})}, err
}

// anchoringStore tells when a call has been handed a record; see beginStep.
type anchoringStore struct{ lifecycle.Store }

func (a anchoringStore) Get(ctx context.Context, job grouping.Job) (lifecycle.Record, error) {
	record, err := a.Store.Get(ctx, job)
	if from, ok := ctx.Value(originKey{}).(origin); ok && record.Status.State != "" && !isPlaceholder(record.Status) {
		from.anchor()
	}
	return record, err
}

type anchoringCachedStore struct {
	anchoringStore
	cached lifecycle.CachedStore
}

func (a anchoringCachedStore) GetCached(ctx context.Context, job grouping.Job) (lifecycle.Record, error) {
	return a.cached.GetCached(ctx, job)
}

var runs = schema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: "runs"}

// inRuns keeps each job's status in a custom resource, whose name has the project.
type inRuns struct{ lifecycle.Store }

func runFor(job grouping.Job) grouping.Job {
	return grouping.Job{Namespace: job.Namespace, Name: job.Project + "-" + job.Name}
}

func (s inRuns) Get(ctx context.Context, job grouping.Job) (lifecycle.Record, error) {
	return s.Store.Get(ctx, runFor(job))
}

func (s inRuns) Swap(ctx context.Context, job grouping.Job, old lifecycle.Record, next lifecycle.Status) (lifecycle.Record, error) {
	return s.Store.Swap(ctx, runFor(job), old, next)
}

// statusIn reads a record's object without the library.
func statusIn(obj metav1.Object) (status lifecycle.Status, err error) {
	if run, ok := obj.(*unstructured.Unstructured); ok {
		fields, _, _ := unstructured.NestedMap(run.Object, "status", "lifecycle")
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &status)
		return status, err
	}
	err = json.Unmarshal([]byte(obj.(*corev1.ConfigMap).Data["status"]), &status)
	return status, err
}

// rows is a store on UPDATE … WHERE version = ?, reached over the same network as
// the API server. Versions come from one sequence, so none is used twice.
type rows struct{ *process }

func (r rows) Get(ctx context.Context, job grouping.Job) (record lifecycle.Record, err error) {
	err = r.transmit(ctx, podtest.Request{Verb: "get", Resource: "rows"}, func() error {
		record = read(r.world, func() lifecycle.Record { return r.table[job] })
		return nil
	})
	if err != nil {
		return lifecycle.Record{}, err
	}
	return record, nil
}

func (r rows) Swap(ctx context.Context, job grouping.Job, old lifecycle.Record, next lifecycle.Status) (lifecycle.Record, error) {
	var stored lifecycle.Record
	err := r.transmit(ctx, podtest.Request{Verb: "update", Resource: "rows"}, func() error {
		r.mu.Lock()
		defer r.mu.Unlock()
		switch current, exists := r.table[job]; {
		case current.Token != old.Token:
			return lifecycle.ErrConflict
		case !exists && r.OwnedRecords:
			return apierrors.NewNotFound(schema.GroupResource{Resource: "rows"}, job.String())
		}
		stored = r.writeRowLocked(job, next)
		r.observeStatus(statusChanged{job: job, by: r.serving, status: next})
		return nil
	})
	if err != nil {
		return lifecycle.Record{}, err
	}
	return stored, nil
}

func (w *world) writeRowLocked(job grouping.Job, status lifecycle.Status) lifecycle.Record {
	w.rowVersion++
	w.table[job] = lifecycle.Record{Status: status, Token: strconv.Itoa(w.rowVersion)}
	return w.table[job]
}

// createRecord and deleteRecord are the user's, under OwnedRecords.
func (w *world) createRecord(job grouping.Job) error {
	if w.Store == rowStore {
		w.locked(func() { w.writeRowLocked(job, lifecycle.Status{}) })
		return nil
	}
	if w.Store == customStore {
		run := &unstructured.Unstructured{}
		run.SetGroupVersionKind(runs.GroupVersion().WithKind("Run"))
		run.SetName(runFor(job).Name)
		run.SetLabels(labelsOf(job, ""))
		_, err := w.cluster.Dynamic().Resource(runs).Namespace(job.Namespace).Create(w.ctx, run, metav1.CreateOptions{})
		return err
	}
	blank, err := w.records.Blank(job)
	if err == nil {
		_, err = w.cluster.CoreV1().ConfigMaps(job.Namespace).Create(w.ctx, blank, metav1.CreateOptions{})
	}
	return err
}

func (w *world) deleteRecord(job grouping.Job) error {
	if w.Store == customStore {
		err := w.cluster.Dynamic().Resource(runs).Namespace(job.Namespace).Delete(w.ctx, runFor(job).Name, metav1.DeleteOptions{})
		if apierrors.IsNotFound(err) {
			return nil
		}
		return err
	}
	if w.Store != rowStore {
		return w.records.Delete(w.ctx, job)
	}
	w.locked(func() {
		delete(w.table, job)
		w.observeStatus(statusChanged{job: job, removed: true})
	})
	return nil
}
