package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/podsteward/podsteward/grouping"
)

const (
	// shownOutput is how much of the end of a launch's output is printed.
	shownOutput = 4 << 10
	// commandNotFound is the shell's exit status, also for a script whose interpreter is missing.
	commandNotFound = 127
)

// findProgram returns the absolute path of an executable file. It does not search PATH.
func findProgram(file string) (string, error) {
	path, err := filepath.Abs(file)
	if err != nil {
		return "", err
	}
	return exec.LookPath(path)
}

// launcher returns the Spec.Launch that runs the file of -launch.
func launcher(opts options, out *printer) (func(context.Context, grouping.Submission) error, error) {
	program, err := findProgram(opts.launch)
	if err != nil {
		return nil, err
	}
	kubeconfig, err := filepath.Abs(opts.kubeconfig) // The program may change its folder.
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, submission grouping.Submission) error {
		// Not a pipe, which would break the program if jobrunner dies.
		output, err := os.CreateTemp("", "jobrunner-launch-")
		if err != nil {
			return err
		}
		defer func() { _, _ = output.Close(), os.Remove(output.Name()) }()

		env := append(os.Environ(), "KUBECONFIG="+kubeconfig,
			"PODSTEWARD_NAMESPACE="+submission.Job.Namespace, "PODSTEWARD_PROJECT="+submission.Job.Project,
			"PODSTEWARD_JOB="+submission.Job.Name, "PODSTEWARD_SUBMISSION="+submission.ID)
		err = runWithChildren(ctx, program, env, output, opts.launchTimeout)
		lastLine := printOutput(output, out)
		if err == nil {
			return nil
		}
		if exit := new(exec.ExitError); errors.As(err, &exit) && exit.ExitCode() == commandNotFound {
			out.note("  If %s itself was not found, check its #! line, and that its lines end in LF.", opts.launch)
		}
		return fmt.Errorf("%s: %w: %s", filepath.Base(program), cmp.Or(ctx.Err(), err), cmp.Or(lastLine, "no output"))
	}, nil
}

// printOutput prints the end of a launch's output, and returns its last line.
func printOutput(output *os.File, out *printer) (lastLine string) {
	info, err := output.Stat()
	var text []byte
	if err == nil {
		text, err = io.ReadAll(io.NewSectionReader(output, max(0, info.Size()-shownOutput), shownOutput))
	}
	if err != nil {
		out.note("  Could not read the launch's output: %v", err)
	}
	for line := range strings.Lines(strings.TrimSpace(string(text))) {
		lastLine = strings.TrimSpace(line)
		out.note("  Launch: %s", lastLine)
	}
	return lastLine
}
