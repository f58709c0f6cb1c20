package folder

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/dotcall/dotcall/sources"
)

// A write goes to a temporary file first, which scripts can neither list nor name.
const temporaryPrefix, temporarySuffix = ".dotcall-", ".tmp"

func isTemporary(base string) bool {
	return strings.HasPrefix(base, temporaryPrefix) && strings.HasSuffix(base, temporarySuffix)
}

func (s *source) prepareWrite(call *sources.Call, name string, args sources.Value) error {
	data, err := contentIn(args)
	if err != nil {
		return err
	}
	old, err := s.inspect(name)
	if err == nil && old != nil {
		err = checkFile(name, old)
	}
	if err != nil {
		return err
	}
	// The path is left to the arguments. With only two actions, a summary of many writes always shows that some replace.
	verb, mayReplace := "create", old != nil
	call.Action = "Create a new file in the folder " + s.namespace
	if mayReplace {
		verb, call.Action = "replace", "Replace an existing file in the folder "+s.namespace
	}
	call.Preview = func() string { return verb + " " + s.onDisk(name) + "\n\n" + describeContent(data) }
	call.Invoke = func(context.Context, sources.Observer) (*sources.Result, error) {
		replaced, err := s.write(name, data, mayReplace)
		if err != nil {
			return nil, s.explain(err, name, "written")
		}
		return resultOf(map[string]any{"path": name, "size": len(data), "replaced": replaced})
	}
	return nil
}

// inspect finds out what a change would touch, for its question. It gives nil if nothing can be seen there,
// and fails only for what is refused outright. The change itself reports any other trouble.
func (s *source) inspect(name string) (fs.FileInfo, error) {
	info, err := s.lstat(name)
	if failure, ok := errors.AsType[*sources.Error](err); ok && failure.Name != sources.ToolError {
		return nil, err
	}
	return info, nil
}

func contentIn(args sources.Value) ([]byte, error) {
	switch content, _ := args.Get("content"); content.Kind {
	case sources.String:
		return []byte(content.Text), nil
	case sources.Bytes:
		return content.Blob.Data, nil
	}
	return nil, sources.Errorf(sources.ArgumentError, "content must be a string or a Blob. For data, pass JSON.stringify(value) or CSV.stringify(rows)")
}

// describeContent differs for any two contents, since an approval is matched by it.
func describeContent(data []byte) string {
	const maxShown = 1 << 20
	about := fmt.Sprintf("(size %d, SHA-256 %x)", len(data), sha256.Sum256(data))
	if len(data) > maxShown || !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return about
	}
	return about + "\n" + string(data)
}

// write puts a whole file in place in one step, so that a reader or a crash sees the old one or the new one.
func (s *source) write(name string, data []byte, mayReplace bool) (replaced bool, err error) {
	dir, err := s.openDir(path.Dir(name), true)
	if err != nil {
		return false, err
	}
	defer dir.Close()
	base := path.Base(name)
	old, err := dir.Lstat(base)
	if err == nil {
		err = checkFile(name, old)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	temporary := temporaryPrefix + rand.Text() + temporarySuffix
	defer func() { _ = dir.Remove(temporary) }() // it is gone already if it was renamed
	if err := writeTemporary(dir, temporary, data, old); err != nil {
		return false, err
	}
	if mayReplace {
		return old != nil, dir.Rename(temporary, base)
	}
	err = placeNew(dir, temporary, base)
	if errors.Is(err, fs.ErrExist) {
		return false, toolError("exists", "%q was not written: it was to be a new file, but one with that name has appeared since. Write it again to replace that one", name)
	}
	return false, err
}

// writeTemporary gives the file the permissions of old, if there is one, before it holds anything.
func writeTemporary(dir *os.Root, name string, data []byte, old fs.FileInfo) error {
	mode := fs.FileMode(0o666)
	if old != nil {
		mode = old.Mode().Perm()
	}
	f, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	if old != nil {
		_ = f.Chmod(mode) // it only undoes the umask, and some file systems have no permissions
	}
	if _, err = f.Write(data); err == nil {
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}

// placeNew fails with [fs.ErrExist] if the name is taken. A hard link does that in one step, where a rename would replace.
func placeNew(dir *os.Root, temporary, base string) error {
	if err := dir.Link(temporary, base); err == nil || errors.Is(err, fs.ErrExist) {
		return err
	}
	// Some file systems, such as FAT, have no hard links.
	if _, err := dir.Lstat(base); err == nil {
		return fs.ErrExist
	}
	return dir.Rename(temporary, base)
}
