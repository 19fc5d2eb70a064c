package train

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"

	"pathfinder/internal/stage"
	"pathfinder/internal/tensorboard"
	"pathfinder/internal/train"
)

// metricsLog has a line for each step, and the same for TensorBoard. It lies beside the checkpoint, so that it outlives a run.
type metricsLog struct {
	file   *os.File
	events tensorboard.Log
}

func openLog(path string) (metricsLog, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666)
	return metricsLog{file, tensorboard.Log{Path: filepath.Join(filepath.Dir(path), stage.EventsFile)}}, err
}

// rewind drops the lines after a step, since those steps are about to be taken again.
func (l metricsLog) rewind(step int) error {
	data, err := io.ReadAll(l.file)
	if err != nil {
		return err
	}
	size := 0
	for range step {
		size += bytes.IndexByte(data[size:], '\n') + 1
	}
	return errors.Join(l.file.Truncate(int64(size)), l.events.Rewind(step))
}

// add writes null where JSON has no number for a value.
func (l metricsLog) add(m train.Metrics) error {
	line := make(map[string]any, len(m))
	for name, value := range m {
		if line[name] = value; math.IsNaN(value) || math.IsInf(value, 0) {
			line[name] = nil
		}
	}
	scalars := maps.Clone(m)
	delete(scalars, "step")
	return errors.Join(json.NewEncoder(l.file).Encode(line), l.events.Add(int(m["step"]), "train/", scalars))
}

func (l metricsLog) copyTo(dir string) error {
	for name, from := range map[string]string{stage.MetricsFile: l.file.Name(), stage.EventsFile: l.events.Path} {
		data, err := os.ReadFile(from)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o666); err != nil {
			return err
		}
	}
	return nil
}
