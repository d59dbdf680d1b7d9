package grouping_test

import (
	"encoding/json"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/podsteward/podsteward/grouping"
)

// A namedObject keeps the expected JSON short.
type namedObject struct{ metav1.ObjectMeta }

func (o *namedObject) MarshalJSON() ([]byte, error) { return json.Marshal(o.Name) }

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
		assert.JSONEq(t, `{"projects": [
			{"namespace": "ns", "name": "audio", "jobs": [
				{"namespace": "ns", "project": "audio", "name": "train", "submissions": [{"id": "", "objects": ["e"]}]}]},
			{"namespace": "ns", "name": "vision", "jobs": [
				{"namespace": "ns", "project": "vision", "name": "eval", "submissions": [{"id": "", "objects": ["d"]}]},
				{"namespace": "ns", "project": "vision", "name": "train", "submissions": [
					{"id": "s1", "objects": ["b", "c"]}, {"id": "s2", "objects": ["a"]}]}]},
			{"namespace": "other", "name": "audio", "jobs": [
				{"namespace": "other", "project": "audio", "name": "train", "submissions": [{"id": "", "objects": ["f"]}]}]}
		], "unkeyed": ["g"]}`, string(data))
	}
}

func TestAnEmptyTreeHasEmptyLists(t *testing.T) {
	data, err := json.Marshal(grouping.NewIndex[*namedObject]().Snapshot())
	require.NoError(t, err)
	assert.JSONEq(t, `{"projects": [], "unkeyed": []}`, string(data))
}

func TestATreeOfCustomResourcesSurvivesJSON(t *testing.T) {
	index := grouping.NewIndex[*unstructured.Unstructured]()
	index.Set(stamp(t, &unstructured.Unstructured{Object: map[string]any{"apiVersion": "ray.io/v1", "kind": "RayCluster"}}, "a", first))
	data, err := json.Marshal(index.Snapshot())
	require.NoError(t, err)

	var tree grouping.Tree[*unstructured.Unstructured]
	require.NoError(t, json.Unmarshal(data, &tree))
	assert.Equal(t, index.Snapshot(), tree)
	assert.Equal(t, train, tree.Projects[0].Jobs[0].Job)
}
