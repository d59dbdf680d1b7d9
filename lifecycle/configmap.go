package lifecycle

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/kube/apierr"
	"github.com/podsteward/podsteward/internal/kube/objectname"
	"github.com/podsteward/podsteward/internal/nilcheck"
)

const (
	statusKey = "status"
	// noRecord stands in for the status of a job that has not started, so that
	// an empty or missing value always means damage.
	noRecord = "none"
	// maxPatches is how often a swap is sent while the server calls it invalid.
	maxPatches = 5
)

// ConfigMapOptions configures a ConfigMapStore.
type ConfigMapOptions struct {
	// Scheme labels the ConfigMaps with their job. Give it the Steward's.
	Scheme grouping.Scheme
	// NoCreate leaves it to the caller to create each job's ConfigMap, from
	// Blank. A missing ConfigMap is then a NotFound error and not a new job, so
	// a job that was deleted cannot start again by accident.
	NoCreate bool
	// Controller, if set, is put in the label [grouping.ControllerLabel] of each ConfigMap that is written.
	// One that has another name there is not read, and is ErrInvalid.
	Controller string
}

// ConfigMapStoreOf keeps each job's state as JSON under the key "status" of a
// ConfigMap in the job's namespace, and leaves other keys alone. It needs get,
// create and patch on configmaps. Deleting the ConfigMap forgets the job.
//
// A stored field that S lacks is ErrDamaged, so that an older program never drops it.
type ConfigMapStoreOf[S comparable] struct {
	client typedcorev1.ConfigMapsGetter
	opts   ConfigMapOptions
	codec  codec[S]
}

// NewConfigMapStoreOf returns a store on client, which must not read from a cache.
// It refuses an S with a field that JSON would leave out.
func NewConfigMapStoreOf[S comparable](client typedcorev1.ConfigMapsGetter, opts ConfigMapOptions) (*ConfigMapStoreOf[S], error) {
	if nilcheck.IsNil(client) {
		return nil, fmt.Errorf("%w: the ConfigMap client is nil", ErrInvalid)
	}
	if err := checkStorable(reflect.TypeFor[S]()); err != nil {
		return nil, err
	}
	return &ConfigMapStoreOf[S]{client: client, opts: opts, codec: strictJSON[S]{}}, nil
}

// ConfigMapStore is a [ConfigMapStoreOf] the library's own Status.
type ConfigMapStore struct{ ConfigMapStoreOf[Status] }

// NewConfigMapStore returns a Store on client, which must not read from a cache.
func NewConfigMapStore(client typedcorev1.ConfigMapsGetter, opts ConfigMapOptions) (*ConfigMapStore, error) {
	store, err := NewConfigMapStoreOf[Status](client, opts)
	if err != nil {
		return nil, err
	}
	store.codec = statusJSON{}
	return &ConfigMapStore{*store}, nil
}

// Blank returns the job's ConfigMap, named and labelled, as it looks with no
// record. Add an owner or keys of your own, and create it.
func (c *ConfigMapStoreOf[S]) Blank(job grouping.Job) (*corev1.ConfigMap, error) {
	cm := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: job.Namespace, Name: objectname.Record(job)},
		Data:       map[string]string{statusKey: noRecord},
	}
	if err := c.opts.Scheme.Stamp(cm, grouping.Submission{Job: job}, ""); err != nil {
		return nil, err
	}
	if c.opts.Controller != "" {
		metav1.SetMetaDataLabel(&cm.ObjectMeta, grouping.ControllerLabel, c.opts.Controller)
	}
	return cm, nil
}

// Get implements StoreOf.
func (c *ConfigMapStoreOf[S]) Get(ctx context.Context, job grouping.Job) (RecordOf[S], error) {
	return c.get(ctx, job, func(ctx context.Context, key types.NamespacedName) (*corev1.ConfigMap, error) {
		return c.client.ConfigMaps(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
	})
}

// WithCache returns a store that also reads from the caller's informer, through
// get, which returns a NotFound error for a ConfigMap that the informer lacks.
func (c *ConfigMapStore) WithCache(get func(context.Context, types.NamespacedName) (*corev1.ConfigMap, error)) CachedStore {
	return cachedStore{c, func(ctx context.Context, job grouping.Job) (Record, error) { return c.get(ctx, job, get) }}
}

func (c *ConfigMapStoreOf[S]) get(ctx context.Context, job grouping.Job, get func(context.Context, types.NamespacedName) (*corev1.ConfigMap, error)) (RecordOf[S], error) {
	if get == nil {
		return RecordOf[S]{}, errNoCache
	}
	if err := c.opts.Scheme.Validate(job); err != nil {
		return RecordOf[S]{}, fmt.Errorf("the job does not fit ConfigMapOptions.Scheme: %w", err)
	}
	name := objectname.Record(job)
	cm, err := get(ctx, types.NamespacedName{Namespace: job.Namespace, Name: name})
	if apierr.IsAbsent(err) && !c.opts.NoCreate {
		return RecordOf[S]{}, nil
	}
	if err != nil {
		return RecordOf[S]{}, fmt.Errorf("get configmap %s: %w", name, err)
	}
	if theirs := cm.Labels[grouping.ControllerLabel]; theirs != "" && c.opts.Controller != "" && theirs != c.opts.Controller {
		return RecordOf[S]{}, fmt.Errorf("%w job: its record, configmap %s, is that of the controller %s", ErrInvalid, name, theirs)
	}
	text := cm.Data[statusKey]
	var status S
	if text != noRecord {
		if status, err = c.codec.decode(text); err != nil {
			return RecordOf[S]{}, fmt.Errorf("configmap %s, key %q: %w", name, statusKey, err)
		}
	}
	return RecordOf[S]{Status: status, Token: token(cm.UID, text)}, nil
}

// token includes the UID, since a job's blank record and its successor's read alike.
func token(uid types.UID, text string) string { return string(uid) + " " + text }

// Swap implements StoreOf.
func (c *ConfigMapStoreOf[S]) Swap(ctx context.Context, job grouping.Job, old RecordOf[S], next S) (RecordOf[S], error) {
	text, stored, err := encode(c.codec, next)
	if err != nil {
		return RecordOf[S]{}, err
	}
	var cm *corev1.ConfigMap
	if old.Token == "" && !c.opts.NoCreate {
		cm, err = c.create(ctx, job, text)
	} else {
		cm, err = c.patch(ctx, job, old.Token, text)
	}
	if err != nil {
		return RecordOf[S]{}, err
	}
	return RecordOf[S]{Status: stored, Token: token(cm.UID, text)}, nil
}

// Delete deletes the job's ConfigMap, so that its name can be used afresh. It
// needs delete on configmaps. No ConfigMap is no error.
func (c *ConfigMapStoreOf[S]) Delete(ctx context.Context, job grouping.Job) error {
	if err := c.opts.Scheme.Validate(job); err != nil {
		return err
	}
	name := objectname.Record(job)
	if err := c.client.ConfigMaps(job.Namespace).Delete(ctx, name, metav1.DeleteOptions{}); err != nil && !apierr.IsAbsent(err) {
		return fmt.Errorf("delete configmap %s: %w", name, err)
	}
	return nil
}

func (c *ConfigMapStoreOf[S]) create(ctx context.Context, job grouping.Job, text string) (*corev1.ConfigMap, error) {
	cm, err := c.Blank(job)
	if err != nil {
		return nil, err
	}
	cm.Data[statusKey] = text
	created, err := c.client.ConfigMaps(job.Namespace).Create(ctx, cm, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil, ErrConflict
	}
	if apierr.IsNamespaceClosed(err) {
		return nil, fmt.Errorf("%w: namespace %s does not exist or is being deleted, so trying again will not help: %w", ErrInvalid, job.Namespace, err)
	}
	if err != nil {
		return nil, fmt.Errorf("create configmap %s: %w", cm.Name, err)
	}
	return created, nil
}

// patch swaps by a JSON patch test, which, unlike a resource version, the fake
// clientset honours too, and which others' edits to the ConfigMap do not upset.
func (c *ConfigMapStoreOf[S]) patch(ctx context.Context, job grouping.Job, old, text string) (*corev1.ConfigMap, error) {
	type operation struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value string `json:"value"`
	}
	const path = "/data/" + statusKey
	uid, oldText, _ := strings.Cut(old, " ")
	operations := []operation{{"test", path, oldText}, {"replace", path, text}}
	if uid != "" { // the fake clientset assigns none
		operations = append(operations, operation{"test", "/metadata/uid", uid})
	}
	if c.opts.Controller != "" {
		// A ConfigMap from before the option may lack the label, and if the scheme gave it none, a place for it.
		if blank, err := c.Blank(job); err == nil && len(blank.Labels) > 1 {
			operations = append(operations, operation{"add", "/metadata/labels/" + strings.ReplaceAll(grouping.ControllerLabel, "/", "~1"), c.opts.Controller})
		}
	}
	patch, err := json.Marshal(operations)
	if err != nil {
		return nil, err
	}
	name := objectname.Record(job)
	for try := 1; ; try++ {
		cm, err := c.client.ConfigMaps(job.Namespace).Patch(ctx, name, types.JSONPatchType, patch, metav1.PatchOptions{})
		switch {
		case err == nil:
			return cm, nil
		case apierr.IsAbsent(err), apierr.IsConflict(err), errors.Is(err, jsonpatch.ErrTestFailed):
			return nil, ErrConflict
		case !apierrors.IsInvalid(err) || try == maxPatches:
			return nil, fmt.Errorf("patch configmap %s: %w", name, err)
		}
		// The server words a failed test like any other invalid patch. A record that
		// reads as before may have changed and changed back, so that too is tried again.
		if current, err := c.Get(ctx, job); err != nil {
			return nil, err
		} else if current.Token != old {
			return nil, ErrConflict
		}
	}
}
