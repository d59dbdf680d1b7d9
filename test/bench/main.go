// Command bench runs podsteward and its peers on the same work, interleaved, and
// prints the table of docs/performance.md: each row's figures, and MET or MISSED.
//
// The exit status is 1 if a row could not be measured and 2 for bad usage. A
// missed target does not fail the command, since timings depend on the machine.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/pprof"
	"testing"
	"time"
)

func main() {
	only := flag.String("rows", "", "comma-separated `ids` of the rows to run, such as 1,2 (default all)")
	rounds := flag.Uint("rounds", 0, "run at most `n` rounds of each row, for a quick look (default all)")
	profile := flag.String("cpuprofile", "", "write a CPU profile to `file`")
	flag.Parse()

	rows, err := pick(registered, *only)
	if err == nil && flag.NArg() > 0 {
		err = fmt.Errorf("unexpected argument %q", flag.Arg(0))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	// Virtual time needs a *testing.T, which only package testing can make.
	testing.Main(nil, []testing.InternalTest{{Name: "bench", F: func(t *testing.T) {
		if err := run(&session{t: t, maxRounds: int(*rounds)}, rows, *profile); err != nil {
			fmt.Fprintln(os.Stderr, "bench:", err)
			os.Exit(1)
		}
		os.Exit(0) // or "PASS" would follow a table with missed rows
	}}}, nil, nil)
}

// A session is what the rows of one run share.
type session struct {
	t         *testing.T
	maxRounds int          // 0 for no cap
	race      []raceResult // nil until a row has needed it
}

func run(s *session, rows []row, profile string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	if profile != "" {
		file, createErr := os.Create(profile)
		if createErr != nil {
			return createErr
		}
		defer func() { err = errors.Join(err, file.Close()) }()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	fmt.Printf("%s %s/%s, %d cores\n\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0))
	return s.report(ctx, os.Stdout, os.Stderr, rows)
}

// report measures and prints each row, and then how long each took. One that fails
// does not stop the rest.
func (s *session) report(ctx context.Context, table, progress io.Writer, rows []row) error {
	_, err := io.WriteString(table, tableHeader)
	errs, times := []error{err}, "\nSeconds for each row:"
	for _, r := range rows {
		if ctx.Err() != nil {
			return errors.Join(append(errs, ctx.Err())...)
		}
		began := time.Now()
		findings, err := r.measure(ctx, s)
		if err != nil {
			errs = append(errs, fmt.Errorf("row %s: %w", r.id, err))
		}
		if _, err := fmt.Fprintln(table, r.line(findings, err)); err != nil {
			return err
		}
		times += fmt.Sprintf(" %s=%.0f", r.id, time.Since(began).Seconds())
	}
	_, err = fmt.Fprintln(progress, times)
	return errors.Join(append(errs, err)...)
}
