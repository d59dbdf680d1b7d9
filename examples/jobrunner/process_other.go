//go:build !unix

package main

import (
	"context"
	"os"
	"os/exec"
	"time"
)

// runWithChildren has no process groups here, so the end of ctx kills the program alone.
func runWithChildren(ctx context.Context, program string, env []string, output *os.File, _ time.Duration) error {
	cmd := exec.CommandContext(ctx, program)
	cmd.Env, cmd.Stdout, cmd.Stderr = env, output, output
	return cmd.Run()
}
