package main

import (
	"cmp"
	"context"
	"errors"
	"log"
	"maps"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/controller"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
)

var (
	applications = schema.GroupVersionResource{Group: "sparkoperator.k8s.io", Version: "v1beta2", Resource: "sparkapplications"}
	scheme       = must(grouping.Preset("spark"))
)

// run serves a namespace until ctx ends, and then waits for the submits that are under way.
func run(ctx context.Context, client kubernetes.Interface, dyn dynamic.Interface, namespace string, submit submitFunc) error {
	var c *controller.Controller[*application]
	source := controller.Resources(dyn, applications, controller.ResourceOptions[*application]{
		Status: lifecycle.CustomResourceOptions{NoConditions: true, Update: true}, Finalizer: "example.podsteward.dev/teardown", Mirror: (*application).mirror,
	})
	c = must(controller.New("sparksubmit", client, source, func(_ context.Context, a *application) (podsteward.Spec, error) { return a.spec(submit), nil },
		controller.Options[*application]{
			Namespace: namespace, // A driver's log stays as long as its application.
			Steward:   podsteward.Options{Scheme: scheme, Retention: podsteward.Forever, Hooks: podsteward.Hooks{Transition: logTransition}},
			After: func(ctx context.Context, a *application, result podsteward.Result, err error) error {
				job, spec, status := grouping.Job{Namespace: a.Namespace, Name: a.Name}, a.spec(submit), result.Status
				switch {
				case errors.Is(err, podsteward.ErrNothingToAdopt): // Its driver has gone, and the result with it.
					spec.Adopt.State = lifecycle.Failed
					_, err = c.Steward.Sync(ctx, job, spec)
				case errors.Is(err, podsteward.ErrPodsExist) && a.Status.ApplicationState.State != "":
					// It waits for a retry or a rerun, so the pods are those of a run that is over. The next step starts another.
					spec.Adopt = &podsteward.Adoption{SubmissionID: cmp.Or(a.Status.SubmissionID, "earlier"), State: lifecycle.Failed}
					spec.Revision, spec.RestartKey = spec.Revision-1, "earlier"
					_, err = c.Steward.Sync(ctx, job, spec)
				case err != nil:
				case status.State == lifecycle.Succeeded && a.Spec.RestartPolicy.Type == "Always" && !a.Spec.Suspend:
					_, err = c.Steward.Resubmit(ctx, job, status.CurrentRun(), "The restart policy is Always.")
				default:
					err = showExecutors(ctx, dyn, a, c.Steward.Pods(grouping.Submission{Job: job, ID: status.Submission}, spec))
				}
				return err
			},
		}))
	return c.Run(ctx)
}

func showExecutors(ctx context.Context, dyn dynamic.Interface, a *application, pods []podsteward.PodInfo) error {
	executors, apps := map[string]string{}, dyn.Resource(applications).Namespace(a.Namespace)
	for _, p := range pods {
		if p.Member < 0 {
			executors[p.Pod.Name] = strings.Replace(strings.ToUpper(string(p.Pod.Status.Phase)), "SUCCEEDED", "COMPLETED", 1)
		}
	}
	if maps.Equal(executors, a.Status.ExecutorState) {
		return nil
	}
	obj, err := apps.Get(ctx, a.Name, metav1.GetOptions{})
	if err == nil && obj.GetUID() == a.UID && unstructured.SetNestedStringMap(obj.Object, executors, "status", "executorState") == nil {
		_, err = apps.UpdateStatus(ctx, obj, metav1.UpdateOptions{})
	}
	return err
}

func logTransition(_ context.Context, job grouping.Job, _, to lifecycle.Status) {
	log.Println(job.Name, showAs[to.State], "attempt", to.Attempt, to.Message)
}
