package lifecycle

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/apierr"
	"github.com/podsteward/podsteward/internal/nilcheck"
	"github.com/podsteward/podsteward/internal/objectname"
	"github.com/podsteward/podsteward/internal/statusformat"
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
}

// ConfigMapStore keeps each job's Status as JSON under the key "status" of a
// ConfigMap in the job's namespace, and leaves other keys alone. It needs get,
// create and patch on configmaps. Deleting the ConfigMap forgets the job.
type ConfigMapStore struct {
	client typedcorev1.ConfigMapsGetter
	opts   ConfigMapOptions
}

// NewConfigMapStore returns a Store on client, which must not read from a cache.
func NewConfigMapStore(client typedcorev1.ConfigMapsGetter, opts ConfigMapOptions) (*ConfigMapStore, error) {
	if nilcheck.IsNil(client) {
		return nil, fmt.Errorf("%w: the ConfigMap client is nil", ErrInvalid)
	}
	return &ConfigMapStore{client: client, opts: opts}, nil
}

// Blank returns the job's ConfigMap, named and labelled, as it looks with no
// record. Add an owner or keys of your own, and create it.
func (c *ConfigMapStore) Blank(job grouping.Job) (*corev1.ConfigMap, error) {
	cm := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: job.Namespace, Name: objectname.Record(job)},
		Data:       map[string]string{statusKey: noRecord},
	}
	if err := c.opts.Scheme.Stamp(cm, grouping.Submission{Job: job}, ""); err != nil {
		return nil, err
	}
	return cm, nil
}

// Get implements Store.
func (c *ConfigMapStore) Get(ctx context.Context, job grouping.Job) (Record, error) {
	return c.get(ctx, job, func(ctx context.Context, key types.NamespacedName) (*corev1.ConfigMap, error) {
		return c.client.ConfigMaps(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
	})
}

// WithCache returns a store that also reads from the caller's informer, through
// get, which returns a NotFound error for a ConfigMap that the informer lacks.
func (c *ConfigMapStore) WithCache(get func(context.Context, types.NamespacedName) (*corev1.ConfigMap, error)) CachedStore {
	return cachedStore{c, func(ctx context.Context, job grouping.Job) (Record, error) { return c.get(ctx, job, get) }}
}

func (c *ConfigMapStore) get(ctx context.Context, job grouping.Job, get func(context.Context, types.NamespacedName) (*corev1.ConfigMap, error)) (Record, error) {
	if get == nil {
		return Record{}, errNoCache
	}
	if err := c.opts.Scheme.Validate(job); err != nil {
		return Record{}, fmt.Errorf("the job does not fit ConfigMapOptions.Scheme: %w", err)
	}
	name := objectname.Record(job)
	cm, err := get(ctx, types.NamespacedName{Namespace: job.Namespace, Name: name})
	if apierr.IsAbsent(err) && !c.opts.NoCreate {
		return Record{}, nil
	}
	if err != nil {
		return Record{}, fmt.Errorf("get configmap %s: %w", name, err)
	}
	text := cm.Data[statusKey]
	status, err := decode(text)
	if err != nil {
		return Record{}, fmt.Errorf("configmap %s: %w", name, err)
	}
	return Record{Status: status, Token: token(cm.UID, text)}, nil
}

// token includes the UID, since a job's blank record and its successor's read alike.
func token(uid types.UID, text string) string { return string(uid) + " " + text }

// Swap implements Store.
func (c *ConfigMapStore) Swap(ctx context.Context, job grouping.Job, old Record, next Status) (Record, error) {
	text, err := json.Marshal(next)
	if err != nil {
		return Record{}, err
	}
	var cm *corev1.ConfigMap
	if old.Token == "" && !c.opts.NoCreate {
		cm, err = c.create(ctx, job, string(text))
	} else {
		cm, err = c.patch(ctx, job, old.Token, string(text))
	}
	if err != nil {
		return Record{}, err
	}
	return Record{Status: next, Token: token(cm.UID, string(text))}, nil
}

// Delete deletes the job's ConfigMap, so that its name can be used afresh. It
// needs delete on configmaps. No ConfigMap is no error.
func (c *ConfigMapStore) Delete(ctx context.Context, job grouping.Job) error {
	if err := c.opts.Scheme.Validate(job); err != nil {
		return err
	}
	name := objectname.Record(job)
	if err := c.client.ConfigMaps(job.Namespace).Delete(ctx, name, metav1.DeleteOptions{}); err != nil && !apierr.IsAbsent(err) {
		return fmt.Errorf("delete configmap %s: %w", name, err)
	}
	return nil
}

func (c *ConfigMapStore) create(ctx context.Context, job grouping.Job, text string) (*corev1.ConfigMap, error) {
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
func (c *ConfigMapStore) patch(ctx context.Context, job grouping.Job, old, text string) (*corev1.ConfigMap, error) {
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

func decode(text string) (Status, error) {
	if text == noRecord {
		return Status{}, nil
	}
	// A newer format may have changed anything but the version.
	var header struct {
		Version int32 `json:"version"`
	}
	if err := json.Unmarshal([]byte(text), &header); err != nil {
		return Status{}, fmt.Errorf("%w: key %q: %w", ErrDamaged, statusKey, err)
	}
	if header.Version > statusformat.Latest {
		return Status{}, Status{Version: header.Version}.validate()
	}
	var status Status
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&status); err != nil {
		return Status{}, fmt.Errorf("%w: key %q: %w", ErrDamaged, statusKey, err)
	}
	if status == (Status{}) {
		return Status{}, fmt.Errorf("%w: key %q holds no status", ErrDamaged, statusKey)
	}
	return status, status.validate()
}
