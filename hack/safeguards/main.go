// Command safeguards shows that the simulation can fail. It removes one of the
// library's safeguards at a time, through an overlay that leaves the tree as it
// is, and requires the checker to report a broken promise for each.
//
// Run it from the module's root. Arguments choose safeguards by part of their name.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const (
	// histories is the most that a removal gets. The run stops at the first violation.
	histories = "5000"
	// intact names the simulation's binary with every safeguard in place.
	intact = "intact.test"
)

var violation = regexp.MustCompile(`seed (\d+): (violation of P\d.*)`)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "safeguards:", err)
		os.Exit(1)
	}
}

func run(filters []string) error {
	dir, err := os.MkdirTemp("", "safeguards")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()

	if err := build(filepath.Join(dir, intact)); err != nil {
		return err
	}
	var errs []error
	tried := 0
	for _, r := range removals {
		if len(filters) > 0 && !slices.ContainsFunc(filters, func(part string) bool { return strings.Contains(r.safeguard, part) }) {
			continue
		}
		tried++
		finding, err := r.try(dir)
		if err != nil {
			fmt.Printf("FAILED  %s\n", r.safeguard)
			errs = append(errs, fmt.Errorf("%s: %w", r.safeguard, err))
			continue
		}
		fmt.Printf("caught  %s\n        %s\n", r.safeguard, finding)
	}
	if tried == 0 {
		return fmt.Errorf("no safeguard matches %q", filters)
	}
	return errors.Join(errs...)
}

// try returns what the checker says without the safeguard.
func (r removal) try(dir string) (string, error) {
	overlay, err := r.writeOverlay(dir)
	if err != nil {
		return "", err
	}
	binary := filepath.Join(dir, "mutant.test")
	if err := build(binary, "-overlay", overlay); err != nil {
		return "", err
	}
	out, err := exec.Command(binary, "-test.run", "Histories", "-test.timeout", "10m", "-histories", histories).CombinedOutput()
	found := violation.FindStringSubmatch(string(out))
	switch {
	case err == nil:
		return "", fmt.Errorf("the removal went unnoticed in %s histories", histories)
	case found == nil:
		return "", fmt.Errorf("the simulation failed, but not by its checker: %w\n%s", err, out)
	}
	// The finding counts only if the removal is its cause.
	control := exec.Command(filepath.Join(dir, intact), "-test.run", "Histories", "-histories", "1", "-seed", found[1])
	if out, err := control.CombinedOutput(); err != nil {
		return "", fmt.Errorf("seed %s fails with the safeguard in place too: %w\n%s", found[1], err, out)
	}
	return found[0], nil
}

func build(binary string, flags ...string) error {
	args := slices.Concat([]string{"test", "-c", "-vet=off", "-ldflags=-s", "-o", binary}, flags, []string{"./internal/simulation"})
	if out, err := exec.Command("go", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("the simulation does not compile: %w\n%s", err, out)
	}
	return nil
}

func (r removal) writeOverlay(dir string) (string, error) {
	source, err := os.ReadFile(r.file)
	if err != nil {
		return "", err
	}
	if n := strings.Count(string(source), r.old); n != 1 {
		return "", fmt.Errorf("%s has %d places like %q, not one; update hack/safeguards/removals.go", r.file, n, r.old)
	}
	mutant, overlay := filepath.Join(dir, "mutant.go"), filepath.Join(dir, "overlay.json")
	text, err := json.Marshal(map[string]map[string]string{"Replace": {r.file: mutant}})
	if err != nil {
		return "", err
	}
	return overlay, errors.Join(
		os.WriteFile(mutant, []byte(strings.Replace(string(source), r.old, r.new, 1)), 0o600),
		os.WriteFile(overlay, text, 0o600))
}
