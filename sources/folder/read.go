package folder

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"mime"
	"os"
	"path"
	"strings"
	"syscall"

	"github.com/dotcall/dotcall/outbound/flow"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/internal/exchange"
)

func (s *source) prepareRead(call *sources.Call, name string, _ sources.Value) error {
	call.Action = fmt.Sprintf("Read the file %q in %s", name, s.namespace)
	call.Invoke = func(ctx context.Context, _ sources.Observer) (*sources.Result, error) {
		data, err := s.read(ctx, name)
		if err != nil {
			return nil, s.explain(err, name, "read")
		}
		return &sources.Result{JSON: []byte("null"), Blobs: []sources.Blob{{Name: path.Base(name), Type: mediaType(name), Data: data}}}, nil
	}
	return nil
}

func (s *source) read(ctx context.Context, name string) ([]byte, error) {
	dir, err := s.openDir(path.Dir(name), false)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	f, info, err := openFile(dir, name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if info.Size() > s.limit {
		return nil, s.tooLarge(fmt.Sprintf("%q, with %d bytes,", name, info.Size()))
	}
	if err := flow.From(ctx).Grow(ctx, info.Size()); err != nil {
		return nil, err
	}
	data := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if _, err := data.ReadFrom(io.LimitReader(f, s.limit+1)); err != nil {
		return nil, err
	}
	if int64(data.Len()) > s.limit { // it has grown
		return nil, s.tooLarge(fmt.Sprintf("%q", name))
	}
	return data.Bytes(), nil
}

// openFile opens the last part of name, which must be a regular file in dir.
func openFile(dir *os.Root, name string) (*os.File, fs.FileInfo, error) {
	const attempts = 20 // a write may replace the file between the check and the opening
	for range attempts {
		seen, err := dir.Lstat(path.Base(name))
		if err == nil {
			err = checkFile(name, seen)
		}
		if err != nil {
			return nil, nil, err
		}
		// O_NONBLOCK keeps a pipe that has just taken the file's place from blocking.
		f, err := dir.OpenFile(path.Base(name), os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			return nil, nil, err
		}
		if opened, err := f.Stat(); err == nil && opened.Mode().IsRegular() && os.SameFile(seen, opened) {
			return f, opened, nil
		}
		f.Close()
	}
	return nil, nil, errChanged
}

// dataTypes come before the system's table, which may lack them or, on Windows, name the program that opens them.
var dataTypes = map[string]string{
	".csv": "text/csv", ".tsv": "text/tab-separated-values", ".txt": "text/plain", ".log": "text/plain", ".md": "text/markdown",
	".json": "application/json", ".jsonl": "application/x-ndjson", ".ndjson": "application/x-ndjson",
	".yaml": "application/yaml", ".yml": "application/yaml", ".zip": "application/zip",
}

func mediaType(name string) string {
	extension := strings.ToLower(path.Ext(name))
	return cmp.Or(dataTypes[extension], exchange.MediaType(mime.TypeByExtension(extension)), "application/octet-stream")
}
