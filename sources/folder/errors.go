package folder

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/dotcall/dotcall/sources"
)

// errChanged says that what was opened is not what was checked just before.
var errChanged = errors.New("it was changed while it was being opened")

// toolError has a code in its details, so that a script can tell a missing file from other failures.
func toolError(code, format string, args ...any) error {
	err := sources.Errorf(sources.ToolError, format, args...)
	err.Details = fmt.Appendf(nil, `{"code":%q}`, code)
	return err
}

func linkError(name string) error {
	return sources.Errorf(sources.DeniedError, "%q is a symbolic link, and links are not followed. If it points inside the folder, use that path", name)
}

// checkFile refuses all but a regular file.
func checkFile(name string, info fs.FileInfo) error {
	switch typeOf(info) {
	case "link":
		return linkError(name)
	case "folder":
		return toolError("notFile", "%q is a folder. Use list to see the files in it", name)
	case "other":
		return toolError("notFile", "%q is a pipe, a socket or a device. Only regular files can be read and written", name)
	}
	return nil
}

// explain words an error of the file system for a script. The verb is a past participle.
func (s *source) explain(err error, name, verb string) error {
	if _, worded := errors.AsType[*sources.Error](err); worded {
		return err
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return toolError("notFound", "there is no %q in %s. See what there is with tools.%[2]s.list({path: %[3]q})", name, s.namespace, s.nearestFolder(name))
	case errors.Is(err, fs.ErrPermission):
		return toolError("permission", "%q can't be %s: %v. A person can give dotcall's user access to it", name, verb, cause(err))
	}
	return toolError("failed", "%q can't be %s: %v. Check the path and the disk, and try again", name, verb, cause(err))
}

// nearestFolder returns the deepest parent of a path that exists.
func (s *source) nearestFolder(name string) string {
	found := "."
	for i, c := range name {
		if c != '/' {
			continue
		}
		if _, err := s.lstat(name[:i]); err != nil {
			break
		}
		found = name[:i]
	}
	return found
}

// cause leaves out the system call and its paths, which may be those of a temporary file.
func cause(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	if failure, ok := errors.AsType[*os.LinkError](err); ok {
		return failure.Err
	}
	return err
}

func (s *source) tooLarge(what string) error {
	err := sources.Errorf(sources.LimitError, "%s is larger than the limit of %d bytes", what, s.limit)
	err.Limit = "response"
	return err
}
