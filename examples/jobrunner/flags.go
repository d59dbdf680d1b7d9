package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
)

// maxGated is the limit of podsteward.Spec.GatedStart.
const maxGated = 50_000

type options struct {
	kubeconfig, evidence, fault string
	job                         grouping.Job
	pods, retries               int
	template                    *corev1.Pod
	forceAfter                  *time.Duration
	abort, resubmit, json       bool
	// These are not stored with the job, but given at each start.
	launch, adopt        string
	launchTimeout        time.Duration
	replace, track, gate bool
	// given has the flags that were set, which may change a stored job.
	given map[string]bool
}

// parseFlags refuses all bad input before the cluster is touched.
func parseFlags(args []string, stderr io.Writer) (options, error) {
	o := options{given: map[string]bool{}}
	flags := flag.NewFlagSet("jobrunner", flag.ContinueOnError)
	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "use the cluster in this `file`, not the in-process one")
	flags.StringVar(&o.job.Namespace, "namespace", "default", "the job's namespace, if the manifest of -f names none")
	flags.StringVar(&o.job.Project, "project", "default", "the job's project")
	flags.StringVar(&o.job.Name, "job", "demo", "the job's `name`")
	flags.IntVar(&o.pods, "pods", 4, "how many members the job has")
	file := flags.String("f", "", "a Pod manifest `file`, the members' template (default: a short built-in one)")
	flags.IntVar(&o.retries, "retries", 3, "how often to retry after a fault of the infrastructure; unless it is given, the preemption of a long run is free")
	forceAfter := flags.Duration("force-after", 0, "delete a pod by force this long after its deletion deadline (default: never)")
	flags.BoolVar(&o.abort, "abort", false, "abort the job and follow it to its end")
	flags.BoolVar(&o.resubmit, "resubmit", false, "run the job again, with new -f or -pods if given, and follow it to its end")
	flags.BoolVar(&o.json, "json", false, "print one line of JSON for each state seen")
	flags.StringVar(&o.evidence, "evidence", defaultEvidenceDir(), "save the evidence of failed pods in this `folder`")
	flags.StringVar(&o.fault, "fault", "", "on the in-process cluster, play this `fault`: "+faultNames())
	flags.StringVar(&o.launch, "launch", "", "create no pods, but run this `file` for each submission")
	flags.DurationVar(&o.launchTimeout, "launch-timeout", time.Minute, "how long a launch has to return, and its members to appear")
	flags.StringVar(&o.adopt, "adopt", "", "with -launch, for a job with no record: take over the pods of the submission with this `ID`")
	flags.BoolVar(&o.replace, "replace", false, "after a fault of the infrastructure, replace that member alone; -retries is then each member's budget")
	flags.BoolVar(&o.track, "track", false, "keep each pod behind a finalizer until its result is recorded")
	flags.BoolVar(&o.gate, "gate", false, "let no pod start until every member has one")

	flags.SetOutput(io.Discard) // the caller prints the error
	if err := flags.Parse(args); err != nil {
		flags.SetOutput(stderr)
		flags.Usage()
		return o, err
	}
	flags.Visit(func(f *flag.Flag) { o.given[f.Name] = true })
	if o.given["force-after"] {
		o.forceAfter = forceAfter
	}
	switch {
	case flags.NArg() > 0:
		return o, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case o.given["kubeconfig"] && o.kubeconfig == "", o.given["f"] && *file == "", o.evidence == "":
		return o, errors.New("-kubeconfig, -f and -evidence must not be empty")
	case o.abort && o.resubmit:
		return o, errors.New("-abort and -resubmit exclude each other")
	case o.pods < 1 || o.pods > lifecycle.MaxMembers:
		return o, fmt.Errorf("-pods %d: a job has from 1 to %d members", o.pods, lifecycle.MaxMembers)
	case o.gate && o.pods > maxGated:
		return o, fmt.Errorf("-pods %d: with -gate a job has at most %d members", o.pods, maxGated)
	case o.retries < 0 || o.retries > math.MaxInt32:
		return o, fmt.Errorf("-retries %d is negative or too large", o.retries)
	case *forceAfter < 0:
		return o, fmt.Errorf("-force-after %v is negative", *forceAfter)
	case o.fault != "" && o.kubeconfig != "":
		return o, errors.New("-fault works only on the in-process cluster")
	case o.fault != "" && faults[o.fault] == nil:
		return o, fmt.Errorf("-fault %q is not one of %s", o.fault, faultNames())
	}
	if err := o.checkLaunch(); err != nil {
		return o, err
	}
	if err := o.useManifest(*file); err != nil {
		return o, err
	}
	return o, grouping.Scheme{}.Validate(o.job)
}

// useManifest takes the template and, as kubectl does, the namespace that it names.
func (o *options) useManifest(path string) (err error) {
	if o.template, err = readTemplate(path); err != nil {
		return err
	}
	named := o.template.Namespace
	if named != "" && o.given["namespace"] && named != o.job.Namespace {
		return fmt.Errorf("template %s names the namespace %.80q, but -namespace is %.80q; change one, or leave it out", path, named, o.job.Namespace)
	}
	// It is the job's. Left in the template, it would differ from that of a stored job.
	o.job.Namespace, o.template.Namespace = cmp.Or(named, o.job.Namespace), ""
	return nil
}

// checkLaunch checks -launch and the flags that go with it.
func (o options) checkLaunch() error {
	switch {
	case !o.given["launch"] && (o.given["adopt"] || o.given["launch-timeout"]):
		return errors.New("-adopt and -launch-timeout need -launch")
	case !o.given["launch"]:
		return nil
	case o.launch == "", o.given["adopt"] && o.adopt == "":
		return errors.New("-launch and -adopt must not be empty")
	case o.given["f"] || o.replace || o.track || o.gate:
		return errors.New("-f, -replace, -track and -gate are for pods that jobrunner creates, and with -launch it creates none")
	case o.launchTimeout <= 0:
		return fmt.Errorf("-launch-timeout %v is not positive", o.launchTimeout)
	}
	if problems := validation.IsValidLabelValue(o.adopt); len(problems) > 0 {
		return fmt.Errorf("-adopt %.80q is no submission ID: %s", o.adopt, problems[0])
	}
	if _, err := findProgram(o.launch); err != nil {
		return fmt.Errorf("-launch: %w", err)
	}
	if o.kubeconfig == "" {
		return errors.New("-launch needs -kubeconfig: another process cannot reach the in-process cluster")
	}
	return nil
}

func defaultEvidenceDir() string {
	dir, err := os.UserCacheDir()
	if err != nil {
		dir = os.TempDir()
	}
	return filepath.Join(dir, "jobrunner", "evidence")
}
