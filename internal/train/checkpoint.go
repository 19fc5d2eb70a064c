package train

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"time"

	"github.com/google/renameio/v2"

	"pathfinder/internal/safetensors"
	"pathfinder/internal/stored"
	"pathfinder/internal/weights"
	"pathfinder/kernels"
)

// Checkpoints says where and when a job saves its state. It also does when it is
// cancelled, and it starts from the file if there is one.
type Checkpoints struct {
	File    string // with none, nothing is saved
	Scratch string // a folder on the same file system, for a file that is being written
	Steps   int    // between checkpoints; 0 goes by time alone
	Time    time.Duration
}

// progress is how far a job has come. Random numbers and the order of rows
// follow from it and the seed, so it is all that they need.
type progress struct {
	batches, step int
	updates       int // steps whose gradient was finite
	skips         int // steps since the last of those
	tokens        int
}

// A checkpoint is a safetensors file: each parameter's weight (its master copy,
// if there is one) and moments, and then a trailer.
type trailer struct {
	format int
	sum    int // of the CRC-32s of the other tensors
	progress
}

const (
	checkpointFormat = 1
	trailerName      = "trailer"
)

type namedTensor struct {
	name string
	kernels.Tensor
}

// state lists what a checkpoint holds. When restoring, a name may fill two tensors.
func (o *optimizer) state(restoring bool) (all []namedTensor) {
	for i, u := range o.updates {
		if u.Master.Present() {
			all = append(all, namedTensor{fmt.Sprint(i, ".weight"), u.Master})
		}
		if restoring || !u.Master.Present() {
			all = append(all, namedTensor{fmt.Sprint(i, ".weight"), u.Weight})
		}
		all = append(all, namedTensor{fmt.Sprint(i, ".m"), u.M}, namedTensor{fmt.Sprint(i, ".v"), u.V})
	}
	return all
}

// due reports whether it is time for a checkpoint.
func (t *trainer) due() bool {
	c := t.Checkpoints
	return c.Steps > 0 && t.step-t.savedStep >= c.Steps || c.Time > 0 && time.Since(t.savedAt) >= c.Time
}

// checkpoint replaces the last one, all at once, if the job has moved on since.
func (t *trainer) checkpoint(at progress) (err error) {
	if t.Checkpoints.File == "" || at.step == t.savedStep {
		return nil
	}
	defer func() {
		if err != nil {
			err = fmt.Errorf("write a checkpoint at step %d: %w", at.step, err)
		}
	}()
	state, end := t.optimizer.state(false), []trailer{{format: checkpointFormat, progress: at}}
	var specs []safetensors.Spec
	for _, s := range state {
		specs = append(specs, safetensors.Spec{Name: s.name, DType: weights.FileType(s.DType), Shape: []int{s.Rows, s.Cols}})
	}
	specs = append(specs, safetensors.Spec{Name: trailerName, DType: "U8", Shape: []int{len(kernels.Cast[byte](end))}})
	file, err := renameio.NewPendingFile(t.Checkpoints.File, renameio.WithTempDir(t.Checkpoints.Scratch))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // the scratch folder goes anyway
	err = safetensors.Write(file, specs, func(i int) ([]byte, error) {
		if i == len(state) { // the narrowest type is written last
			return kernels.Cast[byte](end), nil
		}
		data, err := kernels.Read[byte](t.Model.Backend, state[i].Tensor)
		end[0].sum += int(crc32.ChecksumIEEE(data))
		return data, err
	})
	if err != nil {
		return err
	}
	if err := file.CloseAtomicallyReplace(); err != nil {
		return err
	}
	t.savedStep, t.savedAt = at.step, time.Now()
	t.Logf("saved a checkpoint at step %d", at.step)
	return nil
}

// resume restores the checkpoint, if there is one. It may come from another
// memory plan. A damaged one is an error, as starting over unasked could cost days.
func (t *trainer) resume() error {
	path := t.Checkpoints.File
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := t.restore(path); errors.Is(err, stored.ErrNewer) {
		return fmt.Errorf("resume from %s: %w", path, err)
	} else if err != nil {
		return fmt.Errorf("resume from %s: %w; delete that file to start over", path, err)
	}
	t.savedStep = t.step
	t.Logf("resuming after step %d", t.step)
	return nil
}

func (t *trainer) restore(path string) error {
	file, err := safetensors.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	end := make([]trailer, 1)
	last, _ := file.Tensor(trailerName)
	copy(kernels.Cast[byte](end), last.Data)
	if err := stored.CheckFormat(end[0].format, checkpointFormat); err != nil {
		return err
	}
	for _, name := range file.Names() {
		if tensor, _ := file.Tensor(name); name != trailerName {
			end[0].sum -= int(crc32.ChecksumIEEE(tensor.Data))
		}
	}
	if end[0].sum != 0 || end[0].step < 1 || end[0].step >= t.steps {
		return errors.New("it is damaged")
	}
	for _, s := range t.optimizer.state(true) {
		tensor, _ := file.Tensor(s.name)
		if err := weights.Upload(t.Model.Backend, s.Tensor, []int{s.Rows, s.Cols}, tensor); err != nil {
			return fmt.Errorf("%s %w", s.name, err)
		}
	}
	t.progress = end[0].progress
	return t.Model.Backend.Sync()
}
