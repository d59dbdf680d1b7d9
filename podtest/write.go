package podtest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

var metadataPath = field.NewPath("metadata")

// write is what every kind of write has in common.
type write struct {
	client, namespace, subresource string
	dryRun                         bool
}

// stamp cuts a time to whole seconds, as the wire format does.
func stamp(t time.Time) metav1.Time { return metav1.NewTime(t.Truncate(time.Second)) }

// receive returns a copy of sent in the request's namespace, with only what the
// wire would keep: no empty maps or slices, no TypeMeta, times in whole seconds.
func (t *table[T]) receive(w write, sent T) (T, error) {
	obj := t.kind.empty()
	if namespace := sent.GetNamespace(); namespace != "" && namespace != w.namespace {
		return obj, apierrors.NewBadRequest("the namespace of the provided object does not match the namespace sent on the request")
	}
	if err := t.kind.transmit(sent, obj); err != nil {
		return obj, apierrors.NewBadRequest(err.Error())
	}
	obj.SetNamespace(w.namespace)
	return obj, nil
}

func viaProtobuf[T interface {
	Marshal() ([]byte, error)
	Unmarshal([]byte) error
}](sent, received T) error {
	data, err := sent.Marshal()
	if err != nil {
		return err
	}
	return received.Unmarshal(data)
}

// receiveAdmitted is receive, followed by the webhook. On a create, old is nil.
func (t *table[T]) receiveAdmitted(w write, sent, old T) (T, error) {
	obj, err := t.receive(w, sent)
	if err != nil || t.webhook == nil || w.subresource != "" {
		return obj, err
	}
	if err := t.webhook(obj, old); err != nil {
		return obj, err
	}
	return t.receive(w, obj)
}

func (t *table[T]) create(w write, sent T) (T, error) {
	var none T
	obj, err := t.receiveAdmitted(w, sent, none)
	if err != nil {
		return none, err
	}
	t.cluster.serial++
	serial := t.cluster.serial
	if prefix := obj.GetGenerateName(); obj.GetName() == "" && prefix != "" {
		obj.SetName(fmt.Sprintf("%.58s%05x", prefix, serial%(1<<20)))
	}
	obj.SetUID(types.UID(fmt.Sprintf("00000000-0000-4000-8000-%012x", serial)))
	obj.SetCreationTimestamp(stamp(time.Now()))
	obj.SetDeletionTimestamp(nil)
	obj.SetDeletionGracePeriodSeconds(nil)

	errs := apivalidation.ValidateObjectMetaAccessor(obj, true, apivalidation.NameIsDNSSubdomain, metadataPath)
	errs = append(errs, t.validateFinalizerDomains(obj)...)
	if errs = append(errs, t.kind.prepare(obj, none, "")...); len(errs) > 0 {
		return none, t.kind.invalid(obj.GetName(), errs)
	}
	// As on a real server, a full quota hides a taken name.
	if t.admit != nil {
		if err := t.admit(obj); err != nil {
			return none, err
		}
	}
	if obj.GetResourceVersion() != "" {
		return none, apierrors.NewInternalError(errors.New("resourceVersion should not be set on objects to be created"))
	}
	if holder, taken := t.lookup(w.namespace, obj.GetName()); taken {
		err := apierrors.NewAlreadyExists(t.kind.groupResource(), obj.GetName())
		if holder.GetDeletionTimestamp() != nil {
			err.ErrStatus.Message = "object is being deleted: " + err.ErrStatus.Message
		}
		return none, err
	}
	if !w.dryRun {
		t.commit(w.client, none, obj)
	}
	return obj, nil
}

// update stores obj in place of the object with its name.
func (t *table[T]) update(w write, obj T) (T, error) {
	var none T
	old, err := t.get(w.namespace, obj.GetName())
	if err != nil {
		return none, err
	}
	if uid := obj.GetUID(); uid != "" {
		if err := t.check(old, &metav1.Preconditions{UID: &uid}); err != nil {
			return none, err
		}
	}
	return t.replace(w, old, obj)
}

func (t *table[T]) patch(w write, name string, patchType types.PatchType, patch []byte) (T, error) {
	var none T
	old, err := t.get(w.namespace, name)
	if err != nil {
		return none, err
	}
	doc, err := json.Marshal(old)
	if err != nil {
		return none, apierrors.NewInternalError(err)
	}
	obj := t.kind.empty()
	if doc, err = t.applyPatch(doc, patchType, patch); err != nil {
		return none, err
	}
	if err := utiljson.Unmarshal(doc, obj); err != nil {
		return none, t.kind.invalid(name, field.ErrorList{field.Invalid(field.NewPath("patch"), field.OmitValueType{}, err.Error())})
	}
	if obj.GetName() != name {
		return none, apierrors.NewBadRequest(fmt.Sprintf("the name of the object (%s) does not match the name on the URL (%s)", obj.GetName(), name))
	}
	return t.replace(w, old, obj)
}

func (t *table[T]) applyPatch(doc []byte, patchType types.PatchType, patch []byte) (patched []byte, err error) {
	switch patchType {
	case types.JSONPatchType:
		var operations jsonpatch.Patch
		if operations, err = jsonpatch.DecodePatch(patch); err != nil {
			break
		}
		if patched, err = operations.Apply(doc); err != nil {
			// The server does not say whether a test failed or a path was wrong.
			return nil, apierrors.NewGenericServerResponse(http.StatusUnprocessableEntity, "", schema.GroupResource{}, "", "", 0, false)
		}
	case types.MergePatchType:
		patched, err = jsonpatch.MergePatch(doc, patch)
	case types.StrategicMergePatchType:
		if t.kind.custom {
			return nil, apierrors.NewGenericServerResponse(http.StatusUnsupportedMediaType, "patch", t.groupResource(), "", "", 0, false)
		}
		patched, err = strategicpatch.StrategicMergePatch(doc, patch, t.kind.empty())
	default:
		return nil, unsupported(fmt.Sprintf("patch type %q", patchType))
	}
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	return patched, nil
}

// replace is the second half of an update or a patch.
func (t *table[T]) replace(w write, old, sent T) (T, error) {
	var none T
	obj, err := t.receiveAdmitted(w, sent, old)
	if err != nil {
		return none, err
	}
	if version := obj.GetResourceVersion(); version != "" && version != old.GetResourceVersion() {
		return none, apierrors.NewConflict(t.kind.groupResource(), old.GetName(),
			errors.New("the object has been modified; please apply your changes to the latest version and try again"))
	}
	keepSystemFields(obj, old)
	errs := t.kind.prepare(obj, old, w.subresource)
	errs = append(errs, apivalidation.ValidateObjectMetaAccessorUpdate(obj, old, metadataPath)...)
	errs = append(errs, apivalidation.ValidateFinalizers(obj.GetFinalizers(), metadataPath.Child("finalizers"))...)
	errs = append(errs, t.validateFinalizerDomains(obj)...)
	switch {
	case len(errs) > 0:
		return none, t.kind.invalid(obj.GetName(), errs)
	case !w.dryRun:
		t.commitUpdate(w.client, old, obj)
	}
	return obj, nil
}

// validateFinalizerDomains is a rule of the core API that custom resources lack.
func (t *table[T]) validateFinalizerDomains(obj T) (errs field.ErrorList) {
	if t.kind.group != corev1.GroupName {
		return nil
	}
	standard := []string{string(corev1.FinalizerKubernetes), metav1.FinalizerOrphanDependents, metav1.FinalizerDeleteDependents}
	for i, name := range obj.GetFinalizers() {
		if !strings.Contains(name, "/") && !slices.Contains(standard, name) {
			errs = append(errs, field.Invalid(metadataPath.Child("finalizers").Index(i), name, `needs a domain, as in "example.com/name"`))
		}
	}
	return errs
}

func keepSystemFields(obj, old metav1.Object) {
	obj.SetResourceVersion(old.GetResourceVersion())
	obj.SetGeneration(old.GetGeneration())
	obj.SetCreationTimestamp(old.GetCreationTimestamp())
	if obj.GetUID() == "" {
		obj.SetUID(old.GetUID())
	}
	if old.GetDeletionTimestamp() != nil {
		obj.SetDeletionTimestamp(old.GetDeletionTimestamp())
	}
	if obj.GetDeletionGracePeriodSeconds() == nil {
		obj.SetDeletionGracePeriodSeconds(old.GetDeletionGracePeriodSeconds())
	}
}

// unsupported refuses what a real server would do and this package cannot.
func unsupported(what string) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status:  metav1.StatusFailure,
		Code:    http.StatusMethodNotAllowed,
		Reason:  metav1.StatusReasonMethodNotAllowed,
		Message: "podtest does not model " + what,
	}}
}
