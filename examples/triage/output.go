package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/podsteward/podsteward/internal/printable"
	"github.com/podsteward/podsteward/issues"
)

const (
	maxLineBytes = 2048
	maxPodLines  = 10 // per submission, in the tree
)

// clean must be passed all text from the input. Even JSON leaves some control
// characters unescaped.
func clean(text string) string { return printable.Line(text, maxLineBytes) }

type jobRow struct {
	Namespace  string        `json:"namespace"`
	Project    string        `json:"project"`
	Job        string        `json:"job"`
	Submission string        `json:"submission"`
	Action     issues.Action `json:"action"`
	Cause      string        `json:"cause"`
}

type podRow struct {
	Namespace string        `json:"namespace"`
	Name      string        `json:"name"`
	Action    issues.Action `json:"action"`
	Blame     issues.Blame  `json:"blame"`
	Kind      issues.Kind   `json:"kind"`
	Message   string        `json:"message"`
}

// writeJSON puts one row on each line, so that the whole is never held in memory.
func (r report) writeJSON(w io.Writer) error {
	out := newPrinter(w)
	out.printf(`{"jobs":[`)
	for i, s := range r.submissions {
		sub := s.submission
		printRow(out, i, jobRow{clean(sub.Job.Namespace), clean(sub.Job.Project), clean(sub.Job.Name), clean(sub.ID), s.issue.Action, clean(s.cause)})
	}
	out.printf("\n],\"pods\":[")
	rows := 0
	printPods := func(pods []podReport) {
		for _, p := range pods {
			printRow(out, rows, podRow{clean(p.namespace), clean(p.name), p.issue.Action, p.issue.Blame, p.issue.Kind, p.issue.Message})
			rows++
		}
	}
	for _, s := range r.submissions {
		printPods(s.pods)
	}
	printPods(r.unkeyed)
	out.printf("\n]}\n")
	return out.flush()
}

func printRow[Row jobRow | podRow](out *printer, index int, row Row) {
	data, err := json.Marshal(row)
	out.err = cmp.Or(out.err, err)
	if index > 0 {
		out.printf(",")
	}
	out.printf("\n%s", data)
}

func (r report) writeTree(w io.Writer) error {
	out := newPrinter(w)
	var last group
	for i, s := range r.submissions {
		job := s.submission.Job
		newProject := i == 0 || last.submission.Job.Namespace != job.Namespace || last.submission.Job.Project != job.Project
		if newProject {
			out.line(0, "namespace %s, project %s", cmp.Or(job.Namespace, "(none)"), cmp.Or(job.Project, "(none)"))
		}
		if newProject || last.submission.Job != job || last.scheme != s.scheme {
			out.line(1, "job %s (%s scheme)", job.Name, s.scheme)
		}
		last = s.group
		s.writeTree(out, r.now)
	}
	if len(r.unkeyed) > 0 {
		out.line(0, "in no job: %s", countPods(len(r.unkeyed)))
		for _, p := range r.unkeyed {
			if p.issue.Kind != "" && p.issue.Kind != issues.KindStarting {
				out.line(1, "%s/%s: %s", p.namespace, p.name, summary(p.issue, r.now))
				writeCause(out, 2, p.issue)
			}
		}
	}
	if len(r.submissions)+len(r.unkeyed) == 0 {
		out.line(0, "no pods found")
	}
	return out.flush()
}

func (s submissionReport) writeTree(out *printer, now time.Time) {
	state := summary(s.issue, now)
	if s.succeeded {
		state = "succeeded"
	}
	out.line(2, "submission %s, %s: %s", cmp.Or(s.submission.ID, "(no ID)"), countPods(len(s.pods)), state)
	if s.cause != "" || s.refusal.Kind != "" || s.recorded && !s.succeeded {
		writeCause(out, 3, s.issue)
	}
	if s.cause != "" && s.refusal.Kind != "" {
		out.line(3, "also: %s: %s", s.refusal.Kind, s.refusal.Message)
	}
	others := 0
	for _, p := range s.pods {
		if p.issue.Kind == "" || p.issue.Kind == issues.KindStarting || p.issue.Message == s.issue.Message {
			continue
		}
		if others++; others <= maxPodLines {
			out.line(3, "also: %s: %s", p.issue.Kind, p.issue.Message)
		}
	}
	if others > maxPodLines {
		out.line(3, "also: %d more; -o json lists them all", others-maxPodLines)
	}
}

func writeCause(out *printer, depth int, issue issues.Issue) {
	out.line(depth, "cause: %s", issue.Message)
	if advice := cmp.Or(issue.Kind.Advice(), refusalAdvice[issue.Kind]); advice != "" {
		out.line(depth, "advice: %s", advice)
	}
}

// summary reads like "wait (Unschedulable, blame: infrastructure, look again in 12m0s)".
func summary(issue issues.Issue, now time.Time) string {
	switch issue.Kind {
	case "":
		return "running"
	case issues.KindStarting:
		return "starting"
	}
	notes := []string{string(issue.Kind)}
	if issue.Blame != "" {
		notes = append(notes, "blame: "+string(issue.Blame))
	}
	if issue.Action == issues.ActionWait && !issue.Deadline.IsZero() {
		notes = append(notes, "look again in "+issue.Deadline.Sub(now).Round(time.Second).String())
	}
	return fmt.Sprintf("%s (%s)", issue.Action, strings.Join(notes, ", "))
}

func countPods(n int) string {
	if n == 1 {
		return "1 pod"
	}
	return fmt.Sprintf("%d pods", n)
}

// printer keeps the first error for flush.
type printer struct {
	w   *bufio.Writer
	err error
}

func newPrinter(w io.Writer) *printer { return &printer{w: bufio.NewWriter(w)} }

func (p *printer) printf(format string, args ...any) {
	_, err := fmt.Fprintf(p.w, format, args...)
	p.err = cmp.Or(p.err, err)
}

// line prints one indented and cleaned line.
func (p *printer) line(depth int, format string, args ...any) {
	p.printf("%s%s\n", strings.Repeat("  ", depth), clean(fmt.Sprintf(format, args...)))
}

func (p *printer) flush() error { return cmp.Or(p.err, p.w.Flush()) }
