package issues

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/internal/nilcheck"
	"github.com/podsteward/podsteward/internal/printable"
)

const (
	maxLogTails     = 4
	maxLogLines     = 50
	maxLogLineBytes = 512
	maxLogTailBytes = 8000 // as JSON
	maxLogReadBytes = 1 << 20
)

// LogTail is the end of one container's log.
type LogTail struct {
	Container string `json:"container"`
	// Previous says that the lines are from the run before the last restart.
	Previous bool     `json:"previous,omitempty"`
	Lines    []string `json:"lines"`
}

// AddLogs sets Logs to the last 50 lines, or 8 kB, of up to four containers that
// have run, those in trouble first. It needs permission to get pods/log.
//
// A log that cannot be read does not stop the others, and the evidence is
// usable whatever the error. A dead node does not answer, so give ctx a
// deadline. Kubernetes serves logs by pod name: call this before the name can
// pass to another pod.
func (e *Evidence) AddLogs(ctx context.Context, pods typedcorev1.PodsGetter) error {
	if e == nil || nilcheck.IsNil(pods) {
		return errors.New("read logs: the evidence or the client is nil")
	}
	ran := slices.DeleteFunc(slices.Concat(e.Status.ContainerStatuses, e.Status.InitContainerStatuses),
		func(s corev1.ContainerStatus) bool { return !hasRun(&s) })
	sortByTrouble(ran, e.Issue.Container)

	e.Logs = nil
	var errs []error
	for _, s := range ran[:min(len(ran), maxLogTails)] {
		tail := LogTail{Container: s.Name, Previous: s.State.Waiting != nil}
		if err := tail.read(ctx, pods.Pods(e.Namespace), e.Name); err != nil {
			errs = append(errs, fmt.Errorf("read the log of container %s of pod %s/%s: %w", s.Name, e.Namespace, e.Name, err))
		}
		if len(tail.Lines) > 0 {
			e.Logs = append(e.Logs, tail)
		}
	}
	return errors.Join(errs...)
}

// read keeps the lines that arrived even if the stream then broke.
func (t *LogTail) read(ctx context.Context, pods typedcorev1.PodInterface, name string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	// LimitBytes counts from the start of the tail, so a tight one would lose the last line.
	stream, err := pods.GetLogs(name, &corev1.PodLogOptions{
		Container: t.Container, Previous: t.Previous,
		TailLines: ptr.To[int64](maxLogLines), LimitBytes: ptr.To[int64](maxLogReadBytes),
	}).Stream(ctx)
	if err != nil {
		return err
	}
	data, err := io.ReadAll(io.LimitReader(stream, maxLogReadBytes))
	lines := slices.Collect(strings.Lines(string(data)))
	for _, line := range lines[max(0, len(lines)-maxLogLines):] {
		t.Lines = append(t.Lines, printable.Abridge(line, maxLogLineBytes))
	}
	for len(t.Lines) > 0 && encodedSize(*t) > maxLogTailBytes {
		t.Lines = t.Lines[1:]
	}
	return errors.Join(err, stream.Close())
}
