package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/podsteward/podsteward/grouping"
)

// shownOutput is how much of the end of a launch's output is printed.
const shownOutput = 4 << 10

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

		cmd := exec.CommandContext(ctx, program)
		cmd.Stdout, cmd.Stderr = output, output
		cmd.Env = append(os.Environ(), "KUBECONFIG="+kubeconfig,
			"PODSTEWARD_NAMESPACE="+submission.Job.Namespace, "PODSTEWARD_PROJECT="+submission.Job.Project,
			"PODSTEWARD_JOB="+submission.Job.Name, "PODSTEWARD_SUBMISSION="+submission.ID)
		err = runWithChildren(cmd, opts.launchTimeout)
		lastLine := printOutput(output, out)
		switch {
		case err == nil:
			return nil
		case cmd.Process == nil && ctx.Err() == nil:
			return fmt.Errorf("%w (a script needs a valid #! line, and LF line endings)", err)
		default:
			return fmt.Errorf("%s: %w: %s", filepath.Base(program), cmp.Or(ctx.Err(), err), cmp.Or(lastLine, "no output"))
		}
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
