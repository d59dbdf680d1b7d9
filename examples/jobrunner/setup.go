package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/controller"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
)

const (
	// startTimeout is how long a server that does not answer is waited for.
	startTimeout = 20 * time.Second
	// logTimeout is short because a dead node never sends its logs.
	logTimeout = 2 * time.Second
)

// newRunner builds the controller, and finds or defines the job.
func newRunner(ctx context.Context, client kubernetes.Interface, opts options, out *printer) (*runner, error) {
	store, err := lifecycle.NewConfigMapStore(client.CoreV1(), lifecycle.ConfigMapOptions{NoCreate: true})
	if err != nil {
		return nil, err
	}
	r := &runner{client: client, out: out, job: opts.job}
	if r.spec, err = specOf(opts, out); err != nil {
		return nil, err
	}
	if r.pods, err = newInformer(client, client.CoreV1().Pods(opts.job.Namespace), opts.job); err != nil {
		return nil, err
	}
	hooks := podsteward.Hooks{Events: fetchEvents(client, out), Evidence: saveEvidence(client, opts, out), Transition: out.transition}
	r.controller, err = controller.New("jobrunner", client, controller.Source[*corev1.ConfigMap]{Get: r.get, Watch: r.watch}, r.specOf,
		controller.Options[*corev1.ConfigMap]{
			Steward:   podsteward.Options{ForceAfter: opts.forceAfter, Hooks: hooks},
			Namespace: opts.job.Namespace, Workers: 1, Store: store, Pods: r.pods, After: r.after,
			NoTracking: true, // no one would release the pods after SIGTERM
		})
	if err != nil {
		return nil, err
	}

	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	owner, err := store.Blank(opts.job)
	if err != nil {
		return nil, err
	}
	if owner, err = define(ctx, client.CoreV1(), owner, opts); err != nil {
		return nil, err
	}
	// A damaged record stops the run here, before anything is changed.
	status, err := r.controller.Steward.Status(ctx, opts.job)
	if err != nil {
		return nil, err
	}
	if err := checkMode(status, opts); err != nil {
		return nil, err
	}
	if owner, err = redefine(ctx, client.CoreV1().ConfigMaps(opts.job.Namespace), owner, opts, out); err != nil {
		return nil, err
	}
	if opts.template.Spec.RestartPolicy == corev1.RestartPolicyAlways {
		out.note("The template has restartPolicy Always, so its pods will never finish.")
	}

	r.current = status.CurrentRun()
	r.owner.Store(owner)
	r.abort.Store(opts.abort)
	r.resubmit.Store(opts.resubmit)
	return r, nil
}

// specOf returns the part of the spec that is given at each start.
func specOf(opts options, out *printer) (spec podsteward.Spec, err error) {
	spec = podsteward.Spec{TrackPods: opts.track, GatedStart: opts.gate, LaunchTimeout: opts.launchTimeout}
	if opts.replace {
		spec.OnIssue = func(_ podsteward.Member, issue issues.Issue) (response podsteward.Response) {
			if replaceable(issue) {
				response = podsteward.ReplacePod
			}
			return response
		}
	}
	if opts.adopt != "" {
		spec.Adopt = &podsteward.Adoption{SubmissionID: opts.adopt}
	}
	if opts.launch != "" {
		spec.Launch, err = launcher(opts, out)
	}
	return spec, err
}

// replaceable reports whether an issue would otherwise cost one of -retries.
func replaceable(issue issues.Issue) bool {
	return issue.Action == issues.ActionRetry && issue.Blame != issues.BlameUser
}

// checkMode keeps a forgotten or stray -launch from running something else as the job's next attempt.
func checkMode(status lifecycle.Status, opts options) error {
	launched := status.PodOrigin != ""
	switch {
	case status.State == "", launched == (opts.launch != ""), opts.abort, status.State.Terminal() && !opts.resubmit:
		return nil
	case launched && (!opts.resubmit || !opts.given["f"]):
		return fmt.Errorf("job %s was started with -launch; give it again, or -resubmit with -f", opts.job)
	case !opts.resubmit:
		return fmt.Errorf("job %s was started without -launch; leave it out, or add -resubmit", opts.job)
	}
	return nil
}

func fetchEvents(client kubernetes.Interface, out *printer) func(context.Context, *corev1.Pod) ([]corev1.Event, error) {
	fetch, check := podsteward.FetchEvents(client.CoreV1()), optionalRight("events", out)
	return func(ctx context.Context, pod *corev1.Pod) ([]corev1.Event, error) {
		events, err := fetch(ctx, pod)
		check(err)
		return events, err
	}
}

// optionalRight returns a function that prints the first 403 it is given. The
// job does without the extra, so nothing else would say why it is missing.
func optionalRight(extra string, out *printer) func(error) {
	var once sync.Once
	return func(err error) {
		if apierrors.IsForbidden(err) {
			once.Do(func() { out.note("  Going on without %s: %v", extra, err) })
		}
	}
}

// saveEvidence returns a hook that writes one file for each pod.
func saveEvidence(client kubernetes.Interface, opts options, out *printer) func(context.Context, podsteward.Incident) error {
	check := optionalRight("logs", out)
	return func(ctx context.Context, incident podsteward.Incident) error {
		evidence := incident.Evidence()
		ctx, cancel := context.WithTimeout(ctx, logTimeout)
		defer cancel()
		check(evidence.AddLogs(ctx, client.CoreV1())) // the evidence is of use without them

		text, err := json.MarshalIndent(evidence, "", "  ")
		if err != nil {
			return err
		}
		if err := os.MkdirAll(opts.evidence, 0o700); err != nil {
			return err
		}
		path := filepath.Join(opts.evidence, url.PathEscape(fmt.Sprintf("%s-%s.json", evidence.Name, evidence.UID)))
		if err := os.WriteFile(path, append(text, '\n'), 0o600); err != nil {
			return err
		}
		out.savedEvidence(incident.PodName, path)
		if opts.replace && replaceable(incident.Issue) {
			// A replacement is no change of state, so nothing else would show it.
			out.note("  %s: %s Evidence: %s", incident.Issue.Kind, incident.Issue.Message, path)
		}
		return nil
	}
}
