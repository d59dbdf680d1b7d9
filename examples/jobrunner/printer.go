package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"sync"
	"unicode"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
)

// printer writes each state once to stdout, and everything else to stderr.
type printer struct {
	stdout, stderr io.Writer
	json           bool

	mu       sync.Mutex
	shown    stateLine
	waiting  string
	evidence map[string]string // by pod name
}

type stateLine struct {
	State      lifecycle.State `json:"state"`
	Attempt    int32           `json:"attempt"`
	Submission string          `json:"submission"`
	Reason     string          `json:"reason"`
}

func (p *printer) transition(_ context.Context, _ grouping.Job, from, to lifecycle.Status) {
	if from.Run == to.Run {
		p.state(from) // another process may have written it
	}
	p.state(to)
}

func (p *printer) step(result podsteward.Result) {
	p.state(result.Status)
	for _, pod := range result.Forced {
		p.note("  Deleted pod %s by force; its processes may still be running.", pod)
	}
	p.wait(result.Status.Blocked)
}

func (p *printer) state(status lifecycle.Status) {
	p.mu.Lock()
	defer p.mu.Unlock()
	line := stateLine{status.State, status.Attempt, status.Submission, status.Reason}
	if line.State == "" || line == p.shown {
		return
	}
	explained := line.Reason == p.shown.Reason && line.Attempt == p.shown.Attempt
	p.shown = line
	if p.json {
		_ = json.NewEncoder(p.stdout).Encode(line)
	} else {
		writeLine(p.stdout, "%-10s attempt %d, submission %s", line.State, line.Attempt, line.Submission)
	}
	if status.Message == "" || explained {
		return
	}
	writeLine(p.stderr, "  %s: %s", status.Reason, status.Message)
	if advice := issues.Kind(status.Reason).Advice(); advice != "" {
		writeLine(p.stderr, "  %s", advice)
	}
	if path := p.evidence[status.Pod]; path != "" {
		writeLine(p.stderr, "  Evidence: %s", path)
	}
}

// wait prints what the job is waiting for, when that changes.
func (p *printer) wait(message string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if message != "" && message != p.waiting {
		writeLine(p.stderr, "  Waiting: %s", message)
		p.waiting = message
	}
}

func (p *printer) retrying(ctx context.Context, err error) {
	if ctx.Err() == nil {
		p.wait(err.Error())
	}
}

func (p *printer) ended(status lifecycle.Status, wantedAbort bool) {
	if wantedAbort && status.State != lifecycle.Aborted {
		p.note("The abort came too late: the job had already %s.", status.State)
	}
}

func (p *printer) savedEvidence(pod, path string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.evidence == nil {
		p.evidence = map[string]string{}
	}
	p.evidence[pod] = path
}

func (p *printer) note(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	writeLine(p.stderr, format, args...)
}

// writeLine keeps text from the cluster, such as a pod's message, from driving the terminal.
func writeLine(w io.Writer, format string, args ...any) {
	_, _ = fmt.Fprintln(w, strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, fmt.Sprintf(format, args...)))
}
