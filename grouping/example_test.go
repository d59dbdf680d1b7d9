package grouping_test

import (
	"fmt"
	"log"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/grouping"
)

// An index finds what an earlier submission left behind. In a controller, pass
// it to an informer's AddEventHandler in place of calling Set.
func Example() {
	var scheme grouping.Scheme
	index := grouping.NewIndex[*corev1.Pod](scheme)
	job := grouping.Job{Namespace: "ml", Project: "vision", Name: "train"}

	for _, id := range []string{"k2x9", "f7qd"} {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "train-" + id}}
		if err := scheme.Stamp(pod, grouping.Submission{Job: job, ID: id}, "0"); err != nil {
			log.Fatal(err)
		}
		index.Set(pod)
	}

	for _, pod := range index.OtherSubmissions(grouping.Submission{Job: job, ID: "f7qd"}) {
		fmt.Println("left over:", pod.Name)
	}
	// Output: left over: train-k2x9
}

func ExampleNewScheme() {
	scheme, err := grouping.NewScheme(grouping.Layout{
		Project:    []grouping.Source{grouping.Label("example.com/team")},
		Job:        []grouping.Source{grouping.Label("example.com/run")},
		Submission: []grouping.Source{grouping.Annotation("example.com/attempt")},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(scheme.JobSelector(grouping.Job{Namespace: "ml", Project: "vision", Name: "train"}))
	// Output: example.com/run=train,example.com/team=vision <nil>
}

func ExampleDetect() {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "ml", Labels: map[string]string{
		"jobset.sigs.k8s.io/jobset-name":        "train",
		"jobset.sigs.k8s.io/replicatedjob-name": "workers",
		"jobset.sigs.k8s.io/job-index":          "3",
		"batch.kubernetes.io/job-name":          "train-workers-3",
	}}}
	if scheme, ok := grouping.Detect(pod); ok {
		sub, _ := scheme.Read(pod)
		fmt.Println(scheme.Name(), sub.Job.Name, scheme.Member(pod))
	}
	// Output: jobset train workers/3
}
