package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

// switchVariable names the safeguard that is turned off.
const switchVariable = "SAFEGUARD_REMOVED"

// switchSource is added to each package that has a switch.
const switchSource = `package %s

import "os"

var removedSafeguard = os.Getenv(%q)
`

// writeOverlay writes the library with a switch at each safeguard, and returns the file for go's -overlay.
func writeOverlay(dir string) (string, error) {
	sources, unmarked := map[string]string{}, maps.Clone(seeds)
	for _, root := range []string{"deletion", "internal", "issues", "lifecycle", "podcache"} {
		err := filepath.WalkDir(root, func(file string, _ fs.DirEntry, err error) error {
			if err != nil || filepath.Ext(file) != ".go" {
				return err
			}
			source, err := os.ReadFile(file)
			if err != nil || !bytes.Contains(source, []byte(directive)) {
				return err
			}
			switched, pkg, names, err := addSwitches(file, source)
			sources[file], sources[filepath.Join(filepath.Dir(file), "safeguard_switch.go")] = switched, fmt.Sprintf(switchSource, pkg, switchVariable)
			for _, name := range names {
				delete(unmarked, name)
			}
			return err
		})
		if err != nil {
			return "", err
		}
	}
	if len(unmarked) > 0 {
		return "", fmt.Errorf("no place is marked for %q", slices.Sorted(maps.Keys(unmarked)))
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
