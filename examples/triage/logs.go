package main

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
)

var (
	logStart  = regexp.MustCompile(`^==== START (logs for container \S+ of pod \S+ ====)\s*$`)
	dumpedTo  = []byte("Cluster info dumped to ")
	errCutLog = errors.New("the input is truncated: it ends in the middle of a container's log")
)

// logFilter drops what kubectl cluster-info dump prints beside its lists: the
// containers' logs, and a closing remark. No line of JSON or YAML starts as those do.
type logFilter struct {
	in      *bufio.Reader
	pending []byte // a line, or a piece of a long one
	midLine bool
	err     error
}

func (f *logFilter) Read(p []byte) (n int, err error) {
	for n < len(p) {
		if len(f.pending) == 0 {
			if f.err != nil {
				return n, f.err
			}
			f.next()
		}
		copied := copy(p[n:], f.pending)
		f.pending, n = f.pending[copied:], n+copied
	}
	return n, nil
}

func (f *logFilter) next() {
	startsLine := !f.midLine
	f.pending, f.err = f.in.ReadSlice('\n')
	if f.midLine = errors.Is(f.err, bufio.ErrBufferFull); f.midLine {
		f.err = nil
	}
	switch {
	case !startsLine:
	case bytes.HasPrefix(f.pending, dumpedTo):
		f.pending = nil
	case bytes.HasPrefix(f.pending, []byte("====")):
		if start := logStart.FindSubmatch(f.pending); start != nil {
			f.pending, f.err = nil, f.skipPast(append([]byte("==== END "), start[1]...))
		}
	}
}

// skipPast finds the mark anywhere, since a log need not end with a newline.
func (f *logFilter) skipPast(mark []byte) error {
	for {
		window, err := f.in.Peek(max(f.in.Buffered(), len(mark)))
		switch at := bytes.Index(window, mark); {
		case at >= 0:
			_, err = f.in.Discard(at + len(mark))
			return err
		case errors.Is(err, io.EOF):
			return errCutLog
		case err != nil:
			return err
		}
		_, _ = f.in.Discard(len(window) - len(mark) + 1) // it is buffered
	}
}
