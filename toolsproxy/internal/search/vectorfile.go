package search

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/dotcall/dotcall/toolsproxy/internal/model"
)

const (
	vectorsSuffix, lockSuffix = ".vectors", ".lock"

	keySize = 16
	sumSize = 4
)

// A vectorFile keeps one source's vectors between processes. It is a cache, so what can't be read is worked out again.
//
// Each record is a key and a vector, and a checksum ends the file. A key is a hash of the
// model and of a tool's text, so a refresh costs only the tools whose text changed.
type vectorFile struct {
	path    string
	encoder *model.Encoder
	keys    [][keySize]byte // by tool
	texts   []string        // by tool
	vectors map[[keySize]byte]model.Vector
}

func newVectorFile(folder, name string, encoder *model.Encoder, texts []string) *vectorFile {
	f := &vectorFile{path: filepath.Join(folder, name+vectorsSuffix), encoder: encoder, texts: texts, vectors: map[[keySize]byte]model.Vector{}}
	for _, text := range texts {
		sum := sha256.Sum256(append(binary.LittleEndian.AppendUint32([]byte{toolTokens}, encoder.ID), text...))
		f.keys = append(f.keys, [keySize]byte(sum[:keySize]))
	}
	return f
}

func (f *vectorFile) read() {
	data, _ := os.ReadFile(f.path)
	end, size := len(data)-sumSize, keySize+f.encoder.Width()
	if end < 0 || end%size != 0 || crc32.ChecksumIEEE(data[:end]) != binary.LittleEndian.Uint32(data[end:]) {
		return
	}
	for record := range slices.Chunk(data[:end], size) {
		f.vectors[[keySize]byte(record)] = model.VectorOf(record[keySize:])
	}
}

// missing lists the tools that have no vector.
func (f *vectorFile) missing() (tools []int) {
	for tool, key := range f.keys {
		if _, ok := f.vectors[key]; !ok {
			tools = append(tools, tool)
		}
	}
	return tools
}

func (f *vectorFile) encode(tool int) error {
	vector, err := f.encoder.Encode(f.texts[tool], toolTokens)
	if err == nil {
		f.vectors[f.keys[tool]] = vector
	}
	return err
}

func (f *vectorFile) inOrder() []model.Vector {
	vectors := make([]model.Vector, len(f.keys))
	for tool, key := range f.keys {
		vectors[tool] = f.vectors[key]
	}
	return vectors
}

// write replaces the file in one step, and leaves out the tools that are gone.
func (f *vectorFile) write() error {
	var data []byte
	for _, key := range f.keys {
		if vector, ok := f.vectors[key]; ok {
			record := make([]byte, keySize+f.encoder.Width())
			copy(record, key[:])
			copy(record[keySize:], vector.Bytes())
			data = append(data, record...)
		}
	}
	if err := os.MkdirAll(filepath.Dir(f.path), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(f.path), "draft-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data)))
	if err := errors.Join(err, draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), f.path)
}

// lock waits while another process, or the index of an earlier revision, works on the same file. If it fails, the only cost is work that is done twice.
func (f *vectorFile) lock(ctx context.Context) (unlock func()) {
	const retry = 100 * time.Millisecond
	_ = os.MkdirAll(filepath.Dir(f.path), 0o700)
	lock := flock.New(strings.TrimSuffix(f.path, vectorsSuffix) + lockSuffix)
	_, _ = lock.TryLockContext(ctx, retry)
	return func() { _ = lock.Close() }
}

// Prune removes the files of the sources that are gone.
func (n *Indexer) Prune(keep func(name string) bool) {
	entries, _ := os.ReadDir(n.folder) // a file that stays only takes room
	for _, entry := range entries {
		suffix := filepath.Ext(entry.Name())
		if (suffix == vectorsSuffix || suffix == lockSuffix) && !keep(strings.TrimSuffix(entry.Name(), suffix)) {
			_ = os.Remove(filepath.Join(n.folder, entry.Name()))
		}
	}
}
