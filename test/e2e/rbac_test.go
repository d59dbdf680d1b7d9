package e2e_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/test/internal/process"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

func documentedRights(t *testing.T) []rbacv1.PolicyRule { return rightsIn(t, "role.yaml") }

// rightsIn returns one of jobrunner's Roles as one rule for each verb and resource.
func rightsIn(t *testing.T, file string) (rights []rbacv1.PolicyRule) {
	role := readYAML[rbacv1.Role](t, filepath.Join(process.Checkout(), "examples", "jobrunner", file))
	require.Equal(t, "Role", role.Kind)
	for _, rule := range role.Rules {
		for _, resource := range rule.Resources {
			for _, verb := range rule.Verbs {
				rights = append(rights, rbacv1.PolicyRule{APIGroups: rule.APIGroups, Resources: []string{resource}, Verbs: []string{verb}})
			}
		}
	}
	require.NotEmpty(t, rights)
	return rights
}

func TestTheDocumentedRoleIsEnough(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.user = s.cluster.User(t, s.namespace, documentedRights(t)...)
	s.play(realcluster.Behavior{Exit: s.exitFromAttempt(3)})

	r := s.submit("2")
	s.preempt(s.waitForPods(2, running)[0])
	s.waitForState(lifecycle.Running, 2)
	s.jobrunner("-abort").exits(exitAborted)
	r.exits(exitAborted)
	s.jobrunner("-resubmit").exits(exitSucceeded)

	for _, request := range s.requests("", "") {
		assert.NotEqual(t, http.StatusForbidden, request.Code, "%+v", request)
	}
}

// It follows that the Role grants nothing which jobrunner does not use.
func TestAMissingRightIsNamedByVerbAndResource(t *testing.T) {
	t.Parallel()
	rights := documentedRights(t)
	for i, right := range rights {
		verb, resource := right.Verbs[0], right.Resources[0]
		t.Run(verb+" "+resource, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			s.user = s.cluster.User(t, s.namespace, slices.Delete(slices.Clone(rights), i, i+1)...)
			s.play(realcluster.Behavior{Exit: func(pod *corev1.Pod) (int32, bool) {
				return 1, s.history.attemptOf(pod) == 1 || s.history.attemptOf(pod) == 2
			}})
			complaint := fmt.Sprintf("cannot %s resource %q", verb, resource)

			// A failure, a resubmit that changes the stored job, and a pod that vanishes unseen
			// need every right between them.
			if s.submit("1").everSays(complaint) || s.jobrunner("-resubmit", "-retries", "1").everSays(complaint) {
				return
			}
			r := s.jobrunner("-resubmit")
			s.waitForState(lifecycle.Running, 3)
			r.Kill()
			require.NoError(t, s.cluster.Kubelet().FinishDeletion(t.Context(), s.pods()[0]))
			s.jobrunner().says(complaint)
		})
	}
}
