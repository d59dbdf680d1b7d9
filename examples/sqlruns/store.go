package main

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"errors"
	"net/url"
	"os"

	_ "modernc.org/sqlite"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
)

// store is a lifecycle.Store on the table of runs. Only insert adds a row; without one, a read gives sql.ErrNoRows.
type store struct{ *sql.DB }

func openStore(path string) store {
	check(must(os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o644)).Close()) // the driver words every cause as "out of memory"
	db := must(sql.Open("sqlite", "file:"+url.PathEscape(path)+"?_pragma=busy_timeout(10000)"))
	db.SetMaxOpenConns(1) // SQLite has one writer at a time
	must(db.Exec(`CREATE TABLE IF NOT EXISTS runs (project, uid, spec, token, status DEFAULT '{}', ended DEFAULT FALSE, PRIMARY KEY (project, uid))`))
	return store{db}
}

func (s store) insert(ctx context.Context, job grouping.Job, r run) error {
	return changedRow(s.ExecContext(ctx, `INSERT INTO runs (project, uid, spec, token) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING`,
		job.Project, job.Name, string(must(json.Marshal(r))), rand.Text()))
}

func (s store) read(ctx context.Context, job grouping.Job) (r run, record lifecycle.Record, err error) {
	var spec, status []byte
	row := s.QueryRowContext(ctx, `SELECT spec, status, token FROM runs WHERE project = ? AND uid = ?`, job.Project, job.Name)
	if err = row.Scan(&spec, &status, &record.Token); err == nil {
		err = errors.Join(json.Unmarshal(spec, &r), json.Unmarshal(status, &record.Status))
	}
	return r, record, err
}

func (s store) Get(ctx context.Context, job grouping.Job) (lifecycle.Record, error) {
	_, record, err := s.read(ctx, job)
	return record, err
}

// Swap draws each token at random: a counter would start again in a re-created row, and match a stale writer's.
func (s store) Swap(ctx context.Context, job grouping.Job, old lifecycle.Record, next lifecycle.Status) (lifecycle.Record, error) {
	record := lifecycle.Record{Status: next, Token: rand.Text()}
	return record, changedRow(s.ExecContext(ctx, `UPDATE runs SET status = ?, ended = ?, token = ? WHERE project = ? AND uid = ? AND token = ?`,
		string(must(json.Marshal(next))), next.State.Terminal(), record.Token, job.Project, job.Name, old.Token))
}

func (s store) eachUnended(ctx context.Context, namespace string, visit func(grouping.Job)) error {
	rows, err := s.QueryContext(ctx, `SELECT project, uid FROM runs WHERE NOT ended`)
	if err != nil {
		return err
	}
	for job := (grouping.Job{Namespace: namespace}); rows.Next(); visit(job) {
		err = errors.Join(err, rows.Scan(&job.Project, &job.Name))
	}
	return errors.Join(err, rows.Err())
}

func changedRow(result sql.Result, err error) error {
	if err == nil && must(result.RowsAffected()) == 0 { // SQLite always knows the count
		return lifecycle.ErrConflict
	}
	return err
}
