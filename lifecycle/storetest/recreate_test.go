package storetest_test

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/go-logr/logr/funcr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/klog/v2"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/lifecycle/storetest"
)

// table is a store on UPDATE … SET version = version + 1 WHERE version = ?.
type table struct {
	// sequence takes versions from one counter for all rows, and upsert inserts any row that is missing.
	sequence, upsert bool

	mu     sync.Mutex
	rows   map[grouping.Job]lifecycle.Record
	writes int
}

func (s *table) Get(_ context.Context, job grouping.Job) (lifecycle.Record, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.rows[job], nil
}

func (s *table) Swap(_ context.Context, job grouping.Job, old lifecycle.Record, next lifecycle.Status) (lifecycle.Record, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	row, exists := s.rows[job]
	if row.Token != old.Token && (exists || !s.upsert) {
		return lifecycle.Record{}, lifecycle.ErrConflict
	}
	version, _ := strconv.Atoi(row.Token) // 0 for a missing row
	if s.sequence {
		version = s.writes
	}
	if s.rows == nil {
		s.rows = map[grouping.Job]lifecycle.Record{}
	}
	s.writes++
	s.rows[job] = lifecycle.Record{Status: next, Token: strconv.Itoa(version + 1)}
	return s.rows[job], nil
}

func (s *table) Delete(_ context.Context, job grouping.Job) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.rows, job)
	return nil
}

func checkWithLog(t *testing.T, store lifecycle.Store) (log string, err error) {
	var lines strings.Builder
	logger := funcr.New(func(_, line string) { lines.WriteString(line) }, funcr.Options{})
	err = storetest.Check(klog.NewContext(t.Context(), logger), store, job, other)
	return lines.String(), err
}

func TestCheckCatchesAVersionThatCountsFromOneAgain(t *testing.T) {
	err := storetest.Check(t.Context(), &table{}, job, other)
	assert.EqualError(t, err, "storetest: a deleted record never matches its successor: "+
		`a swap from the deleted record, with token "1", won after write 1 of its successor`)
}

func TestCheckCatchesASwapThatBringsADeletedRecordBack(t *testing.T) {
	assert.ErrorContains(t, storetest.Check(t.Context(), &table{sequence: true, upsert: true}, job, other), "brought it back")
}

func TestCheckPassesAVersionThatNeverRepeats(t *testing.T) {
	store := &table{sequence: true}
	log, err := checkWithLog(t, store)
	require.NoError(t, err)
	assert.Empty(t, log)
	assert.Len(t, store.rows, 2, "both records are left behind")
}

// deleting gives a store another Delete.
type deleting struct {
	lifecycle.Store
	err error
}

func (d deleting) Delete(context.Context, grouping.Job) error { return d.err }

func TestCheckSaysWhenItCannotMakeARecordAgain(t *testing.T) {
	for reason, store := range map[string]lifecycle.Store{
		"the store has no method Delete": struct{ lifecycle.Store }{&table{}},
		"delete: forbidden":              deleting{&table{}, errors.New("forbidden")},
		"after a delete":                 deleting{&table{}, nil},
	} {
		log, err := checkWithLog(t, store)
		require.NoError(t, err, reason)
		assert.Contains(t, log, "not checked: that a deleted record never matches its successor")
		assert.Contains(t, log, reason)
	}
}
