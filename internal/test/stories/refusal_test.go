package stories

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

func TestACreateThatNoOtherPodsEndCanHelpFailsWithinMinutes(t *testing.T) {
	refusal := func(message string) error {
		return apierrors.NewForbidden(corev1.Resource("pods"), "p", errors.New(message))
	}
	for want, errs := range map[lifecycle.State][]error{
		lifecycle.Failed: {
			refusal("exceeded quota: team, requested: limits.memory=64Gi, used: limits.memory=0, limited: limits.memory=16Gi"),
			refusal("exceeded quota: team, requested: cpu=500m,requests.nvidia.com/gpu=2, used: cpu=4,requests.nvidia.com/gpu=1, limited: cpu=4,requests.nvidia.com/gpu=1"),
			refusal("failed quota: team: must specify limits.cpu for: main"),
			refusal("maximum memory usage per Container is 1Gi, but limit is 2Gi"),
			refusal(`violates PodSecurity "restricted:latest": privileged`),
			refusal("no PriorityClass with name urgent was found"),
			refusal(`error looking up service account ns/builder: serviceaccount "builder" not found`),
			apierrors.NewInternalError(errors.New("insufficient quota to match these scopes: [{PriorityClass In [system-node-critical]}]")),
			apierrors.NewBadRequest(`admission webhook "policy.example.com" denied the request: the image is not signed`),
			apierrors.NewNotFound(corev1.Resource("namespaces"), "ns"),
		},
		lifecycle.Pending: {
			refusal("exceeded quota: team, requested: limits.memory=16384Mi, used: limits.memory=1Gi, limited: limits.memory=16Gi"),
			refusal("status unknown for quota: team, resources: pods"),
			refusal(`User "u" cannot create resource "pods"`),
			apierrors.NewBadRequest(`admission webhook "queue.example.com" denied the request: the team's quota is used up`),
		},
	} {
		for _, err := range errs {
			t.Run(err.Error(), func(t *testing.T) {
				inWorld(t, 2, func(t *testing.T, w *world) {
					w.client.Intercept(podtest.Fail("create", "pods", -1, err))
					w.start()
					assert.Equal(t, lifecycle.Pending, w.after(4*time.Minute).State)
					status := w.after(2 * time.Minute)
					assert.Equal(t, want, status.State)
					assert.Contains(t, status.Message+status.Blocked, err.Error())
					assert.False(t, status.Retryable)
				})
			})
		}
	}
}
