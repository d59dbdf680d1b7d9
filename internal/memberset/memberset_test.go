package memberset_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/podsteward/podsteward/internal/memberset"
)

func TestSmallSetsReadAsRanges(t *testing.T) {
	var s memberset.Set
	for _, m := range []int{70, 0, 1, 2, 8, 9} {
		s.Add(m)
	}
	assert.Equal(t, "0-2,8-9,70", s.String())
	assert.Equal(t, 6, s.Len())
}

func TestEverySetSurvivesItsStoredFormAndStaysSmall(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, size := range []int{1, 8, 9, 1000, 100_000} {
		for _, density := range []float64{0, 0.001, 0.5, 0.999, 1} {
			var s memberset.Set
			for i := range size {
				if rng.Float64() < density {
					s.Add(i)
				}
			}
			got, err := memberset.Parse(s.String(), size)
			require.NoError(t, err)
			assert.Equal(t, s, got)
			assert.Less(t, len(s.String()), 17_000)
		}
	}
}

func TestParseRefusesDamage(t *testing.T) {
	for _, text := range []string{"x", "1,", "-1", "3-1", "2,1", "1,1", "0-10", "0-99999999999", "bits:", "bits:!", "bits:AA", "bits:AAQ"} {
		_, err := memberset.Parse(text, 10)
		require.Error(t, err, text)
		assert.Equal(t, err, memberset.Scan(text, 10, nil), text)
	}
}

func TestASetAgreesWithAPlainListOfMembers(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for range 100 {
		size, adds := 1+rng.IntN(600), rng.Float64()
		var s, before memberset.Set
		has, had := make([]bool, size), make([]bool, size)
		for range 20 {
			for range rng.IntN(size + 1) {
				member := rng.IntN(size)
				if has[member] = rng.Float64() < adds; has[member] {
					s.Add(member)
				} else {
					s.Remove(member)
				}
			}
			var all, changed []int
			for member := range size {
				if has[member] {
					all = append(all, member)
				}
				if has[member] != had[member] {
					changed = append(changed, member)
				}
			}
			require.Equal(t, all, slices.Collect(s.All()))
			require.Equal(t, changed, slices.Collect(s.Differences(before)))
			require.Equal(t, len(all), s.Len())

			var err error
			before, err = memberset.Parse(s.String(), size)
			require.NoError(t, err)
			copy(had, has)
		}
	}
}

func TestLongRunsAreFoundWithinAnySpan(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	span := func() memberset.Span {
		first := rng.IntN(1000)
		return memberset.Span{First: first, End: first + 1 + rng.IntN(300)}
	}
	for range 2000 {
		var s memberset.Set
		s.AddSpan(span())
		s.AddSpan(span())
		within := span()
		want := len(slices.DeleteFunc(within.Members(), func(member int) bool { return !s.Has(member) }))
		require.Equal(t, want, s.Count(within))
		require.Equal(t, want == within.Len(), s.HasAll(within))
		require.Equal(t, want == within.Len(), memberset.Covers(s.String(), within.Members()))
	}
}
