package lifecycle_test

import (
	"context"
	"encoding/json"
	"math"
	"os"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/podsteward/podsteward/internal/layout"
	"github.com/podsteward/podsteward/internal/memberset"
	"github.com/podsteward/podsteward/internal/replacements"
	"github.com/podsteward/podsteward/internal/statusformat"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/lifecycle/jobstatus"
)

// reader returns a function that reads a stored status as a ConfigMapStore does.
func reader(t testing.TB) func(text string) (lifecycle.Status, error) {
	t.Helper()
	store, err := lifecycle.NewConfigMapStore(fake.NewClientset().CoreV1(), lifecycle.ConfigMapOptions{})
	require.NoError(t, err)
	return func(text string) (lifecycle.Status, error) {
		record, err := store.WithCache(func(context.Context, types.NamespacedName) (*corev1.ConfigMap, error) {
			return holding(text), nil
		}).GetCached(context.Background(), job)
		return record.Status, err
	}
}

func golden(t testing.TB, version int) string {
	t.Helper()
	text, err := os.ReadFile("testdata/status-v" + strconv.Itoa(version) + ".json")
	require.NoError(t, err)
	return string(text)
}

func TestEachVersionOpensWhole(t *testing.T) {
	for version := 1; version <= 3; version++ {
		status, err := reader(t)(golden(t, version))
		require.NoError(t, err)
		written, err := json.Marshal(status)
		require.NoError(t, err)
		assert.JSONEq(t, golden(t, version), string(written))

		// An upgrade changes the version, and otherwise only adds fields.
		upgraded, err := json.Marshal(status.Upgraded())
		require.NoError(t, err)
		_, err = reader(t)(string(upgraded))
		require.NoError(t, err)
		for field, value := range fieldsOf(t, string(written)) {
			if field != "version" {
				assert.Equal(t, value, fieldsOf(t, string(upgraded))[field], field)
			}
		}
	}
}

func fieldsOf(t *testing.T, text string) (fields map[string]json.RawMessage) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &fields))
	return fields
}

func TestVersion3HasEveryField(t *testing.T) {
	assert.Len(t, fieldsOf(t, golden(t, 3)), reflect.TypeFor[lifecycle.Status]().NumField(), "a new field needs a new version")
}

func TestAnEarlierVersionGainsNoField(t *testing.T) {
	for version := 1; version <= 2; version++ {
		had := fieldsOf(t, golden(t, version))
		for field, value := range fieldsOf(t, golden(t, 3)) {
			if had[field] == nil {
				_, err := reader(t)(strings.Replace(golden(t, version), "{", `{"`+field+`":`+string(value)+",", 1))
				require.ErrorIs(t, err, lifecycle.ErrDamaged, field)
			}
		}
	}
}

func TestAnUpgradeKeepsWhatWasSpent(t *testing.T) {
	status, err := reader(t)(golden(t, 2))
	require.NoError(t, err)
	status = status.Upgraded()
	assert.Equal(t, jobstatus.Totals{Failures: 8, Restarts: 3, Retries: lifecycle.Retries{User: 2, Infrastructure: 6}}, status.Totals)
	assert.EqualValues(t, 2, status.LastEpoch)
}

func TestADamagedFieldIsRefused(t *testing.T) {
	for good, bad := range map[string]string{
		`"Launched"`: `"Borrowed"`, `"gateLifted": "0-9"`: `"gateLifted": "0-64"`, `1/0/1/Disrupted=3-5`: `1/0=3-5`, `=10"`: `=64"`, `@1893456300`: `@soon`,
		`worker=63`: `worker=62`, `driver=`: `Driver=`, `member=7`: `member=x`, `"firstAttempt": 2`: `"firstAttempt": 0`, `"failed": "2"`: `"failed": "64"`,
	} {
		require.Contains(t, golden(t, 3), good)
		_, err := reader(t)(strings.Replace(golden(t, 3), good, bad, 1))
		require.ErrorIs(t, err, lifecycle.ErrDamaged, bad)
	}
}

// largest returns a status of that size whose text is as long as a writer can make it, and a set that takes the most room.
func largest(t *testing.T, members int) (lifecycle.Status, lifecycle.MemberSet) {
	t.Helper()
	var scattered memberset.Set
	for i := 1; i < members; i += 2 {
		scattered.Add(i)
	}
	text, set := strings.Repeat(`"`, 5000), lifecycle.MemberSet(scattered.String()) // JSON doubles it
	texts := after(t, start, lifecycle.Restart{Submission: "s1", Cause: lifecycle.Cause{Reason: text, Message: text, Pod: text}},
		lifecycle.Block{Submission: "s1", State: lifecycle.Restarting, Message: strings.Repeat("<", 5000)})
	status, err := reader(t)(golden(t, 3))
	require.NoError(t, err)
	status.Reason, status.Pod, status.Message, status.Blocked = texts.Reason, texts.Pod, texts.Message, texts.Message
	require.LessOrEqual(t, len(texts.Blocked)*6, 2*len(texts.Message))
	status.Incarnation, status.Submission = strings.Repeat("a", 63), strings.Repeat("a", 63)
	for range 10 {
		status.RecentFailures = status.RecentFailures.With(jobstatus.Failure{Kind: text, Member: members, Pod: text, Node: text, ExitCode: math.MinInt32})
	}
	status.Members, status.Created, status.Finished = int32(members), set, set
	return status, set
}

func TestTheLargestFlatRecordsStayUnder64KiB(t *testing.T) {
	for members, gated := range map[int]bool{lifecycle.MaxMembers: false, 50_000: true} {
		status, set := largest(t, members)
		if status.Groups, status.GateLifted = "", ""; gated {
			status.GateLifted = set
		}
		status.Failed = lifecycle.MemberSet(strings.Repeat("1", statusformat.MaxFlatFailed))
		status.Replacements = strings.Repeat("1", replacements.Room(false))
		stored, err := json.Marshal(status)
		require.NoError(t, err)
		assert.Less(t, len(stored), 64<<10, members)
	}
}

func TestTheLargestRecordWithGroupsStaysUnder256KiBAndHolds2000Histories(t *testing.T) {
	status, set := largest(t, lifecycle.MaxMembers)
	status.GateLifted, status.Failed = set, set
	status.Groups = strings.Repeat(strings.Repeat("g", 63)+"=100000/100000+;", layout.MaxGroups)
	status.Replacements = strings.Repeat("1", replacements.Room(true))
	stored, err := json.Marshal(status)
	require.NoError(t, err)
	assert.Less(t, len(stored), 256<<10)

	histories := map[int]replacements.Entry{}
	for i := range 2000 {
		histories[lifecycle.MaxMembers-1-i] = replacements.Entry{
			Epoch: 9999, User: 999, Infrastructure: 999, NotBefore: epoch.Unix() + int64(i), Kind: strings.Repeat("K", replacements.MaxKind),
		}
	}
	_, err = replacements.Parse(replacements.Runs{}.With(histories).String(), lifecycle.MaxMembers, replacements.Room(true)*31/32)
	assert.NoError(t, err)
}

func TestARetryableFailureIsRecordedAndDecidesNothing(t *testing.T) {
	retry := lifecycle.Report{Submission: "s1", State: lifecycle.Failing, Retryable: true, Cause: lifecycle.Cause{Reason: "Lost"}}
	asked := after(t, start, retry)
	assert.Equal(t, lifecycle.Status{Version: 3, RetryRequested: true, Reason: "Lost", State: lifecycle.Pending},
		lifecycle.Status{Version: asked.Version, RetryRequested: asked.RetryRequested, Retryable: asked.Retryable, Reason: asked.Reason, State: asked.State})
	assert.Equal(t, asked, after(t, start, retry, retry))
	assert.False(t, after(t, start, retry, abort).RetryRequested)
	assert.Equal(t, after(t, start, preempt), after(t, start, preempt, retry), "a restart is under way")

	_, err := next(after(t, start, abort), retry)
	require.ErrorIs(t, err, lifecycle.ErrBackward)
}

func TestAResubmitWaitsForTheOutcomeAndIsRefusedForAnExternalJob(t *testing.T) {
	pending, external := after(t, start, report(lifecycle.Succeeded)), after(t, start)
	pending.OutcomeUndelivered, external.PodOrigin = true, "External"
	for _, status := range []lifecycle.Status{pending, external} {
		_, err := next(status, resubmit)
		require.ErrorIs(t, err, lifecycle.ErrBackward)
	}
}

// FuzzReadStatus holds that what is accepted can be expanded, carried on, and read again as it is written.
func FuzzReadStatus(f *testing.F) {
	f.Add(golden(f, 1))
	f.Add(golden(f, 2))
	f.Add(golden(f, 3))
	f.Add(`{"version":2,"incarnation":"a","run":1,"attempt":1,"submission":"a","state":"Pending","podOrigin":"External"}`)
	read := reader(f)
	f.Fuzz(func(t *testing.T, text string) {
		status, err := read(text)
		if err != nil || status.State == "" {
			return
		}
		_, err = replacements.Parse(status.Replacements, int(status.Members), replacements.Room(true))
		require.NoError(t, err)
		require.LessOrEqual(t, max(status.Created.Len(), status.Finished.Len(), status.GateLifted.Len(), status.Failed.Len()), int(status.Members), replacements.Room(true))
		require.NoError(t, status.Upgraded().Validate())
		require.Equal(t, status.RecentFailures == "", len(status.RecentFailures.All()) == 0)
		blocked, err := lifecycle.Transition(status, lifecycle.Block{Submission: status.Submission, State: status.State, Message: text}, epoch, "next")
		require.NoError(t, err)

		written, err := json.Marshal(blocked)
		require.NoError(t, err)
		again, err := read(string(written))
		require.NoError(t, err)
		rewritten, err := json.Marshal(again)
		require.NoError(t, err)
		require.Equal(t, string(written), string(rewritten))
	})
}
