package controller

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
)

// Jobs returns n jobs, named prefix-0 and up.
func Jobs(namespace, prefix string, n int) []grouping.Job {
	jobs := make([]grouping.Job, n)
	for i := range jobs {
		jobs[i] = grouping.Job{Namespace: namespace, Project: "test", Name: fmt.Sprint(prefix, "-", i)}
	}
	return jobs
}

// SpecOf returns the spec of a job whose members all run pod.
func SpecOf(members int, pod *corev1.Pod) podsteward.Spec {
	return podsteward.Spec{Members: members, Pod: func(context.Context, podsteward.Member) (*corev1.Pod, error) { return pod, nil }}
}

// SmallPod returns a pod of one container and nothing else.
func SmallPod() *corev1.Pod {
	return &corev1.Pod{Spec: corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "main", Image: "worker"}}}}
}
