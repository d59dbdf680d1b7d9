package execute

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/kube/apierr"
	"github.com/podsteward/podsteward/internal/kube/podstate"
)

const (
	// patchCheckPod need not exist: the authorizer answers before the server looks for it.
	patchCheckPod = "podsteward-patch-check"
	// patchCheckLasts is how long a passed check stands for a namespace, of up to maxPatchChecks.
	patchCheckLasts = time.Minute
	maxPatchChecks  = 1024
)

// podPatch is a strategic merge patch. It names the UID, so that it cannot land on a later pod
// of the name, and adds or removes one entry of a list, so that other parties' stay.
type podPatch struct {
	Metadata struct {
		UID              types.UID               `json:"uid,omitempty"`
		RemoveFinalizers []string                `json:"$deleteFromPrimitiveList/finalizers,omitempty"`
		Annotations      map[string]string       `json:"annotations,omitempty"`
		OwnerReferences  []metav1.OwnerReference `json:"ownerReferences,omitempty"`
	} `json:"metadata"`
	Spec struct {
		SchedulingGates       []map[string]string `json:"schedulingGates,omitempty"`
		ActiveDeadlineSeconds int64               `json:"activeDeadlineSeconds,omitempty"`
	} `json:"spec,omitzero"`
}

// shows reports whether the pod has the annotations and owners that the patch adds.
func (p podPatch) shows(pod *corev1.Pod) bool {
	for key, value := range p.Metadata.Annotations {
		if pod.Annotations[key] != value {
			return false
		}
	}
	return !slices.ContainsFunc(p.Metadata.OwnerReferences, func(added metav1.OwnerReference) bool {
		return !slices.ContainsFunc(pod.OwnerReferences, func(ref metav1.OwnerReference) bool { return ref.UID == added.UID })
	})
}

// patch returns the patched pod, or nil if it is gone.
func (s *step) patch(ctx context.Context, pod *corev1.Pod, what string, patch podPatch) (*corev1.Pod, error) {
	patch.Metadata.UID = pod.UID
	body, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	patched, err := s.pods.Pods(pod.Namespace).Patch(ctx, pod.Name, types.StrategicMergePatchType, body, metav1.PatchOptions{})
	switch {
	case apierr.IsGone(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("patch pod %s to %s: %w", pod.Name, what, err)
	}
	return patched, nil
}

func (s *step) liftGates(ctx context.Context, rows []*members.Row) {
	if len(rows) == 0 {
		return
	}
	var patch podPatch
	patch.Metadata.Annotations = map[string]string{podstate.GateLiftedAnnotation: s.clock.Now().UTC().Format(time.RFC3339)}
	patch.Spec.SchedulingGates = []map[string]string{{"name": podstate.Gate, "$patch": "delete"}}
	patched := make([]*corev1.Pod, len(rows))
	_ = s.forEachRow(ctx, rows, members.Lifting, func(ctx context.Context, i int) (err error) {
		if patched[i], err = s.patch(ctx, rows[i].Pod, "lift its gate", patch); patched[i] != nil && podstate.HasGate(patched[i]) {
			return errors.New("pod " + rows[i].Name + " still has the start gate after it was lifted; check the admission webhooks")
		}
		return err
	}, func(i int) { s.state.table.Patched(rows[i], patched[i], false) })
}

// checkPatchPermission finds a missing permission to patch pods before a finalizer or gate of ours holds any.
func (s *step) checkPatchPermission(ctx context.Context) bool {
	//safeguard:always check of the right to patch
	if !s.input.Spec.TrackPods && !s.input.Spec.GatedStart {
		return true
	}
	if _, ok := s.mayPatch.Get(s.job.Namespace); ok {
		return true
	}
	dryRun := metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}}
	_, err := s.pods.Pods(s.job.Namespace).Patch(ctx, patchCheckPod, types.StrategicMergePatchType, []byte("{}"), dryRun)
	switch kind := apierr.Of(err); {
	case kind == apierr.None, kind == apierr.Absent:
		s.mayPatch.Add(s.job.Namespace, true, patchCheckLasts)
		return true
	case kind.IsTransient():
		s.fail(members.Creating, fmt.Errorf("check permission to patch pods: %w", err), false)
	default:
		s.refuse("", fmt.Errorf("tracking and a gated start need permission to patch pods: %w", err), false)
	}
	return false
}
