//go:build unix

package main

import (
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"syscall"
	"time"
)

// watchdog kills the process group $1 if it still has members after $2 seconds. It
// leaves as soon as there are none, since the group's number can then be used again.
const watchdog = `n=$2; while kill -s 0 -- "-$1"; do [ $((n -= 1)) -ge 0 ] || { kill -s KILL -- "-$1"; exit; }; sleep 1; done`

// runWithChildren runs cmd in a process group of its own, and kills the group if cmd
// fails or its context ends. The watchdog keeps the time limit for children that
// outlive cmd, and for all if jobrunner is killed.
func runWithChildren(cmd *exec.Cmd, limit time.Duration) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	group := cmd.Process.Pid
	guard := exec.Command("/bin/sh", "-c", watchdog, "jobrunner-watchdog", strconv.Itoa(group), strconv.Itoa(int(limit.Seconds())+1))
	guard.SysProcAttr = cmd.SysProcAttr // out of the reach of Ctrl-C
	if err := guard.Start(); err != nil {
		return errors.Join(fmt.Errorf("start the watchdog: %w", err), syscall.Kill(-group, syscall.SIGKILL), cmd.Wait())
	}
	go func() { _ = guard.Wait() }()

	err := cmd.Wait()
	if err != nil {
		_ = syscall.Kill(-group, syscall.SIGKILL) // It fails only if no child is left.
	}
	return err
}
