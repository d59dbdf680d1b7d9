// Package callcosts reads the manual's table of the API calls that a job costs, so that tests can hold the library to it.
package callcosts

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"time"
)

type term struct{ perPod, perJob, perSecond float64 }

// Table has the rows by the word that each has in bold.
type Table map[string]term

var row = regexp.MustCompile(`(?m)^\| \*\*(\w+)\*\*[^|]*\| ([\d.]+) \| ([\d.]+) \| ([\d.]+) \|`)

// Read reads the table from docs/performance.md, which is at path.
func Read(path string) (Table, error) {
	page, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	table := Table{}
	for _, cells := range row.FindAllStringSubmatch(string(page), -1) {
		var numbers [3]float64
		for i := range numbers {
			if numbers[i], err = strconv.ParseFloat(cells[2+i], 64); err != nil {
				return nil, fmt.Errorf("row %s: %w", cells[1], err)
			}
		}
		table[cells[1]] = term{numbers[0], numbers[1], numbers[2]}
	}
	return table, nil
}

// Sum adds the named rows, for pods that end over the time spread.
func (t Table) Sum(pods int, spread time.Duration, rows ...string) (calls float64, err error) {
	for _, name := range rows {
		term, found := t[name]
		if !found {
			return 0, fmt.Errorf("the manual has no row %s", name)
		}
		calls += term.perPod*float64(pods) + term.perJob + term.perSecond*spread.Seconds()
	}
	return calls, nil
}
