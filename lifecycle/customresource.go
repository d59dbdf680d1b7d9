package lifecycle

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/dynamic"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/kube/apierr"
	"github.com/podsteward/podsteward/internal/nilcheck"
)

const conditionsField = "conditions"

// CustomResourceOptions configures a CustomResourceStore.
type CustomResourceOptions struct {
	// Field is the field of the resource's status that holds the Status. The
	// default is "lifecycle".
	Field string
	// NoConditions leaves status.conditions alone, for a CRD that has none, or
	// whose own are not metav1.Conditions.
	NoConditions bool
	// Update writes the status by update, for a Role that does not allow patch.
	Update bool
}

// CustomResourceStore keeps each job's Status in the status subresource of the
// custom resource that the job stands for. It swaps by resource version, which
// client-go's fake does not check.
//
// Take each job from [grouping.JobOf], whose Project is the resource's UID. If your
// pods' labels have no UID, leave the Project empty: the job is then whichever
// resource has its name, so keep a finalizer on that until the job is finalized.
//
// The resource's status needs these two fields, and may have others:
//
//	Lifecycle  lifecycle.Status   `json:"lifecycle,omitempty,omitzero"`
//	Conditions []metav1.Condition `json:"conditions,omitempty"`
//
// Each write also sets the conditions of [Status.SetConditions], with the
// revision as their observedGeneration. If the revision is the resource's
// generation, kubectl wait never takes an earlier spec's outcome for the latest's.
//
// A resource that is gone, or replaced by another of its name, is a NotFound
// error. The store needs get on the resource and patch on its status, or with Update, update.
type CustomResourceStore struct {
	client dynamic.NamespaceableResourceInterface
	kind   schema.GroupResource
	field  string
	// mirror is a pointer, which keeps the store comparable.
	mirror               *func(grouping.Job, Status) map[string]any
	noConditions, update bool
}

// NewCustomResourceStore returns a Store on the namespaced resource gvr.
func NewCustomResourceStore(client dynamic.Interface, gvr schema.GroupVersionResource, opts CustomResourceOptions) (*CustomResourceStore, error) {
	switch {
	case nilcheck.IsNil(client):
		return nil, fmt.Errorf("%w: the dynamic client is nil", ErrInvalid)
	case gvr.Version == "" || gvr.Resource == "":
		return nil, fmt.Errorf("%w: %q lacks a version or a resource", ErrInvalid, gvr)
	case opts.Field == conditionsField:
		return nil, fmt.Errorf("%w: field %q is taken by the conditions", ErrInvalid, opts.Field)
	}
	return &CustomResourceStore{
		client: client.Resource(gvr), kind: gvr.GroupResource(), field: cmp.Or(opts.Field, "lifecycle"), noConditions: opts.NoConditions, update: opts.Update,
	}, nil
}

// WithMirror returns a store whose every write also sets the fields of the
// resource's status that mirror returns, so that the CRD's older fields never
// disagree with the Status. Values are written as JSON; nil removes a field.
func (c *CustomResourceStore) WithMirror(mirror func(grouping.Job, Status) map[string]any) *CustomResourceStore {
	mirrored := *c
	if mirrored.mirror = nil; mirror != nil {
		mirrored.mirror = &mirror
	}
	return &mirrored
}

// WithCache returns a store that also reads from the caller's informer, through
// get. The object may be unstructured, or of a type that has the whole status.
func (c *CustomResourceStore) WithCache(get func(context.Context, types.NamespacedName) (runtime.Object, error)) CachedStore {
	return cachedStore{c, func(ctx context.Context, job grouping.Job) (Record, error) {
		if get == nil {
			return Record{}, errNoCache
		}
		obj, err := get(ctx, types.NamespacedName{Namespace: job.Namespace, Name: job.Name})
		if err != nil {
			return Record{}, err
		}
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
		if err != nil {
			return Record{}, err
		}
		if _, hasKind := fields["kind"]; c.update && !hasKind {
			return Record{}, fmt.Errorf("%w: with Update, the cache's objects need their kind", ErrInvalid)
		}
		return c.recordOf(job, &unstructured.Unstructured{Object: fields})
	}}
}

// snapshot is a Record's Token: what a swap needs of the resource, so that it
// costs no read.
type snapshot struct {
	APIVersion, Kind, ResourceVersion string
	Status                            map[string]json.RawMessage
}

// Get implements Store.
func (c *CustomResourceStore) Get(ctx context.Context, job grouping.Job) (Record, error) {
	obj, err := c.client.Namespace(job.Namespace).Get(ctx, job.Name, metav1.GetOptions{})
	if err != nil {
		return Record{}, fmt.Errorf("get %s %s: %w", c.kind, job.Name, err)
	}
	return c.recordOf(job, obj)
}

func (c *CustomResourceStore) recordOf(job grouping.Job, obj *unstructured.Unstructured) (Record, error) {
	if job.Project != "" && job.Project != string(obj.GetUID()) {
		return Record{}, fmt.Errorf("%w with UID %q, which is the job's Project: the one of that name has UID %q",
			apierrors.NewNotFound(c.kind, job.Name), job.Project, obj.GetUID())
	}
	record, err := c.read(obj)
	if err != nil {
		return Record{}, fmt.Errorf("status.%s of %s %s: %w", c.field, c.kind, job.Name, err)
	}
	record.IsNew = job.Project != "" && obj.Object["status"] == nil
	return record, nil
}

// Swap implements Store.
func (c *CustomResourceStore) Swap(ctx context.Context, job grouping.Job, old Record, next Status) (Record, error) {
	var seen snapshot
	if json.Unmarshal([]byte(old.Token), &seen) != nil {
		return Record{}, ErrConflict // not a record of this store, so not the current one
	}
	if _, _, err := encode(statusJSON{}, next); err != nil {
		return Record{}, err
	}
	status, err := c.statusWith(job, seen, next)
	if err != nil {
		return Record{}, fmt.Errorf("status of %s %s: %w", c.kind, job.Name, err)
	}
	obj, err := c.write(ctx, job, seen, status)
	switch {
	case apierr.IsConflict(err):
		return Record{}, ErrConflict
	case apierr.IsAbsent(err):
		return Record{}, c.explainNotFound(ctx, job)
	case err != nil:
		return Record{}, fmt.Errorf("write the status of %s %s: %w", c.kind, job.Name, shorten(err))
	}
	record, err := c.read(obj)
	if err != nil || !equality.Semantic.DeepEqual(record.Status, next) {
		return Record{}, fmt.Errorf("%w: the server did not store status.%s of %s %s as it was sent; check the CRD's schema, its defaults and any webhooks",
			ErrDamaged, c.field, c.kind, job.Name)
	}
	return record, nil
}

// write replaces the whole status, so that cleared fields go. The server takes the resource version as a precondition, and
// a successor never has the same. Without Strict, it would drop the fields that an outdated CRD lacks, and store the rest.
func (c *CustomResourceStore) write(ctx context.Context, job grouping.Job, seen snapshot, status json.RawMessage) (*unstructured.Unstructured, error) {
	client := c.client.Namespace(job.Namespace)
	if c.update { // of a subresource, which takes nothing else from the object
		var fields map[string]any
		if err := utiljson.Unmarshal(status, &fields); err != nil {
			return nil, err
		}
		return client.UpdateStatus(ctx, &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": seen.APIVersion, "kind": seen.Kind, "status": fields,
			"metadata": map[string]any{"namespace": job.Namespace, "name": job.Name, "resourceVersion": seen.ResourceVersion},
		}}, metav1.UpdateOptions{FieldValidation: metav1.FieldValidationStrict})
	}
	patch, err := json.Marshal([]map[string]any{
		{"op": "add", "path": "/metadata/resourceVersion", "value": seen.ResourceVersion},
		{"op": "add", "path": "/status", "value": status},
	})
	if err != nil {
		return nil, err
	}
	return client.Patch(ctx, job.Name, types.JSONPatchType, patch, metav1.PatchOptions{FieldValidation: metav1.FieldValidationStrict}, "status")
}

// statusWith returns the resource's whole status, with next in it.
func (c *CustomResourceStore) statusWith(job grouping.Job, seen snapshot, next Status) (json.RawMessage, error) {
	status := map[string]any{}
	for field, value := range seen.Status {
		status[field] = value
	}
	if c.mirror != nil {
		maps.Copy(status, (*c.mirror)(job, next))
		maps.DeleteFunc(status, func(_ string, value any) bool { return value == nil })
	}
	if !c.noConditions {
		var conditions []metav1.Condition
		if text, ok := seen.Status[conditionsField]; ok {
			if err := json.Unmarshal(text, &conditions); err != nil {
				return nil, fmt.Errorf("%w: %s: %w", ErrDamaged, conditionsField, err)
			}
		}
		next.SetConditions(&conditions, next.Revision)
		status[conditionsField] = conditions
	}
	status[c.field] = next
	return json.Marshal(status)
}

// explainNotFound tells a deleted resource from a missing subresource, which the
// server words alike.
func (c *CustomResourceStore) explainNotFound(ctx context.Context, job grouping.Job) error {
	switch _, err := c.Get(ctx, job); {
	case apierr.IsAbsent(err):
		return ErrConflict
	case err != nil:
		return err
	}
	return fmt.Errorf("the CRD %s has no status subresource", c.kind)
}

func (c *CustomResourceStore) read(obj *unstructured.Unstructured) (Record, error) {
	seen := snapshot{APIVersion: obj.GetAPIVersion(), Kind: obj.GetKind(), ResourceVersion: obj.GetResourceVersion()}
	text, err := json.Marshal(obj.Object["status"])
	if err == nil {
		err = json.Unmarshal(text, &seen.Status)
	}
	if err != nil {
		return Record{}, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	var status Status
	// A typed client may write the zero Status as an empty object.
	if text := string(seen.Status[c.field]); text != "" && text != "{}" && text != "null" {
		if status, err = (statusJSON{}).decode(text); err != nil {
			return Record{}, err
		}
	}
	token, err := json.Marshal(seen)
	return Record{Status: status, Token: string(token)}, err
}

// shorten drops the copy of the whole resource, pod template and all, that the
// server puts in front of a strict decoding error.
func shorten(err error) error {
	const marker = "strict decoding error: "
	if at := strings.LastIndex(err.Error(), marker); at >= 0 && (apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)) { // of a patch, and of an update
		return fmt.Errorf("the CRD's schema is incomplete; generate and apply it again: %s", err.Error()[at+len(marker):])
	}
	return err
}
