package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// switchVariable names the safeguard that is turned off.
const switchVariable = "SAFEGUARD_REMOVED"

// switchSource is added to each package that has a switch.
const switchSource = `package %s

import "os"

var removedSafeguard = os.Getenv(%q)
`

// writeOverlay writes the library with a switch at each removal, and returns the file for go's -overlay.
func writeOverlay(dir string, removals []removal) (string, error) {
	sources := map[string]string{}
	for _, r := range removals {
		if _, read := sources[r.file]; !read {
			source, err := os.ReadFile(r.file)
			if err != nil {
				return "", err
			}
			sources[r.file] = string(source)
		}
		if n := strings.Count(sources[r.file], r.old); n != 1 {
			return "", fmt.Errorf("%s has %d places like %q, not one; update hack/safeguards/removals.go", r.file, n, r.old)
		}
		switched := strings.ReplaceAll(r.new, "REMOVED", "(removedSafeguard == "+strconv.Quote(r.safeguard)+")")
		sources[r.file] = strings.Replace(sources[r.file], r.old, switched, 1)
		folder := filepath.Dir(r.file)
		sources[filepath.Join(folder, "safeguard_switch.go")] = fmt.Sprintf(switchSource, filepath.Base(folder), switchVariable)
	}

	replace := map[string]string{}
	for file, source := range sources {
		replace[file] = filepath.Join(dir, strconv.Itoa(len(replace))+".go")
		if err := os.WriteFile(replace[file], []byte(source), 0o600); err != nil {
			return "", err
		}
	}
	text, err := json.Marshal(map[string]map[string]string{"Replace": replace})
	if err != nil {
		return "", err
	}
	overlay := filepath.Join(dir, "overlay.json")
	return overlay, os.WriteFile(overlay, text, 0o600)
}
