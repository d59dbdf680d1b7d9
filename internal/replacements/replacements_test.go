package replacements_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/podsteward/podsteward/internal/replacements"
)

func TestMembersWithEqualEntriesShareAGroup(t *testing.T) {
	once, waiting := replacements.Entry{Epoch: 1, Infrastructure: 1}, replacements.Entry{Epoch: 3, User: 2, Infrastructure: 1, NotBefore: 1800000000}
	for text, members := range map[string]map[int]replacements.Entry{
		"":                               {},
		"1/0/1=0-2,7":                    {0: once, 1: once, 2: once, 7: once},
		"3/2/1@1800000000=1;1/0/1=4,9":   {1: waiting, 4: once, 9: once},
		"1/0/1=0,9;3/2/1@1800000000=5-6": {0: once, 5: waiting, 6: waiting, 9: once},
	} {
		assert.Equal(t, text, replacements.Runs{}.With(members).String())
		parsed, err := replacements.Parse(text, 10, replacements.Room(false))
		require.NoError(t, err)
		assert.Empty(t, parsed.Differences(replacements.Runs{}.With(members)))
	}
}

func TestAnyReplacementsSurviveTheirStoredForm(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		size, members := 1+rng.IntN(3000), map[int]replacements.Entry{}
		for range rng.IntN(size + 1) {
			members[rng.IntN(size)] = replacements.Entry{Epoch: 1 + rng.IntN(2), User: rng.Int32N(2), NotBefore: rng.Int64N(2) << 31}
		}
		parsed, err := replacements.Parse(replacements.Runs{}.With(members).String(), size, replacements.Room(false))
		require.NoError(t, err)
		require.Len(t, parsed.Differences(nil), len(members))
		for member, entry := range members {
			require.Equal(t, entry, parsed.At(member))
		}
	}
}

func TestDamageIsRefused(t *testing.T) {
	for _, text := range []string{
		";", "1/0/1", "1/0/1=", "=0", "1/0=0", "1/0/1/Kind/0=0", "0/0/0=0", "1/-1/0=0", "1/0/x=0", "1/0/4294967297=0",
		"1/0/1@=0", "1/0/1@-5=0", "1/0/1=10", "1/0/1=2,1", "1/0/1=0;", "1/0/1=0-3;2/0/1=3", strings.Repeat("1/0/1=0;", replacements.Room(true)) + "1/0/1=0",
	} {
		_, err := replacements.Parse(text, 10, replacements.Room(false))
		require.Error(t, err, "%.40s", text)
	}
	_, err := replacements.Parse("1/0/1=0", 10, 6)
	require.ErrorContains(t, err, "may take 6")
}

func TestEditsOverruleAndRemove(t *testing.T) {
	runs := replacements.Read("1/0/1=0-9")
	edited := runs.With(map[int]replacements.Entry{3: {}, 4: {Epoch: 2}, 10: runs.At(0)})
	assert.Equal(t, "1/0/1=0-2,5-10;2/0/0=4", edited.String())
	assert.Equal(t, []int{3, 4, 10}, edited.Differences(runs))
}
