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
	"github.com/podsteward/podsteward/lifecycle/jobstatus"
)

// application is the part of a SparkApplication that this program reads.
type application struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Image, MainClass, MainApplicationFile string
		Arguments                             []string
		Deps                                  struct{ PyFiles []string }
		SparkConf                             map[string]string
		Suspend                               bool
		RestartPolicy                         struct {
			Type                                                     string
			OnSubmissionFailureRetries, OnFailureRetries             int32
			OnSubmissionFailureRetryInterval, OnFailureRetryInterval int32
		}
	}
	Status struct {
		SubmissionID                          string
		SubmissionAttempts, ExecutionAttempts int32
		ApplicationState                      struct{ State string }
		TerminationTime                       metav1.Time
		DriverInfo                            struct{ PodName string }
		ExecutorState                         map[string]string
	}
}

// adoptAs has the Spark operator's states in which there is something to take over.
var adoptAs = map[string]lifecycle.State{
	"SUBMITTED": lifecycle.Pending, "RUNNING": lifecycle.Running, "UNKNOWN": lifecycle.Running, "SUCCEEDING": lifecycle.Running,
	"FAILING": lifecycle.Running, "COMPLETED": lifecycle.Succeeded, "FAILED": lifecycle.Failed, "SUSPENDED": lifecycle.Suspended,
}

var showAs = map[lifecycle.State]string{
	lifecycle.Pending: "SUBMITTED", lifecycle.Running: "RUNNING", lifecycle.Restarting: "PENDING_RERUN", lifecycle.Succeeding: "SUCCEEDING",
	lifecycle.Succeeded: "COMPLETED", lifecycle.Failing: "FAILING", lifecycle.Failed: "FAILED", lifecycle.Aborting: "FAILING", lifecycle.Aborted: "FAILED",
	lifecycle.Suspended: "SUSPENDED",
}

func (a *application) spec(submit submitFunc) podsteward.Spec {
	spec := podsteward.Spec{
		Launch:  func(ctx context.Context, s grouping.Submission) error { return submit(ctx, a, s) },
		Members: 1, MemberOf: func(pod *corev1.Pod) (int, bool) { return 0, scheme.Member(pod) == "driver" },
		Containers: func(podsteward.Member) []string { return []string{"spark-kubernetes-driver"} },
		Revision:   a.Generation, Rerun: true, Suspend: a.Spec.Suspend, Retry: a.retry, LaunchTimeout: 3 * time.Minute,
		// Only an edit of what is submitted runs the application again.
		RestartKey: fmt.Sprintf("%q", []any{a.Spec.Image, a.Spec.MainClass, a.Spec.MainApplicationFile, a.Spec.Arguments, a.Spec.Deps, a.Spec.SparkConf}),
	}
	if state, ok := adoptAs[a.Status.ApplicationState.State]; ok {
		spent := lifecycle.Retries{User: max(a.Status.ExecutionAttempts-1, 0), Infrastructure: max(a.Status.SubmissionAttempts-max(a.Status.ExecutionAttempts, 1), 0)}
		spec.Adopt = &podsteward.Adoption{SubmissionID: a.Status.SubmissionID, State: state, Since: a.Status.TerminationTime.Time, Spent: spent}
	}
	return spec
}

// retry has the operator's two budgets, each with a linear backoff. Failed runs are counted as the user's, and failed submits as the infrastructure's.
func (a *application) retry(f podsteward.Fault) podsteward.Retry {
	policy := a.Spec.RestartPolicy
	charge, spent, budget, interval := lifecycle.Retries{User: 1}, f.Spent.User, policy.OnFailureRetries, policy.OnFailureRetryInterval
	if f.Issue.Kind == jobstatus.ReasonLaunchFailed || f.Issue.Kind == jobstatus.ReasonLaunchTimedOut {
		charge, spent, budget, interval = lifecycle.Retries{Infrastructure: 1}, f.Spent.Infrastructure, policy.OnSubmissionFailureRetries, policy.OnSubmissionFailureRetryInterval
	}
	again := policy.Type == "Always" || policy.Type == "OnFailure" && spent < budget
	return podsteward.Retry{Again: again, Charge: charge, After: time.Duration(cmp.Or(interval, 5)) * time.Duration(spent+1) * time.Second}
}

// mirror returns the status fields that the Spark operator's users read.
func (a *application) mirror(s lifecycle.Status) map[string]any {
	state := map[string]string{"state": showAs[s.State], "errorMessage": cmp.Or(s.Blocked, s.Message)}
	fields := map[string]any{
		"applicationState": state, "submissionID": s.Submission, "terminationTime": nil,
		"submissionAttempts": 1 + s.Retries.User + s.Retries.Infrastructure, "executionAttempts": 1 + s.Retries.User,
	}
	switch {
	case s.IsPlaceholder(): // a state would be taken for the Spark operator's, and adopted
		state["state"] = ""
	case s.State == lifecycle.Restarting && s.Reason == jobstatus.ReasonSuspended:
		state["state"] = "SUSPENDING"
	case s.State.Terminal():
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
		args := []string{"--master", "k8s://" + server, "--deploy-mode", "cluster", "--name", a.Name}
		for option, value := range map[string]string{"--class": a.Spec.MainClass, "--py-files": strings.Join(a.Spec.Deps.PyFiles, ",")} {
			if value != "" {
				args = append(args, option, value)
			}
		}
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
