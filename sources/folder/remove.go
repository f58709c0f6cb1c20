package folder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"

	"github.com/dotcall/dotcall/sources"
)

func (s *source) prepareRemove(call *sources.Call, name string, _ sources.Value) error {
	info, err := s.inspect(name)
	if err != nil {
		return err
	}
	what := "file"
	if info != nil && typeOf(info) != "other" {
		what = typeOf(info)
	}
	call.Action = fmt.Sprintf("Remove the %s %q from %s", what, name, s.namespace)
	call.Invoke = func(context.Context, sources.Observer) (*sources.Result, error) {
		if err := s.remove(name); err != nil {
			return nil, s.explain(err, name, "removed")
		}
		return resultOf(map[string]string{"removed": name})
	}
	return nil
}

// remove takes a link away, and not what it points at.
func (s *source) remove(name string) error {
	dir, err := s.openDir(path.Dir(name), false)
	if err != nil {
		return err
	}
	defer dir.Close()
	err = dir.Remove(path.Base(name))
	if errors.Is(err, fs.ErrExist) { // which is how Go classes ENOTEMPTY
		return toolError("notEmpty", "the folder %q is not empty. Remove what is in it first", name)
	}
	return err
}
