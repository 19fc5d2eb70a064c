package llm

import (
	"errors"
	"fmt"
	"time"

	"pathfinder/internal/stored"
)

// The reply store holds every reply, what each llm block has spent, and the
// batches that have not been collected.
const (
	storeFile    = "replies.db"
	storeVersion = 1
)

const storeSchema = `
CREATE TABLE IF NOT EXISTS replies (
	request       BLOB PRIMARY KEY, -- SHA-256 of the endpoint and the request's body
	stored        INTEGER NOT NULL, -- Unix nanoseconds
	model         TEXT NOT NULL,
	task          TEXT NOT NULL,    -- the name of the reply's schema
	repair        INTEGER NOT NULL, -- 0 for a first request
	request_bytes INTEGER NOT NULL,
	input_tokens  INTEGER NOT NULL,
	output_tokens INTEGER NOT NULL,
	finish        TEXT NOT NULL,
	refusal       TEXT NOT NULL,
	text          TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS spending (account TEXT PRIMARY KEY, usd REAL NOT NULL);
CREATE TABLE IF NOT EXISTS uses (
	account  TEXT NOT NULL,
	endpoint TEXT NOT NULL,
	model    TEXT NOT NULL,
	PRIMARY KEY (account, endpoint, model)
);
CREATE TABLE IF NOT EXISTS batches (
	tag          TEXT PRIMARY KEY, -- ours, and in the batch's metadata
	id           TEXT NOT NULL,    -- the endpoint's; empty until it is known
	created      INTEGER NOT NULL, -- Unix seconds
	endpoint     TEXT NOT NULL,
	account      TEXT NOT NULL,
	stage        TEXT NOT NULL,
	model        TEXT NOT NULL,
	input_price  REAL NOT NULL,
	output_price REAL NOT NULL
);
CREATE TABLE IF NOT EXISTS batched (
	request       BLOB PRIMARY KEY,
	tag           TEXT NOT NULL,
	task          TEXT NOT NULL,
	repair        INTEGER NOT NULL,
	request_bytes INTEGER NOT NULL,
	reserved_usd  REAL NOT NULL
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS batched_by_tag ON batched (tag);`

func openStore(path string) (*database, error) {
	action := "open the reply store " + path
	d, err := openDatabase(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", action, err)
	}
	err = d.do(action, func(tx *transaction) {
		var version int
		if tx.one("PRAGMA user_version", nil, &version); version != 0 { // as in a new file
			tx.err = stored.CheckFormat(version, storeVersion)
		}
		tx.exec(fmt.Sprintf("%s %s PRAGMA user_version = %d", storeSchema, pulledSchema, storeVersion))
	})
	if err != nil {
		return nil, errors.Join(err, d.close())
	}
	return d, nil
}

// reply finds a reply that was stored no earlier than since, in Unix nanoseconds.
func (tx *transaction) reply(key requestKey, since int64) (r reply, found bool) {
	found = tx.one("SELECT text, refusal, finish FROM replies WHERE request = ? AND stored >= ?", []any{key[:], since}, &r.text, &r.refusal, &r.finish)
	return r, found
}

func (tx *transaction) putReply(model string, t ticket, r reply) {
	tx.exec("INSERT OR REPLACE INTO replies VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		t.key[:], time.Now().UnixNano(), model, t.task, t.repair, t.bytes, r.inputTokens, r.outputTokens, r.finish, r.refusal, r.text)
}

func (tx *transaction) spent(account string) (usd float64) {
	tx.one("SELECT usd FROM spending WHERE account = ?", []any{account}, &usd)
	return usd
}

func (tx *transaction) spend(account string, usd float64) {
	if usd != 0 {
		tx.exec("INSERT INTO spending VALUES (?, ?) ON CONFLICT DO UPDATE SET usd = usd + excluded.usd", account, usd)
	}
}

func (tx *transaction) noteUse(account, endpoint, model string) {
	tx.exec("INSERT OR IGNORE INTO uses VALUES (?, ?, ?)", account, endpoint, model)
}

// accountsLike lists the other accounts that have used this model, or one that account has.
func (tx *transaction) accountsLike(account, endpoint, model string) (all []string) {
	var name string
	tx.each(`SELECT DISTINCT account FROM uses WHERE account != ?1 AND (endpoint, model) IN
		(SELECT ?2, ?3 UNION SELECT endpoint, model FROM uses WHERE account = ?1) ORDER BY account`,
		[]any{account, endpoint, model}, []any{&name}, func() { all = append(all, name) })
	return all
}

// batch is a batch that has been paid for, at worst, and not collected.
type batch struct {
	tag, id                         string
	created                         int64
	endpoint, account, stage, model string
	price                           Price
}

func (tx *transaction) putBatch(b batch, tickets []ticket) {
	tx.exec("INSERT INTO batches VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
		b.tag, b.id, b.created, b.endpoint, b.account, b.stage, b.model, b.price.Input, b.price.Output)
	for _, t := range tickets {
		tx.exec("INSERT OR REPLACE INTO batched VALUES (?, ?, ?, ?, ?, ?)", t.key[:], b.tag, t.task, t.repair, t.bytes, t.worst)
	}
	tx.spend(b.account, worstOf(tickets))
}

func (tx *transaction) nameBatch(tag, id string) {
	tx.exec("UPDATE batches SET id = ? WHERE tag = ?", id, tag)
}

// batches lists those at an endpoint, oldest first.
func (tx *transaction) batches(endpoint string) (all []batch) {
	b := batch{endpoint: endpoint}
	tx.each("SELECT tag, id, created, account, stage, model, input_price, output_price FROM batches WHERE endpoint = ? ORDER BY rowid", []any{endpoint},
		[]any{&b.tag, &b.id, &b.created, &b.account, &b.stage, &b.model, &b.price.Input, &b.price.Output}, func() { all = append(all, b) })
	return all
}

// batchOf returns the tag of the batch that holds a request, or "".
func (tx *transaction) batchOf(key requestKey) (tag string) {
	tx.one("SELECT tag FROM batched WHERE request = ?", []any{key[:]}, &tag)
	return tag
}

func (tx *transaction) ticketsOf(tag string) (all []ticket) {
	var t ticket
	var key []byte
	tx.each("SELECT request, task, repair, request_bytes, reserved_usd FROM batched WHERE tag = ?", []any{tag},
		[]any{&key, &t.task, &t.repair, &t.bytes, &t.worst}, func() {
			copy(t.key[:], key)
			all = append(all, t)
		})
	return all
}

// closeBatch replaces a batch's reservation with its cost, and returns the
// difference. Closing it again changes nothing.
func (tx *transaction) closeBatch(b batch, cost float64) (change float64) {
	if !tx.one("DELETE FROM batches WHERE tag = ? RETURNING tag", []any{b.tag}, new(string)) {
		return 0
	}
	change = cost - worstOf(tx.ticketsOf(b.tag))
	tx.exec("DELETE FROM batched WHERE tag = ?", b.tag)
	tx.spend(b.account, change)
	return change
}

// history sums up a model's stored replies that came with their usage, by task.
func (tx *transaction) history(model string) map[string]history {
	all := map[string]history{}
	var task string
	var h history
	tx.each(`SELECT task, count(*), total(repair = 0), total(request_bytes), total(input_tokens), total(output_tokens)
		FROM replies WHERE model = ? AND input_tokens > 0 GROUP BY task`, []any{model},
		[]any{&task, &h.requests, &h.firstRequests, &h.bytes, &h.inputTokens, &h.outputTokens}, func() { all[task] = h })
	return all
}
