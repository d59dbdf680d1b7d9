//go:build unix

package main

import (
	"cmp"
	"context"
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"
)

// watchdog kills the process group $1 if it still has members after $2 seconds. It
// leaves as soon as there are none, since the group's number can then be used again.
const watchdog = `n=$2; while kill -s 0 -- "-$1"; do [ $((n -= 1)) -ge 0 ] || { kill -s KILL -- "-$1"; exit; }; sleep 1; done`

// runWithChildren runs a program in a process group of its own, and kills the group if
// the program fails or ctx ends. The watchdog keeps the time limit for children that
// outlive the program, and for all if jobrunner is killed.
func runWithChildren(ctx context.Context, program string, env []string, output *os.File, limit time.Duration) error {
	// The program waits for a line, so that it never runs without the watchdog.
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", `read -r _ && exec "$0" </dev/null`, program)
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = env, output, output, &syscall.SysProcAttr{Setpgid: true}
	proceed, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	group := cmd.Process.Pid
	guard := exec.Command("/bin/sh", "-c", watchdog, "jobrunner-watchdog", strconv.Itoa(group), strconv.Itoa(int(limit.Seconds())+1))
	guard.SysProcAttr = cmd.SysProcAttr // out of the reach of Ctrl-C
	if err = guard.Start(); err == nil {
		go func() { _ = guard.Wait() }()
		_, err = io.WriteString(proceed, "\n")
	}
	_ = proceed.Close()
	if err = cmp.Or(err, cmd.Wait()); err != nil {
		_ = syscall.Kill(-group, syscall.SIGKILL) // It fails only if no child is left.
	}
	return err
}
