// Command safeguards shows that the simulation can fail. It builds the simulation with a
// switch at each of the library's safeguards, through an overlay that leaves the tree as it
// is. It turns one off at a time, and requires the checker to report a broken promise for each.
//
// Run it from the module's root. Arguments choose safeguards by part of their name.
package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// histories is the most that a removal gets. The run stops at the first violation.
const histories = 20_000

var violation = regexp.MustCompile(`seed (\d+): (violation of .*)`)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "safeguards:", err)
		os.Exit(1)
	}
}

func run(filters []string) error {
	chosen := slices.DeleteFunc(slices.Sorted(maps.Keys(seeds)), func(name string) bool {
		return len(filters) > 0 && !slices.ContainsFunc(filters, func(part string) bool { return strings.Contains(name, part) })
	})
	if len(chosen) == 0 {
		return fmt.Errorf("no safeguard matches %q", filters)
	}
	dir, err := os.MkdirTemp("", "safeguards")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()

	overlay, err := writeOverlay(dir)
	if err != nil {
		return err
	}
	sim := simulation(filepath.Join(dir, "simulation.test"))
	build := exec.Command("go", "test", "-c", "-vet=off", "-ldflags=-s", "-overlay", overlay, "-o", string(sim), "./internal/test/simulation")
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("the simulation does not compile: %w\n%s", err, out)
	}
	var errs []error
	for _, name := range chosen {
		found, err := sim.catch(name)
		if err != nil {
			fmt.Printf("FAILED  %s\n", name)
			errs = append(errs, fmt.Errorf("%s: %w", name, err))
			continue
		}
		fmt.Printf("caught  %s\n        seed %d: %s\n", name, found.seed, found.text)
	}
	return errors.Join(errs...)
}

// simulation is the path of its test binary.
type simulation string

type finding struct {
	seed int
	text string
}

// catch returns what the checker says without the safeguard.
func (s simulation) catch(name string) (*finding, error) {
	found, err := s.play(name, seeds[name], 1)
	if found == nil && err == nil {
		found, err = s.play(name, 1, histories)
	}
	if err != nil {
		return nil, err
	}
	if found == nil {
		return nil, fmt.Errorf("the removal went unnoticed in %d histories", histories)
	}
	// The finding counts only if the removal is its cause.
	control, err := s.play("", found.seed, 1)
	if control != nil {
		return nil, fmt.Errorf("seed %d fails with the safeguard in place too: %s", found.seed, control.text)
	}
	return found, err
}

// play runs histories without the named safeguard, and returns the first violation, if there is one.
func (s simulation) play(without string, seed, count int) (*finding, error) {
	cmd := exec.Command(string(s), "-test.run", "RandomHistories", "-test.timeout", "20m", "-seed", strconv.Itoa(seed), "-histories", strconv.Itoa(count))
	cmd.Env = append(os.Environ(), switchVariable+"="+without)
	out, err := cmd.CombinedOutput()
	if err == nil {
		return nil, nil
	}
	match := violation.FindStringSubmatch(string(out))
	if match == nil {
		return nil, fmt.Errorf("the simulation failed, but not by its checker: %w\n%s", err, out)
	}
	seed, err = strconv.Atoi(match[1])
	return &finding{seed, match[2]}, err
}
