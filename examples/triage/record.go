package main

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
)

// recordSelector finds the ConfigMaps of a lifecycle.ConfigMapStore. The job's
// own label would miss the names that are too long for one.
const recordSelector = "podsteward.dev/project"

// The Steward's reasons for failing a job whose pods the API server turns down.
const (
	kindCreateRefused             = issues.KindCreateRefused
	kindInvalidPod    issues.Kind = "InvalidPod"
)

var refusalAdvice = map[issues.Kind]string{
	kindCreateRefused: kindCreateRefused.Advice(),
	kindInvalidPod:    "Correct the pod template and submit the job again.",
}

// addRecord takes in a job's status if it says what pods cannot: that creates were
// refused, or why the pods are being deleted. Any other ConfigMap is passed over.
func (inv *inventory) addRecord(cm *corev1.ConfigMap) error {
	g := inv.groupOf(cm)
	var status lifecycle.Status
	isRecord := g.scheme != "" && json.Unmarshal([]byte(cm.Data["status"]), &status) == nil
	if !isRecord || !inv.covers(cm.Namespace) {
		return nil
	}
	g.submission.ID = status.Submission
	decided := status.State != "" && !status.State.Active()
	if decided {
		inv.teardowns[g] = teardownOf(status)
	}
	switch kind := issues.Kind(status.Reason); {
	case status.State.Active() && !status.CreateRefusedSince.IsZero():
		inv.refusals[g] = issues.Issue{Kind: kindCreateRefused, Action: issues.ActionWait, Message: status.Blocked}
	case status.State.Outcome() == lifecycle.Failed && refusalAdvice[kind] != "":
		inv.refusals[g] = issues.Issue{Kind: kind, Action: issues.ActionFail, Message: status.Message}
	case !decided:
		return nil
	}
	return inv.count()
}
