package grouping_test

import (
	"encoding/json"
	"math/rand/v2"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/podsteward/podsteward/grouping"
)

type namedObject struct{ metav1.ObjectMeta }

func TestSnapshotHasOneJSONFormWhateverTheOrderOfArrival(t *testing.T) {
	in := func(namespace, project, job string) grouping.Submission {
		return grouping.Submission{Job: grouping.Job{Namespace: namespace, Project: project, Name: job}}
	}
	objects := []*namedObject{
		stamp(t, &namedObject{}, "a", second),
		stamp(t, &namedObject{}, "b", first),
		stamp(t, &namedObject{}, "c", first),
		stamp(t, &namedObject{}, "d", in("ns", "vision", "eval")),
		stamp(t, &namedObject{}, "e", in("ns", "audio", "train")),
		stamp(t, &namedObject{}, "f", in("other", "audio", "train")),
		{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "g"}},
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range 10 {
		index := grouping.NewIndex[*namedObject]()
		for _, i := range random.Perm(len(objects)) {
			index.Set(objects[i])
		}
		tree := index.Snapshot()
		index.Delete(objects[1])

		data, err := json.Marshal(tree)
		require.NoError(t, err)
		names := regexp.MustCompile(`{"kind":"namedObject","namespace":"\w+","name":("\w")(,"labels":{[^}]*})?}`).ReplaceAllString(string(data), "$1")
		assert.JSONEq(t, `{"projects": [
			{"namespace": "ns", "name": "audio", "jobs": [
				{"namespace": "ns", "project": "audio", "name": "train", "submissions": [{"id": "", "objects": ["e"]}]}]},
			{"namespace": "ns", "name": "vision", "jobs": [
				{"namespace": "ns", "project": "vision", "name": "eval", "submissions": [{"id": "", "objects": ["d"]}]},
				{"namespace": "ns", "project": "vision", "name": "train", "submissions": [
					{"id": "s1", "objects": ["b", "c"]}, {"id": "s2", "objects": ["a"]}]}]},
			{"namespace": "other", "name": "audio", "jobs": [
				{"namespace": "other", "project": "audio", "name": "train", "submissions": [{"id": "", "objects": ["f"]}]}]}
		], "unkeyed": ["g"]}`, names)
	}
}

func TestAnEmptyTreeHasEmptyLists(t *testing.T) {
	data, err := json.Marshal(grouping.NewIndex[*namedObject]().Snapshot())
	require.NoError(t, err)
	assert.JSONEq(t, `{"projects": [], "unkeyed": []}`, string(data))
}

func TestATreesJSONNamesEachObjectAndHoldsNothingOfIt(t *testing.T) {
	const password = "hunter2"
	for want, obj := range map[string]metav1.Object{
		`"kind":"Secret"`:                    &corev1.Secret{StringData: map[string]string{"password": password}},
		`"kind":"Pod".*"phase":"Running"`:    &corev1.Pod{Spec: corev1.PodSpec{Hostname: password}, Status: corev1.PodStatus{Phase: corev1.PodRunning, Message: password}},
		`"kind":"Service"`:                   &corev1.Service{},
		`"kind":"Ray".*"phase":"Scaling up"`: &unstructured.Unstructured{Object: map[string]any{"kind": "Ray", "spec": password, "status": map[string]any{"phase": "Scaling up"}}},
	} {
		obj.SetName("db")
		obj.SetUID("1")
		obj.SetAnnotations(map[string]string{"kubectl.kubernetes.io/last-applied-configuration": password})
		index := grouping.NewIndex[metav1.Object]()
		index.Set(obj)
		unkeyed := index.Snapshot()
		index.Delete(obj)
		index.Set(stamp(t, obj, "db", first))
		tree := index.Snapshot()
		for _, part := range []any{unkeyed, tree, &tree, tree.Projects[0], tree.Projects[0].Jobs[0].Submissions} {
			data, err := json.Marshal(part)
			require.NoError(t, err)
			assert.Regexp(t, want, string(data))
			assert.Contains(t, string(data), `"name":"db","uid":"1","labels":{`)
			assert.NotContains(t, string(data), password)
		}
	}
}
