package main

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/go-logr/logr/funcr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/klog/v2"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle/storetest"
)

// resubmitting lets storetest delete a row, as an administrator might, and submit its run again.
type resubmitting struct{ store }

func (s resubmitting) Delete(ctx context.Context, job grouping.Job) error {
	if _, err := s.ExecContext(ctx, `DELETE FROM runs WHERE project = ? AND uid = ?`, job.Project, job.Name); err != nil {
		return err
	}
	return s.insert(ctx, job, run{})
}

func tempStore(t *testing.T, name string) store {
	s := openStore(filepath.Join(t.TempDir(), name))
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

func TestTheStoreKeepsTheContract(t *testing.T) {
	s := resubmitting{tempStore(t, "runs.db")}
	jobs := []grouping.Job{{Project: "a", Name: "train"}, {Project: "b", Name: "train"}, {Project: "c", Name: "'; DROP TABLE runs; --"}}
	for _, job := range jobs {
		require.NoError(t, s.insert(t.Context(), job, run{}))
	}
	nothingUnchecked := funcr.New(func(_, line string) { t.Error(line) }, funcr.Options{})
	assert.NoError(t, storetest.Check(klog.NewContext(t.Context(), nothingUnchecked), s, jobs[0], jobs[1]))
	assert.NoError(t, storetest.CheckVersion2(t.Context(), s, jobs[2]))
}

func TestTheDatabasesPathIsNoURL(t *testing.T) {
	const name = "my runs?mode=memory#100%.db"
	var path string
	require.NoError(t, tempStore(t, name).QueryRow(`SELECT file FROM pragma_database_list`).Scan(&path))
	assert.Equal(t, name, filepath.Base(path))
	_, err := os.Stat(path)
	assert.NoError(t, err)
}
