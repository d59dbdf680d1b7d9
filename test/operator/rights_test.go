package operator_test

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/podsteward/podsteward/test/internal/realcluster"
)

// readFirst decodes the first document of a shipped manifest.
func readFirst[T any](t *testing.T, path string) *T {
	file, err := os.Open(config(path))
	require.NoError(t, err)
	defer func() { _ = file.Close() }()
	obj := new(T)
	require.NoError(t, yaml.NewYAMLToJSONDecoder(file).Decode(obj))
	return obj
}

// shippedWithout returns the operator's cluster-wide rules less one right.
func shippedWithout(t *testing.T, verb, resource string) (rules []rbacv1.PolicyRule) {
	for _, rule := range readFirst[rbacv1.ClusterRole](t, "rbac/role.yaml").Rules {
		if slices.Contains(rule.Resources, resource) {
			rule.Verbs = slices.DeleteFunc(rule.Verbs, func(v string) bool { return v == verb })
		}
		if len(rule.Verbs) > 0 {
			rules = append(rules, rule)
		}
	}
	return rules
}

func TestMissingRightIsNamed(t *testing.T) {
	install(t)
	for _, right := range []struct {
		verb, resource string
		inStatus       bool
	}{
		{"create", "pods", true}, {"delete", "pods", false},
		{"get", "services", true}, {"create", "services", true}, {"list", "services", true}, {"delete", "services", true},
		{"get", "gangjobs", false}, {"patch", "gangjobs", false}, {"patch", "gangjobs/status", false},
	} {
		t.Run(right.verb+" "+right.resource, func(t *testing.T) {
			access := realcluster.Shared().User(t, "", shippedWithout(t, right.verb, right.resource)...)
			operator := startOperator(t, access, "-leader-elect=false")
			s := newSession(t)
			s.apply("job", "quick", 1)
			denial := fmt.Sprintf(`cannot %s resource \\?"%s\\?"`, right.verb, right.resource)
			require.EventuallyWithT(t, func(c *assert.CollectT) { assert.Regexp(c, denial, operator.Stderr()) }, patience, tick)
			if right.inStatus {
				s.eventually(denial, "get", "gangjobs", "-o", "wide")
			}
			assert.NotEqual(t, "Succeeded", s.status("state"))
			if !right.inStatus {
				assert.NotZero(t, operator.Wait(t, patience), "it is named at the start")
			}
		})
	}
}

func TestMissingRightIsNamedBeforeAnyPodExists(t *testing.T) {
	install(t)
	for _, right := range []struct{ verb, resource, denial string }{
		{"patch", "pods", `cannot patch resource "pods"`},
		{"update", "gangjobs/finalizers", `finalizers`},
	} {
		t.Run(right.verb+" "+right.resource, func(t *testing.T) {
			startOperator(t, realcluster.Shared().User(t, "", shippedWithout(t, right.verb, right.resource)...), "-leader-elect=false")
			s := newSession(t)
			s.applyText(manifestWith("job", "quick", 1, `"trackPods": true`))
			s.eventually(right.denial, "get", "gangjob/job", "-o", "jsonpath={.status.lifecycle.blocked}")
			assert.Empty(t, s.pods())
		})
	}
}
