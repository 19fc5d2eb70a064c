package executor

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"pathfinder/internal/device"
	"pathfinder/internal/stored"
)

const (
	format = 1

	orderFile     = "task.json"
	receiptFile   = "receipt"
	cancelledFile = "cancelled" // by a run, and so not by a person
)

// Piece is the least work that is kept: a shard, or a whole training.
type Piece struct {
	Key   string          `json:"key"`
	Rows  int             `json:"rows"`
	Input json.RawMessage `json:"input"`
}

// order is what an array is to do.
type order struct {
	Format  int             `json:"format"`
	Queue   string          `json:"queue"`
	Owner   string          `json:"owner"`
	Site    device.Site     `json:"site"`
	Latency float64         `json:"latency"`
	Recipe  json.RawMessage `json:"recipe"`
	Tasks   [][]Piece       `json:"tasks"`
}

// note is how a task stands, in its own words.
type note struct {
	Start    string                     `json:"start"`  // differs each time that the task is started
	Starts   int                        `json:"starts"` // counts them, so that an earlier one gives way
	Host     string                     `json:"host"`
	Lines    []string                   `json:"lines"` // for the user
	Progress Progress                   `json:"progress"`
	Outputs  map[string]json.RawMessage `json:"outputs"`  // by key, over all its starts
	Advanced bool                       `json:"advanced"` // this start's work will not have to be done again
	Ending   ending                     `json:"ending"`
}

type ending string

const (
	finished ending = "finished"
	failed   ending = "failed"
	stopped  ending = "stopped" // by a signal, so its queue may start it again
)

// folder holds all about one array.
type folder struct {
	dir string
	order
}

func workDir(store string) string     { return filepath.Join(store, "jobs", "work") }
func logsDir(store string) string     { return filepath.Join(store, "jobs", "logs") }
func programsDir(store string) string { return filepath.Join(store, "jobs", "programs") }

func (f *folder) name() string { return filepath.Base(f.dir) }

func (f *folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f *folder) notePath(index int) string { return f.path(strconv.Itoa(index) + ".json") }

var unsafeInName = regexp.MustCompile(`[^\w.-]+`)

func newFolder(store, title string, o order) (*folder, error) {
	title = strings.Trim(unsafeInName.ReplaceAllString(title, "-"), "-")
	name := fmt.Sprintf("%s%.60s-%.10s", NamePrefix, title, strings.ToLower(rand.Text()))
	f := &folder{filepath.Join(workDir(store), name), o}
	if err := errors.Join(os.MkdirAll(f.dir, 0o777), os.MkdirAll(logsDir(store), 0o777)); err != nil {
		return nil, err
	}
	return f, writeJSON(f.path(orderFile), o)
}

func readFolder(dir string) (*folder, error) {
	f := &folder{dir: dir}
	data, err := os.ReadFile(f.path(orderFile))
	if err != nil {
		return nil, err
	}
	if err := stored.DecodeJSON(data, format, &f.order); errors.Is(err, stored.ErrNewer) {
		return nil, fmt.Errorf("%s: %w", f.path(orderFile), err)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w; cancel the job %s and delete its folder", f.path(orderFile), err, f.name())
	}
	return f, nil
}

// readFolders lists what earlier runs left. A folder with no order was never submitted.
func readFolders(store string) (folders []*folder, _ error) {
	entries, _ := os.ReadDir(workDir(store)) // most stores have none
	for _, entry := range entries {
		f, err := readFolder(filepath.Join(workDir(store), entry.Name()))
		if err == nil {
			folders = append(folders, f)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return folders, nil
}

// lockReceipt waits for any process that is still submitting the array, as one may
// be whose run was killed.
func (f *folder) lockReceipt() (*os.File, error) {
	receipt, err := os.OpenFile(f.path(receiptFile), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(receipt.Fd()), unix.LOCK_EX); err != nil {
		return nil, errors.Join(fmt.Errorf("lock %s: %w", receipt.Name(), err), receipt.Close())
	}
	return receipt, nil
}

// awaitSubmission returns once the array is in its queue, or never will be.
func (f *folder) awaitSubmission() error {
	receipt, err := f.lockReceipt()
	if err != nil {
		return err
	}
	return receipt.Close()
}

// queueAmong returns the cluster if the array was sent there. Any other queue ended with its run.
func (f *folder) queueAmong(cluster Queue) Queue {
	if cluster != nil && f.Queue == cluster.Name() {
		return cluster
	}
	return nil
}

// has reports whether a file of the folder holds anything.
func (f *folder) has(name string) bool {
	info, err := os.Stat(f.path(name))
	return err == nil && info.Size() > 0
}

func (f *folder) cancel(queue Queue) (ended bool, err error) {
	_ = os.WriteFile(f.path(cancelledFile), []byte("yes"), 0o666) // a full disk must not keep jobs running
	return queue.Cancel(f.name())
}

// readNote returns the zero note until the task has written one.
func (f *folder) readNote(index int) (n note) {
	if data, err := os.ReadFile(f.notePath(index)); err != nil || json.Unmarshal(data, &n) != nil {
		return note{}
	}
	return n
}

func writeJSON(path string, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return renameio.WriteFile(path, data, 0o666, renameio.WithTempDir(filepath.Dir(path)))
}
