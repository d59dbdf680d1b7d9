// Package process runs the programs that a test needs, and sees to it that none
// outlives the test binary by more than a second, even if that binary panics,
// times out or is killed. It needs a POSIX shell.
package process

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// watchdog is shell code that kills the shell's process, whatever it has become
// by exec, once its parent has died. Unlike Pdeathsig it works on every Unix,
// and for processes that envtest starts.
const watchdog = `(while kill -0 $$; do kill -0 $PPID || kill -s KILL $$; sleep 1; done) </dev/null >/dev/null 2>&1 &` + "\n"

// Tether writes a script at path that stands in for the program at target, and
// dies with whoever starts it. The program runs in the script's folder.
func Tether(path, target string) error {
	if err := os.Symlink(target, path+".target"); err != nil {
		return err
	}
	// A child forked during the write would hold the script open: "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, []byte("#!/bin/sh\n"+watchdog+`cd "${0%/*}" && exec "$0.target" "$@"`+"\n"), 0o700)
}

// Process is a running or finished program. Its methods are safe for concurrent use.
type Process struct {
	path           string
	cmd            *exec.Cmd
	stdout, stderr Output
	done           chan struct{}
}

// Start runs the program at path. The caller must Kill it.
func Start(path string, args ...string) (*Process, error) {
	if _, err := exec.LookPath(path); err != nil {
		return nil, err
	}
	p := &Process{path: path, done: make(chan struct{})}
	p.cmd = exec.Command("/bin/sh", append([]string{"-c", watchdog + `exec "$0" "$@"`, path}, args...)...)
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	if err := p.cmd.Start(); err != nil {
		return nil, fmt.Errorf("start %s: %w", path, err)
	}
	go func() {
		defer close(p.done)
		_ = p.cmd.Wait() // The exit status is kept in ProcessState.
	}()
	return p, nil
}

// Run starts a program that is killed when the test ends. If the test fails,
// the end of the program's output is logged.
func Run(t testing.TB, path string, args ...string) *Process {
	t.Helper()
	p, err := Start(path, args...)
	require.NoError(t, err)
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() {
			t.Logf("%s %q\nstdout:\n%s\nstderr:\n%s", path, args, p.stdout.Tail(), p.stderr.Tail())
		}
	})
	return p
}

// Stdout returns what the program has written to standard output so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr returns what the program has written to standard error so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Signal sends sig to the program.
func (p *Process) Signal(sig os.Signal) error { return p.cmd.Process.Signal(sig) }

// Kill sends SIGKILL, if the program still runs, and waits for it to end.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // It fails only if the program has ended.
	<-p.done
}

// Exited reports whether the program has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Wait returns the program's exit status, or -1 if a signal ended it. It fails
// the test if the program still runs after timeout.
func (p *Process) Wait(t testing.TB, timeout time.Duration) int {
	t.Helper()
	select {
	case <-p.done:
	case <-time.After(timeout):
		t.Fatalf("%s still runs after %s", p.path, timeout)
	}
	return p.cmd.ProcessState.ExitCode()
}

// Output is a buffer that can be read while a program writes to it.
type Output struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

// Write appends b.
func (o *Output) Write(b []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buf.Write(b)
}

// String returns everything written so far.
func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buf.String()
}

// Tail returns the last 4 KiB written.
func (o *Output) Tail() string {
	s := o.String()
	return s[max(0, len(s)-4096):]
}
