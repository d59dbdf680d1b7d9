package jobstatus

import (
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/podsteward/podsteward/internal/statusformat"
)

const (
	// keptFailures is the length of a FailureLog, and maxFailureLog the most text that it can take.
	keptFailures, maxFailureLog = 5, 4 << 10
	// maxKind and maxName are the longest reason and the longest name of an object.
	maxKind, maxName = 63, 253
)

// Failure is one fault that was acted on.
type Failure struct {
	Time time.Time
	// Kind is the kind, or the reason of a launch or a report that failed.
	Kind string
	// Member is an index within Group. It is -1, and Group, Pod and Node are empty, if no pod was at fault.
	Group     string
	Member    int
	Pod, Node string
	// ExitCode is that of the container at fault, or 0 if none had exited.
	ExitCode int32
}

// FailureLog is a few failures in their stored form, oldest first and joined by "; ", as in
// "2030-01-01T00:00:00Z OutOfMemory member=7 pod=train-7 node=n1 exitCode=137". A group's member is "worker/7".
type FailureLog string

// All returns the failures, oldest first.
func (l FailureLog) All() []Failure {
	failures, _ := l.parse() // damage is reported where the Status is validated
	return failures
}

// With returns the log with one more failure, and without its oldest if it was full.
func (l FailureLog) With(f Failure) FailureLog {
	entries := strings.Split(string(l), "; ")
	if l == "" {
		entries = nil
	}
	member := strings.TrimPrefix(f.Group+"/", "/") + strconv.Itoa(f.Member)
	entry := fmt.Sprintf("%s %s member=%s pod=%s node=%s exitCode=%d",
		f.Time.UTC().Format(time.RFC3339), statusformat.Token(f.Kind, maxKind), member, statusformat.Token(f.Pod, maxName), statusformat.Token(f.Node, maxName), f.ExitCode)
	return FailureLog(strings.Join(append(entries[max(len(entries)+1-keptFailures, 0):], entry), "; "))
}

func (l FailureLog) parse() (failures []Failure, err error) {
	if len(l) > maxFailureLog {
		return nil, fmt.Errorf("the recent failures take %d bytes, and may take %d", len(l), maxFailureLog)
	}
	for entry := range strings.SplitSeq(string(l), "; ") {
		if f, ok := parseFailure(entry); ok {
			failures = append(failures, f)
		} else if l != "" {
			return nil, fmt.Errorf("%.60q is not a failure", entry)
		}
	}
	return failures, nil
}

func parseFailure(entry string) (f Failure, ok bool) {
	words := strings.Split(entry, " ")
	if len(words) != 6 {
		return f, false
	}
	for i, key := range [...]string{"member=", "pod=", "node=", "exitCode="} {
		if words[2+i], ok = strings.CutPrefix(words[2+i], key); !ok {
			return f, false
		}
	}
	at, timeErr := time.Parse(time.RFC3339, words[0])
	group, index := path.Split(words[2])
	member, memberErr := strconv.Atoi(index)
	code, codeErr := strconv.ParseInt(words[5], 10, 32)
	return Failure{at, words[1], strings.TrimSuffix(group, "/"), member, words[3], words[4], int32(code)}, timeErr == nil && memberErr == nil && codeErr == nil
}
