package main

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
)

// application is the part of a SparkApplication that this program reads.
type application struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Image, MainClass, MainApplicationFile string
		Arguments                             []string
		SparkConf                             map[string]string
		RestartPolicy                         struct {
			Type                                         string
			OnSubmissionFailureRetries, OnFailureRetries int32
		}
	}
	Status struct {
		SubmissionID     string
		ApplicationState struct{ State string }
		TerminationTime  metav1.Time
		DriverInfo       struct{ PodName string }
		ExecutorState    map[string]string
	}
}

// adoptAs has the Spark operator's states in which there is something to take over.
var adoptAs = map[string]lifecycle.State{
	"SUBMITTED": lifecycle.Pending, "RUNNING": lifecycle.Running, "UNKNOWN": lifecycle.Running, "SUCCEEDING": lifecycle.Running,
	"FAILING": lifecycle.Running, "COMPLETED": lifecycle.Succeeded, "FAILED": lifecycle.Failed,
}

var showAs = map[lifecycle.State]string{
	lifecycle.Pending: "SUBMITTED", lifecycle.Running: "RUNNING", lifecycle.Restarting: "PENDING_RERUN", lifecycle.Succeeding: "SUCCEEDING",
	lifecycle.Succeeded: "COMPLETED", lifecycle.Failing: "FAILING", lifecycle.Failed: "FAILED", lifecycle.Aborting: "FAILING", lifecycle.Aborted: "FAILED",
}

func (a *application) spec(submit submitFunc) podsteward.Spec {
	spec := podsteward.Spec{
		Launch:  func(ctx context.Context, s grouping.Submission) error { return submit(ctx, a, s) },
		Members: 1, MemberOf: func(pod *corev1.Pod) (int, bool) { return 0, scheme.Member(pod) == "driver" },
		Revision: a.Generation, Rerun: true, MaxRetries: &lifecycle.Retries{},
		LaunchTimeout: 3 * time.Minute,
		Retention:     10 * 365 * 24 * time.Hour, // The driver's logs stay as long as the application.
	}
	if policy := a.Spec.RestartPolicy; policy.Type == "OnFailure" || policy.Type == "Always" {
		spec.MaxRetries = &lifecycle.Retries{Infrastructure: policy.OnSubmissionFailureRetries, User: policy.OnFailureRetries}
	}
	if state, ok := adoptAs[a.Status.ApplicationState.State]; ok {
		spec.Adopt = &podsteward.Adoption{SubmissionID: a.Status.SubmissionID, State: state, Since: a.Status.TerminationTime.Time}
	}
	return spec
}

// mirror returns the status fields that the Spark operator's users read.
func (a *application) mirror(_ grouping.Job, s lifecycle.Status) map[string]any {
	state := map[string]string{"state": showAs[s.State], "errorMessage": cmp.Or(s.Blocked, s.Message)}
	fields := map[string]any{"applicationState": state, "submissionID": s.Submission, "submissionAttempts": s.Attempt, "terminationTime": nil}
	if s.State.Terminal() && s.Revision < a.Generation && a.DeletionTimestamp == nil {
		state["state"] = showAs[lifecycle.Restarting]
	} else if s.State.Terminal() {
		fields["terminationTime"] = s.Since
	}
	if a.Status.DriverInfo.PodName == "" {
		fields["driverInfo"] = map[string]string{"podName": a.Name + "-driver"}
	}
	return fields
}

type submitFunc func(context.Context, *application, grouping.Submission) error

func sparkSubmit(program, kubeconfig, server string) submitFunc {
	return func(ctx context.Context, a *application, s grouping.Submission) error {
		if file := a.Spec.MainApplicationFile; file == "" || strings.HasPrefix(file, "-") {
			return fmt.Errorf("%w: spec.mainApplicationFile %q is not a file", podsteward.ErrInvalid, file)
		}
		args := []string{"--master", "k8s://" + server, "--deploy-mode", "cluster", "--name", a.Name, "--class", a.Spec.MainClass}
		conf := func(key, value string) { args = append(args, "--conf", key+"="+value) } // The last of a key wins.
		conf("spark.kubernetes.container.image", a.Spec.Image)
		for key, value := range a.Spec.SparkConf {
			conf(key, value)
		}
		conf("spark.kubernetes.namespace", a.Namespace)
		conf("spark.kubernetes.driver.pod.name", cmp.Or(a.Status.DriverInfo.PodName, a.Name+"-driver"))
		conf("spark.kubernetes.submission.waitAppCompletion", "false")
		for key, value := range map[string]string{"app-name": a.Name, "submission-id": s.ID, "launched-by-spark-operator": "true"} {
			conf("spark.kubernetes.driver.label.sparkoperator.k8s.io/"+key, value)
			conf("spark.kubernetes.executor.label.sparkoperator.k8s.io/"+key, value)
		}
		cmd := exec.CommandContext(ctx, program, append(append(args, a.Spec.MainApplicationFile), a.Spec.Arguments...)...)
		cmd.Env, cmd.WaitDelay = append(cmd.Environ(), "KUBECONFIG="+kubeconfig), time.Second
		if output, err := cmd.CombinedOutput(); err != nil { // A stack trace starts with its cause.
			return fmt.Errorf("spark-submit: %w: %s", err, output[max(0, strings.Index(string(output), "Exception in thread")):])
		}
		return nil
	}
}
