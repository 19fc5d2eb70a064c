package llm

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"path/filepath"
)

// Replies from another team lie apart from those that were bought here, so they
// can replace none. They are found by the request alone, which names the model:
// the address of that team's server is their secret, and of no use to us.
const pulledSchema = `
CREATE TABLE IF NOT EXISTS pulled (
	body    BLOB PRIMARY KEY, -- SHA-256 of the request's body
	finish  TEXT NOT NULL,
	refusal TEXT NOT NULL,
	text    TEXT NOT NULL
);`

// Shared is a reply as it travels between teams.
type Shared struct {
	Body    []byte `json:"request"` // the SHA-256 of its body
	Finish  string `json:"finish"`
	Refusal string `json:"refusal,omitempty"`
	Text    string `json:"text"`
}

func (tx *transaction) pulledReply(body []byte) (r reply, found bool) {
	found = tx.one("SELECT text, refusal, finish FROM pulled WHERE body = ?", []any{body}, &r.text, &r.refusal, &r.finish)
	return r, found
}

// citation names a request in a row's receipt: by its key, and then by its body's hash.
func citation(key requestKey, body [sha256.Size]byte) string {
	return base64.RawStdEncoding.EncodeToString(append(key[:], body[:]...))
}

// Replies is a store's replies, open for sharing. It is safe for concurrent use.
type Replies struct{ store *database }

// OpenReplies opens those of a store.
func OpenReplies(storeDir string) (*Replies, error) {
	store, err := openStore(filepath.Join(storeDir, storeFile))
	return &Replies{store}, err
}

// Close closes them.
func (s *Replies) Close() error { return s.store.close() }

// Cited returns the replies that receipts name. A request that the endpoint turned
// down has none.
func (s *Replies) Cited(citations []string) (all []Shared, err error) {
	err = s.store.do("read stored replies", func(tx *transaction) {
		for _, cited := range citations {
			hashes, err := base64.RawStdEncoding.DecodeString(cited)
			if err != nil || len(hashes) != 2*sha256.Size {
				continue // another service's
			}
			body := hashes[sha256.Size:]
			r, found := tx.reply(requestKey(hashes), 0)
			if !found {
				r, found = tx.pulledReply(body)
			}
			if found {
				all = append(all, Shared{Body: body, Finish: r.finish, Refusal: r.refusal, Text: r.text})
			}
		}
	})
	return all, err
}

// Add stores another team's replies, for nothing, and returns how many are new.
func (s *Replies) Add(replies []Shared) (added int, err error) {
	for _, r := range replies {
		if len(r.Body) != sha256.Size {
			return 0, fmt.Errorf("a reply names its request by %d bytes, and not by a SHA-256", len(r.Body))
		}
	}
	err = s.store.do("store pulled replies", func(tx *transaction) {
		for _, r := range replies {
			if tx.one("INSERT OR IGNORE INTO pulled VALUES (?, ?, ?, ?) RETURNING 1", []any{r.Body, r.Finish, r.Refusal, r.Text}, new(int)) {
				added++
			}
		}
	})
	return added, err
}
