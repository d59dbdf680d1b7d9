// Jobrunner runs one multi-pod job to its end. It is a command on package
// controller: see runner.go.
//
// Without -kubeconfig it uses an in-process cluster. The job's state, template
// and size are kept in one ConfigMap, so a second start with the same names
// resumes the job. Finished pods remain at exit, and go with that ConfigMap.
// Ctrl-C aborts the job and waits; SIGTERM leaves it running. README.md has the
// flags, and role.yaml the rights that it needs.
//
// The exit status is 0 for Succeeded, 1 for Failed, 2 for bad usage or an error,
// 3 for Aborted, and 143 after SIGTERM.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/go-logr/logr"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"github.com/podsteward/podsteward/lifecycle"
)

const (
	exitSucceeded  = 0
	exitFailed     = 1
	exitError      = 2
	exitAborted    = 3
	exitTerminated = 143
)

func main() {
	klog.SetLogger(logr.Discard()) // errors that matter come back from calls
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	code := run(ctx, os.Args[1:], interrupts, os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}

// run is main without the process. It leaves the job running when ctx ends.
func run(ctx context.Context, args []string, interrupts <-chan os.Signal, stdout, stderr io.Writer) int {
	out := &printer{stdout: stdout, stderr: stderr}
	opts, err := parseFlags(args, stderr)
	if errors.Is(err, flag.ErrHelp) {
		return exitSucceeded
	}
	var outcome lifecycle.State
	if err == nil {
		out.json = opts.json
		outcome, err = follow(ctx, opts, interrupts, out)
	}
	switch {
	case outcome == lifecycle.Succeeded:
		return exitSucceeded
	case outcome == lifecycle.Failed:
		return exitFailed
	case outcome == lifecycle.Aborted:
		return exitAborted
	case ctx.Err() != nil:
		out.note("Leaving the job as it is. Start again with the same names to resume.")
		return exitTerminated
	default:
		out.note("jobrunner: %v", err)
		return exitError
	}
}

func follow(ctx context.Context, opts options, interrupts <-chan os.Signal, out *printer) (lifecycle.State, error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var client kubernetes.Interface
	var err error
	if opts.kubeconfig == "" {
		client, err = embeddedCluster(ctx, opts, fail)
	} else {
		client, err = connect(opts.kubeconfig)
	}
	if err != nil {
		return "", err
	}
	return followOn(ctx, client, opts, interrupts, out)
}

func followOn(ctx context.Context, client kubernetes.Interface, opts options, interrupts <-chan os.Signal, out *printer) (lifecycle.State, error) {
	r, err := retryDenied(ctx, func() (*runner, error) { return newRunner(ctx, client, opts, out) })
	if err != nil {
		return "", err
	}
	return r.run(ctx, interrupts)
}

func connect(kubeconfig string) (kubernetes.Interface, error) {
	// Not BuildConfigFromFlags, which falls back to the in-cluster account.
	file, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: kubeconfig}).Load()
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	config, err := clientcmd.NewDefaultClientConfig(*file, &clientcmd.ConfigOverrides{}).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("kubeconfig %s: %w", kubeconfig, err)
	}
	// The default of 5 requests a second would take 13 seconds over 64 pods.
	config.QPS, config.Burst = 50, 100
	return kubernetes.NewForConfig(config)
}
