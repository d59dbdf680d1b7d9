//go:build !unix

package main

import (
	"os/exec"
	"time"
)

// runWithChildren has no process groups here, so the end of cmd's context kills cmd alone.
func runWithChildren(cmd *exec.Cmd, _ time.Duration) error { return cmd.Run() }
