// Triage explains the jobs in a cluster, or in the saved output of
// "kubectl get pods,events -o json" or "-o yaml". It only reads.
//
//	triage -n team-a
//	triage -f dump.json -now 2026-03-01T12:00:00Z -o json
//
// It exits 0 when the input was read, whatever the jobs' state, and 2 otherwise.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"time"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/printable"
	"github.com/podsteward/podsteward/issues"
)

const (
	exitUnread    = 2
	maxErrorBytes = 1024
)

type options struct {
	file, kubeconfig, namespace string
	allNamespaces               bool
	scheme, rules, output       string
	now                         time.Time
}

func main() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(defaultMemoryLimit)
	}
	os.Exit(run(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	warn := func(err error) { _, _ = fmt.Fprintln(stderr, "triage:", printable.Line(err.Error(), maxErrorBytes)) }
	opts := options{now: time.Now()}
	flags := flag.NewFlagSet("triage", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.StringVar(&opts.file, "f", "", "read pods and events from this JSON or YAML `file`, or - for stdin, instead of a cluster")
	flags.StringVar(&opts.kubeconfig, "kubeconfig", "", "kubeconfig `file` (default: $KUBECONFIG, then ~/.kube/config)")
	flags.StringVar(&opts.namespace, "n", "", "`namespace` (default: the kubeconfig's, or all of a file's)")
	flags.BoolVar(&opts.allNamespaces, "A", false, "all namespaces")
	flags.StringVar(&opts.scheme, "scheme", "", "`name` of the preset that groups pods into jobs (default: detect per pod)")
	flags.StringVar(&opts.rules, "rules", "", "`file` of rules to apply ahead of the defaults")
	flags.StringVar(&opts.output, "o", "tree", "output `format`: tree or json")
	flags.Func("now", "judge as of this RFC 3339 `time` (default: the present)", func(text string) (err error) {
		if opts.now, err = time.Parse(time.RFC3339, text); err != nil {
			return errors.New("want an RFC 3339 time, such as 2026-03-01T12:00:00Z")
		}
		return nil
	})

	err := flags.Parse(args)
	switch {
	case errors.Is(err, flag.ErrHelp):
		return 0
	case err != nil:
		return exitUnread // Parse has said why
	case flags.NArg() > 0:
		err = fmt.Errorf("unexpected argument %q; name a file with -f", flags.Arg(0))
	case opts.output != "tree" && opts.output != "json":
		err = fmt.Errorf("-o %q is not tree or json", opts.output)
	case opts.file != "" && opts.kubeconfig != "":
		err = errors.New("give -f or -kubeconfig, not both")
	default:
		err = triage(ctx, opts, stdin, stdout, warn)
	}
	if err != nil {
		warn(err)
		return exitUnread
	}
	return 0
}

func triage(ctx context.Context, opts options, stdin io.Reader, stdout io.Writer, warn func(error)) error {
	classifier, err := newClassifier(opts.rules)
	if err != nil {
		return err
	}
	inv := newInventory()
	if !opts.allNamespaces {
		inv.namespace = opts.namespace
	}
	if opts.scheme != "" {
		scheme, err := grouping.Preset(opts.scheme)
		if err != nil {
			return err
		}
		inv.scheme = &scheme
	}

	switch opts.file {
	case "":
		err = readCluster(ctx, opts, inv, warn)
	case "-":
		err = readDump(stdin, inv)
	default:
		err = withFile(opts.file, func(r io.Reader) error { return readDump(r, inv) })
	}
	if err != nil {
		return err
	}

	report, err := judge(inv, classifier, opts.now)
	if err != nil {
		return err
	}
	if opts.output == "json" {
		return report.writeJSON(stdout)
	}
	return report.writeTree(stdout)
}

func newClassifier(ruleFile string) (*issues.Classifier, error) {
	var opts issues.Options
	if ruleFile != "" {
		err := withFile(ruleFile, func(r io.Reader) (err error) {
			opts.Rules, err = issues.ReadRules(r)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return issues.New(opts)
}

func withFile(path string, read func(io.Reader) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	if err := errors.Join(read(file), file.Close()); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
