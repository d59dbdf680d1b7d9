// Command bench runs podsteward and its peers on the same work, interleaved,
// and prints one line per row: the figures, the ratios, and MET or MISSED.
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
)

func main() {
	only := flag.String("rows", "", "comma-separated `ids` of the rows to run, such as 1,2 (default all)")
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
	if err := run(rows, *profile); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(rows []row, profile string) (err error) {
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
	fmt.Printf("%s %s/%s, %d cores; medians of interleaved runs\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0))
	return report(ctx, os.Stdout, rows)
}

// report measures and prints each row. One that fails does not stop the rest.
func report(ctx context.Context, out io.Writer, rows []row) error {
	var errs []error
	for _, r := range rows {
		if ctx.Err() != nil {
			return errors.Join(append(errs, ctx.Err())...)
		}
		findings, err := r.measure(ctx)
		if err != nil {
			errs = append(errs, fmt.Errorf("row %s: %w", r.id, err))
		}
		if _, err := fmt.Fprintln(out, r.line(findings, err)); err != nil {
			return err
		}
	}
	return errors.Join(errs...)
}
