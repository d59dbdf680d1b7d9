package controller

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
)

// records is the default store: a ConfigMap for each job, read through an informer on those that have the controller's label.
type records struct {
	*lifecycle.ConfigMapStore
	mu    sync.Mutex
	shown map[types.NamespacedName]*corev1.ConfigMap
	// ofJobs has the jobs of those, and each that was synced: its record may have yet to show, or to get the label.
	ofJobs sets.Set[grouping.Job]
}

func newRecords(s scope) (*records, error) {
	store, err := lifecycle.NewConfigMapStore(s.client.CoreV1(), lifecycle.ConfigMapOptions{Scheme: s.scheme, Controller: s.name})
	return &records{ConfigMapStore: store, shown: map[types.NamespacedName]*corev1.ConfigMap{}, ofJobs: sets.New[grouping.Job]()}, err
}

// watch also finds the jobs that were deleted while no controller ran.
func (r *records) watch(ctx context.Context, s scope, changed func(grouping.Job)) error {
	source := listWatch(s.client.CoreV1().ConfigMaps(s.namespace), labels.Set{grouping.ControllerLabel: s.name}.String())
	return follow(ctx, runInformer(ctx, source, s.client, nil), func(cm *corev1.ConfigMap, exists bool) {
		keys, keyed := s.scheme.Read(cm)
		if !keyed || cm.Labels[grouping.ControllerLabel] != s.name { // a fake's watch ignores the selector
			return
		}
		r.mu.Lock()
		if key := (types.NamespacedName{Namespace: cm.Namespace, Name: cm.Name}); exists {
			r.shown[key] = cm
			r.ofJobs.Insert(keys.Job)
		} else {
			delete(r.shown, key)
			r.ofJobs.Delete(keys.Job)
		}
		r.mu.Unlock()
		changed(keys.Job)
	})
}

func (r *records) claim(job grouping.Job) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ofJobs.Insert(job)
}

func (r *records) forget(job grouping.Job) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ofJobs.Delete(job)
}

func (r *records) has(job grouping.Job) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.ofJobs.Has(job)
}

// GetCached implements lifecycle.CachedStore.
func (r *records) GetCached(ctx context.Context, job grouping.Job) (lifecycle.Record, error) {
	return r.WithCache(func(_ context.Context, key types.NamespacedName) (*corev1.ConfigMap, error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		if cm := r.shown[key]; cm != nil {
			return cm, nil
		}
		return nil, apierrors.NewNotFound(corev1.Resource("configmaps"), key.Name)
	}).GetCached(ctx, job)
}
