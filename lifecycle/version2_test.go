package lifecycle_test

import (
	"context"
	"encoding/json"
	"os"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/podsteward/podsteward/internal/memberset"
	"github.com/podsteward/podsteward/internal/replacements"
	"github.com/podsteward/podsteward/lifecycle"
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

func TestFormatVersion2OpensWhole(t *testing.T) {
	status, err := reader(t)(golden(t, 2))

	require.NoError(t, err)
	written, err := json.Marshal(status)
	require.NoError(t, err)
	assert.JSONEq(t, golden(t, 2), string(written))
	fields := reflect.ValueOf(status)
	for i := range fields.NumField() {
		assert.False(t, fields.Field(i).IsZero(), "%s is not in version 2: a new field needs a new version", fields.Type().Field(i).Name)
	}
}

func TestVersion1GainsNoField(t *testing.T) {
	var first, second map[string]json.RawMessage
	require.NoError(t, json.Unmarshal([]byte(golden(t, 1)), &first))
	require.NoError(t, json.Unmarshal([]byte(golden(t, 2)), &second))
	require.Greater(t, len(second), len(first))
	for field, value := range second {
		if first[field] == nil {
			_, err := reader(t)(strings.Replace(golden(t, 1), "{", `{"`+field+`":`+string(value)+",", 1))
			require.ErrorIs(t, err, lifecycle.ErrDamaged, field)
		}
	}
}

func TestADamagedFieldOfVersion2IsRefused(t *testing.T) {
	for good, bad := range map[string]string{
		`"Launched"`: `"Borrowed"`, `"gateLifted": "0-9"`: `"gateLifted": "0-64"`, `1/0/1=3-5`: `1/0=3-5`, `=10"`: `=64"`, `@1893456300`: `@soon`,
	} {
		_, err := reader(t)(strings.Replace(golden(t, 2), good, bad, 1))
		require.ErrorIs(t, err, lifecycle.ErrDamaged, bad)
	}
}

func TestTheLargestRecordsOfVersion2StayUnder64KiB(t *testing.T) {
	for members, gated := range map[int]bool{lifecycle.MaxMembers: false, 50_000: true} {
		status, err := reader(t)(golden(t, 2))
		require.NoError(t, err)
		var scattered memberset.Set
		for i := 1; i < members; i += 2 {
			scattered.Add(i)
		}
		status.Created, status.Finished, status.GateLifted = lifecycle.MemberSet(scattered.String()), lifecycle.MemberSet(scattered.String()), ""
		if gated {
			status.GateLifted = status.Created
		}
		word, sentence := strings.Repeat("<", 253), strings.Repeat("<", 1024) // JSON escapes each as six bytes
		status.Reason, status.Pod, status.Message, status.Blocked = word, word, sentence, sentence
		status.Incarnation, status.Submission = strings.Repeat("a", 63), strings.Repeat("a", 63)
		status.Replacements = strings.Repeat("1", replacements.MaxLen)
		stored, err := json.Marshal(status)
		require.NoError(t, err)
		assert.Less(t, len(stored), 64<<10, members)
	}
}

func TestARetryableFailureIsRecordedAndDecidesNothing(t *testing.T) {
	retry := lifecycle.Report{Submission: "s1", State: lifecycle.Failing, Retryable: true, Cause: lifecycle.Cause{Reason: "Lost"}}
	asked := after(t, start, retry)
	assert.Equal(t, lifecycle.Status{Version: 2, RetryRequested: true, Reason: "Lost", State: lifecycle.Pending},
		lifecycle.Status{Version: asked.Version, RetryRequested: asked.RetryRequested, Retryable: asked.Retryable, Reason: asked.Reason, State: asked.State})
	assert.Equal(t, asked, after(t, start, retry, retry))
	assert.False(t, after(t, start, retry, abort).RetryRequested)
	assert.Equal(t, after(t, start, preempt), after(t, start, preempt, retry), "a restart is under way")

	_, err := next(after(t, start, abort), retry)
	require.ErrorIs(t, err, lifecycle.ErrBackward)
}

func TestAResubmitWaitsForTheOutcomeAndIsRefusedForAnExternalJob(t *testing.T) {
	pending, external := after(t, start, report(lifecycle.Succeeded)), after(t, start)
	pending.Version, pending.OutcomeUndelivered = 2, true
	external.Version, external.PodOrigin = 2, "External"
	for _, status := range []lifecycle.Status{pending, external} {
		_, err := next(status, resubmit)
		require.ErrorIs(t, err, lifecycle.ErrBackward)
	}
}

func TestSuspensionMovesTheRunsStartOn(t *testing.T) {
	status := after(t, lifecycle.Open{Members: 1, Suspend: true})
	status.Version, status.DeadlineStart = 2, metav1.Unix(epoch.Unix()-60, 0)

	resumed, err := lifecycle.Transition(status, lifecycle.Open{From: lifecycle.Suspended, Submission: "s1", Members: 1}, epoch.Add(time.Hour), "s2")

	require.NoError(t, err)
	assert.Equal(t, time.Minute, resumed.Since.Sub(resumed.DeadlineStart.Time))
}

// FuzzReadStatus holds that what is accepted can be expanded, carried on, and read again as it is written.
func FuzzReadStatus(f *testing.F) {
	f.Add(golden(f, 1))
	f.Add(golden(f, 2))
	f.Add(`{"version":2,"incarnation":"a","run":1,"attempt":1,"submission":"a","state":"Pending","podOrigin":"External"}`)
	read := reader(f)
	f.Fuzz(func(t *testing.T, text string) {
		status, err := read(text)
		if err != nil || status.State == "" {
			return
		}
		_, err = replacements.Parse(status.Replacements, int(status.Members))
		require.NoError(t, err)
		require.LessOrEqual(t, max(status.Created.Len(), status.Finished.Len(), status.GateLifted.Len()), int(status.Members))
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
