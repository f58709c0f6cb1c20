package folder

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/dotcall/dotcall/sources"
)

// An entry is one item in the answer of list.
type entry struct {
	Name     string `json:"name"`
	Path     string `json:"path"`
	Type     string `json:"type"`
	Size     *int64 `json:"size,omitempty"`
	Modified string `json:"modified"`
}

func (s *source) prepareList(call *sources.Call, name string, _ sources.Value) error {
	call.Action = fmt.Sprintf("List the folder %q in %s", name, s.namespace)
	call.Invoke = func(ctx context.Context, _ sources.Observer) (*sources.Result, error) {
		entries, err := s.list(ctx, name)
		if err != nil {
			return nil, s.explain(err, name, "listed")
		}
		slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.Name, b.Name) })
		return resultOf(entries)
	}
	return nil
}

func (s *source) list(ctx context.Context, name string) ([]entry, error) {
	dir, err := s.openDir(name, false)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	f, err := dir.Open(".")
	if err != nil {
		return nil, err
	}
	defer f.Close()
	entries, size := []entry{}, int64(0)
	for ctx.Err() == nil {
		children, err := f.Readdirnames(1000) // in batches, so that a huge folder stops at the limit
		if errors.Is(err, io.EOF) {
			return entries, nil
		} else if err != nil {
			return nil, err
		}
		for _, child := range slices.DeleteFunc(children, isTemporary) {
			info, err := dir.Lstat(child)
			if errors.Is(err, fs.ErrNotExist) { // removed meanwhile
				continue
			} else if err != nil {
				return nil, err
			}
			e := newEntry(path.Join(name, child), info)
			encoded, _ := json.Marshal(e) // only strings and a number
			if size += int64(len(encoded)) + 1; size > s.limit {
				return nil, s.tooLarge(fmt.Sprintf("the list of %q", name))
			}
			entries = append(entries, e)
		}
	}
	return nil, sources.Errorf(sources.InterruptedError, "the run ended before %q was listed", name)
}

func newEntry(name string, info fs.FileInfo) entry {
	e := entry{Name: path.Base(name), Path: name, Type: typeOf(info), Modified: info.ModTime().UTC().Format(time.RFC3339)}
	if info.Mode().IsRegular() {
		e.Size = new(info.Size())
	}
	return e
}

func resultOf(value any) (*sources.Result, error) {
	data, err := json.Marshal(value)
	return &sources.Result{JSON: data}, err
}
