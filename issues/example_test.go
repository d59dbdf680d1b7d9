package issues_test

import (
	"fmt"
	"log"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/issues"
)

// The classifier needs nothing but a pod and the time.
func Example() {
	start := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "train-0", CreationTimestamp: metav1.NewTime(start)},
		Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{
			Name:  "main",
			State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull", Message: "manifest unknown"}},
		}}},
	}

	issue := issues.Classify(pod, nil, start)
	fmt.Println(issue.Action, issue.Deadline.Sub(start))

	issue = issues.Classify(pod, nil, issue.Deadline)
	fmt.Println(issue.Action, issue.Kind, issue.Blame)
	fmt.Println(issue.Message)
	// Output:
	// wait 2m0s
	// fail BadImage user
	// pod train-0 cannot pull the image of container main: manifest unknown
}

// An evicted worker takes its peer down with it. The job is not to blame.
func ExampleClassifier_Judge() {
	var classifier issues.Classifier
	verdict := classifier.Judge([]issues.Member{
		{Name: "train-0", Pod: &corev1.Pod{Status: corev1.PodStatus{Phase: corev1.PodFailed}}},
		{Name: "train-1", Pod: &corev1.Pod{Status: corev1.PodStatus{Phase: corev1.PodFailed, Reason: "Evicted"}}},
	}, time.Now())
	fmt.Println(verdict.Issue.Action, verdict.Issue.Blame)
	fmt.Println(verdict.Issue.Message)
	// Output:
	// retry infrastructure
	// pod train-1 was disrupted: Evicted
}

// A Tally is told only of the members that changed.
func ExampleTally() {
	var classifier issues.Classifier
	tally, now := classifier.NewTally(10_000), time.Now()
	evicted := &corev1.Pod{Status: corev1.PodStatus{Phase: corev1.PodFailed, Reason: "Evicted"}}
	tally.Set(7, issues.Member{Name: "train-7", Pod: evicted}, now)

	verdict := tally.Verdict(now)
	fmt.Println(verdict.Cause, verdict.Issue.Action, verdict.Issue.Message)
	// Output: 7 retry pod train-7 was disrupted: Evicted
}

func ExampleReadRules() {
	rules, err := issues.ReadRules(strings.NewReader(`
version: 1
rules:
- {name: try-again, source: exit, exitCodes: [75], action: retry, kind: TemporaryFailure}
`))
	if err != nil {
		log.Fatal(err)
	}
	classifier, err := issues.New(issues.Options{Rules: rules, Grace: issues.Grace{Scheduling: 2 * time.Hour}})
	if err != nil {
		log.Fatal(err)
	}

	pod := &corev1.Pod{Status: corev1.PodStatus{Phase: corev1.PodFailed, ContainerStatuses: []corev1.ContainerStatus{{
		State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 75}},
	}}}}
	issue := classifier.Classify(pod, nil, time.Now())
	fmt.Println(issue.Action, issue.Kind)
	// Output: retry TemporaryFailure
}
