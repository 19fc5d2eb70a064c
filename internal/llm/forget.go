package llm

import (
	"errors"
	"path/filepath"
)

// Forget deletes all the replies of a locked store, and returns their number and size.
// What was spent stays counted, and a batch under way is still collected.
func Forget(storeDir string, dryRun bool) (replies int, bytes int64, err error) {
	store, err := openStore(filepath.Join(storeDir, storeFile))
	if err != nil {
		return 0, 0, err
	}
	defer func() { err = errors.Join(err, store.close()) }()
	err = store.do("delete the replies", func(tx *transaction) {
		tx.one("SELECT count(*), coalesce(sum(octet_length(text)), 0) FROM (SELECT text FROM replies UNION ALL SELECT text FROM pulled)", nil, &replies, &bytes)
		if !dryRun {
			tx.exec("DELETE FROM replies; DELETE FROM pulled")
		}
	})
	if err == nil && !dryRun {
		_, err = store.pool.Exec("VACUUM") // or their text would stay in the file
	}
	return replies, bytes, err
}
