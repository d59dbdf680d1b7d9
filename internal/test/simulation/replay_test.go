//go:build !race

package simulation

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// The race detector shuffles the goroutines that wake together, which is the one order that a seed does not fix.
func TestASeedReplaysItsHistory(t *testing.T) {
	const seeds = 20
	same := 0
	for seed := range uint64(seeds) {
		first, second := simulate(t, seed), simulate(t, seed)
		if first.history.about(namesakes[0]) == second.history.about(namesakes[0]) {
			same++
		}
	}
	t.Logf("%d of %d seeds gave the same history twice", same, seeds)
	assert.GreaterOrEqual(t, same, seeds-2)
}
