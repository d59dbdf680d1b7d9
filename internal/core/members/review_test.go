package members_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/timestamp"
)

// reviewed returns the members that a review visits.
func reviewed(table *members.Table, at time.Time, mark func(*members.Row) members.Marks) (visited []int) {
	table.Review(members.Clock{Now: at}, func(m *members.Marker) {
		visited, m.Marks = append(visited, m.Row.Member), mark(m.Row)
	})
	slices.Sort(visited)
	return visited
}

func TestAReviewVisitsWhatChangedOrIsDueAndNothingElse(t *testing.T) {
	const size = 200
	rng := rand.New(rand.NewPCG(1, 2))
	table, at := tableOf(running(size), members.Policy{}), now
	until := make([]time.Time, size)
	mark := func(r *members.Row) members.Marks {
		if until[r.Member] = at.Add(time.Duration(1+rng.IntN(50)) * time.Second); rng.IntN(3) == 0 {
			until[r.Member] = time.Time{}
		}
		return members.Marks{Until: until[r.Member]}
	}
	require.Len(t, reviewed(table, at, mark), size)
	for version := range 300 {
		at = at.Add(time.Second)
		changed := rng.IntN(size)
		table.Shown(pod(changed, version+1))
		var want []int
		var next time.Time
		for member, due := range until {
			if next = timestamp.Earliest(next, due); member == changed || !due.IsZero() && !due.After(at) {
				want = append(want, member)
			}
		}
		require.Equal(t, next, table.NextDeadline())
		require.Equal(t, want, reviewed(table, at, mark))
	}
}

func TestFindingRowsByFlagAgreesWithAPlainScan(t *testing.T) {
	const size = 150
	rng := rand.New(rand.NewPCG(3, 4))
	table := tableOf(running(size), members.Policy{})
	rare := []members.Flags{members.NotInInformer, members.ToCreate, members.ToDeleteAfterOwners}
	flags := map[*members.Row]members.Flags{}
	mark := func(r *members.Row) members.Marks {
		if flags[r] = members.Present; rng.IntN(4) == 0 {
			flags[r] |= rare[rng.IntN(len(rare))]
		}
		return members.Marks{Flags: flags[r]}
	}
	var all []*members.Row
	for version := 1; version < 500; version++ {
		switch n := rng.IntN(size); {
		case rng.IntN(2) == 0:
			table.Shown(pod(n, version))
		case len(all) > size && rng.IntN(3) == 0:
			other := all[size+n%(len(all)-size)]
			table.Absent(other)
			delete(flags, other)
		default:
			table.Shown(pod(0, version, named("other-"+strconv.Itoa(n))))
		}
		reviewed(table, now, mark)
		all = table.First(members.Present, 2*size)
		require.Len(t, all, len(flags))

		flag, limit, failed := rare[rng.IntN(len(rare))], rng.IntN(20), rng.IntN(len(all))
		scan := func(rows []*members.Row) []*members.Row {
			return slices.DeleteFunc(slices.Clone(rows), func(r *members.Row) bool { return flags[r]&flag == 0 })
		}
		first, next := scan(all), scan(slices.Concat(all[failed+1:], all[:failed+1]))
		require.Equal(t, len(first), table.Count(flag))
		limit = min(limit, len(first))
		table.NoteFailure(all[failed])
		require.True(t, slices.Equal(first[:limit], table.First(flag, limit)))
		require.True(t, slices.Equal(next[:limit], table.Next(flag, limit)))
	}
}

func TestAClockConvertsBothWaysAndKeepsNever(t *testing.T) {
	clock := members.Clock{Now: now, Skew: time.Hour}
	assert.Equal(t, now.Add(time.Hour), clock.Server())
	assert.Equal(t, now, clock.Local(clock.Server()))
	assert.Zero(t, clock.Local(time.Time{}))
}
