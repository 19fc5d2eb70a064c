package llm

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"runtime"

	_ "modernc.org/sqlite" // the database/sql driver

	"pathfinder/internal/crash"
)

// database is a SQLite file whose users share transactions: a commit costs
// several times as much as a statement, and every request needs up to three.
// Nothing here takes a context, as an interrupt must not lose what was paid for.
type database struct {
	pool    *sql.DB
	jobs    chan job
	stopped chan struct{}
}

type job struct {
	work func(*transaction)
	done chan error
}

// jobBacklog is also the most jobs that share a transaction.
const jobBacklog = 256

func openDatabase(path string) (*database, error) {
	const pragmas = "_pragma=busy_timeout(30000)&_pragma=journal_mode(WAL)&_pragma=synchronous(NORMAL)&_pragma=wal_autocheckpoint(8000)"
	pool, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, OmitHost: true, RawQuery: pragmas}).String())
	if err != nil {
		return nil, err
	}
	conn, err := pool.Conn(context.Background())
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	d := &database{pool, make(chan job, jobBacklog), make(chan struct{})}
	crash.Go(func() { d.serve(&transaction{conn: conn, prepared: map[string]*sql.Stmt{}}) })
	return d, nil
}

// do returns once work is committed. The action names it in an error.
func (d *database) do(action string, work func(*transaction)) error {
	j := job{work, make(chan error, 1)}
	d.jobs <- j
	if err := <-j.done; err != nil {
		return fmt.Errorf("%s: %w", action, err)
	}
	return nil
}

func (d *database) serve(tx *transaction) {
	defer close(d.stopped)
	defer tx.close()
	var group []job
	for first := range d.jobs {
		runtime.Gosched() // lets those who are about to ask join in
		for group = append(group[:0], first); len(d.jobs) > 0 && len(group) < jobBacklog; {
			group = append(group, <-d.jobs)
		}
		err := tx.run(group)
		for _, j := range group {
			j.done <- err
		}
	}
}

// flush makes what is committed survive a power cut, and not only a crash.
func (d *database) flush() error {
	_, err := d.pool.Exec("PRAGMA wal_checkpoint(FULL)")
	return err
}

func (d *database) close() error {
	close(d.jobs)
	<-d.stopped
	return d.pool.Close()
}

// transaction keeps its first error, after which it does nothing and is rolled back.
type transaction struct {
	conn     *sql.Conn
	prepared map[string]*sql.Stmt
	err      error
	readOnly bool // it then takes no lock that a run would have to wait for
}

func (tx *transaction) run(group []job) error {
	if tx.readOnly {
		tx.exec("BEGIN")
	} else {
		tx.exec("BEGIN IMMEDIATE")
	}
	for _, j := range group {
		j.work(tx)
	}
	tx.exec("COMMIT")
	err := tx.err
	if err != nil {
		_, _ = tx.conn.ExecContext(context.Background(), "ROLLBACK") // fails if SQLite has done so itself
	}
	tx.err = nil
	return err
}

func (tx *transaction) prepare(query string) (statement *sql.Stmt, ok bool) {
	if statement = tx.prepared[query]; statement == nil && tx.err == nil {
		if statement, tx.err = tx.conn.PrepareContext(context.Background(), query); tx.err == nil {
			tx.prepared[query] = statement
		}
	}
	return statement, tx.err == nil
}

func (tx *transaction) exec(query string, args ...any) {
	if statement, ok := tx.prepare(query); ok {
		_, tx.err = statement.Exec(args...)
	}
}

// each scans every row of a query into columns, and then calls found.
func (tx *transaction) each(query string, args, columns []any, found func()) {
	statement, ok := tx.prepare(query)
	if !ok {
		return
	}
	var rows *sql.Rows
	if rows, tx.err = statement.Query(args...); tx.err != nil {
		return
	}
	defer rows.Close()
	for rows.Next() {
		if tx.err = rows.Scan(columns...); tx.err != nil {
			return
		}
		found()
	}
	tx.err = rows.Err()
}

// one scans a query's only row into columns, if it has one.
func (tx *transaction) one(query string, args []any, columns ...any) (found bool) {
	tx.each(query, args, columns, func() { found = true })
	return found
}

func (tx *transaction) close() {
	for _, statement := range tx.prepared {
		_ = statement.Close()
	}
	_ = tx.conn.Close()
}
