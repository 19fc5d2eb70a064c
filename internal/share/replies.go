package share

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"

	"pathfinder/internal/dataset"
	"pathfinder/internal/llm"
	"pathfinder/internal/stage"
)

const (
	repliesFolder = "_replies"
	maxReplyBytes = 16 << 20
	addedAtOnce   = 4 << 20 // bytes of replies in one transaction
)

// ReplyFiles lists the files of a pushed result that hold replies.
func ReplyFiles(m *dataset.Manifest) []dataset.File {
	return slices.DeleteFunc(slices.Clone(m.Files), func(f dataset.File) bool { return path.Dir(f.Name) != repliesFolder })
}

// sendReplies sends those that the result's history cites, a file for each shard
// of each stage. So a new row costs a few small files.
func (p *pusher) sendReplies(ctx context.Context) ([]dataset.File, error) {
	if p.result.Pushed {
		return p.sendFiles(ctx, ReplyFiles(p.result))
	}
	shards, withheld, err := p.receipts()
	if err != nil || len(shards) == 0 {
		return nil, err
	}
	stored, err := llm.OpenReplies(p.Store)
	if err != nil {
		return nil, err
	}
	defer stored.Close()
	packer, err := zstd.NewWriter(nil)
	if err != nil {
		return nil, err
	}
	files, err := gather(ctx, shards, func(ctx context.Context, receipts string) ([]dataset.File, error) {
		lines, err := p.repliesOf(receipts, withheld, stored)
		if err != nil || len(lines) == 0 {
			return nil, err
		}
		f, err := p.sendBytes(ctx, "", packer.EncodeAll(lines, nil))
		f.Name = fmt.Sprintf("%s/%.16s.jsonl.zst", repliesFolder, f.Hash)
		return []dataset.File{f}, err
	})
	slices.SortFunc(files, func(a, b dataset.File) int { return strings.Compare(a.Name, b.Name) })
	return slices.Compact(files), err
}

// receipts returns the hash of each shard's, and the ids of the rows that a later
// stage has filtered out. That was on purpose, so what a teacher said of them stays here.
func (p *pusher) receipts() (shards []string, withheld map[string]bool, _ error) {
	withheld = map[string]bool{}
	for _, step := range p.result.History {
		if step.Receipts != "" {
			list, err := p.object(step.Receipts)
			if err != nil {
				return nil, nil, err
			}
			shards = append(shards, strings.Fields(string(list))...)
		}
		if step.Filtered == 0 || len(shards) == 0 || step.Key["kind"] == "source" {
			continue
		}
		drops, err := p.object(step.Drops)
		if err != nil {
			return nil, nil, err
		}
		for drop, err := range jsonLines[dataset.Drop](bytes.NewReader(drops)) {
			if err != nil {
				return nil, nil, err
			}
			if drop.Filtered {
				withheld[drop.ID] = true
			}
		}
	}
	return shards, withheld, nil
}

func (p *pusher) repliesOf(receipts string, withheld map[string]bool, stored *llm.Replies) ([]byte, error) {
	data, err := p.object(receipts)
	if err != nil {
		return nil, err
	}
	var cited []string
	for receipt, err := range jsonLines[stage.Receipt](bytes.NewReader(data)) {
		if err != nil {
			return nil, err
		}
		if !withheld[receipt.ID] {
			cited = append(cited, receipt.Replies...)
		}
	}
	replies, err := stored.Cited(cited)
	if err == nil && len(replies) == 0 && len(cited) > 1 {
		err = fmt.Errorf("the replies are no longer in %s: push without them, or buy them again with --force", p.Store)
	}
	var lines bytes.Buffer
	encoder := dataset.JSONEncoder(&lines)
	for _, reply := range replies {
		err = errors.Join(err, encoder.Encode(reply))
	}
	return lines.Bytes(), err
}

func (p *pusher) object(hash string) ([]byte, error) {
	data, err := dataset.ReadVerified(p.Object(hash), hash)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s does not know which replies went into %s: name the store that it was made with in --store", p.Store, p.dir)
	}
	return data, err
}

// AddReplies puts the replies that were pulled into dir in a store, and returns how many are new.
func AddReplies(ctx context.Context, dir string, files []dataset.File, storeDir string) (added int, err error) {
	stored, err := llm.OpenReplies(storeDir)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, stored.Close()) }()
	unpacker, err := zstd.NewReader(nil, zstd.WithDecoderMaxWindow(64<<20))
	if err != nil {
		return 0, err
	}
	defer unpacker.Close()
	for _, f := range files {
		n, err := addFile(ctx, filepath.Join(dir, f.Name), unpacker, stored)
		if added += n; err != nil {
			return added, fmt.Errorf("%s: %w", f.Name, err)
		}
	}
	return added, nil
}

func addFile(ctx context.Context, name string, unpacker *zstd.Decoder, stored *llm.Replies) (added int, _ error) {
	file, err := os.Open(name)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	if err := unpacker.Reset(file); err != nil {
		return 0, err
	}
	var replies []llm.Shared
	size := 0
	flush := func() error {
		n, err := stored.Add(replies)
		added, replies, size = added+n, nil, 0
		return errors.Join(err, ctx.Err())
	}
	for reply, err := range jsonLines[llm.Shared](unpacker) {
		if err != nil {
			return added, err
		}
		replies = append(replies, *reply)
		if size += 128 + len(reply.Text) + len(reply.Refusal) + len(reply.Finish); size > addedAtOnce {
			if err := flush(); err != nil {
				return added, err
			}
		}
	}
	err = flush()
	return added, err
}

func jsonLines[T any](from io.Reader) iter.Seq2[*T, error] {
	return func(yield func(*T, error) bool) {
		lines := bufio.NewScanner(from)
		lines.Buffer(nil, maxReplyBytes)
		for lines.Scan() {
			value := new(T)
			if !yield(value, json.Unmarshal(lines.Bytes(), value)) {
				return
			}
		}
		if err := lines.Err(); err != nil {
			yield(nil, err)
		}
	}
}
