package folder

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/dotcall/dotcall/sources"
)

// openRoot opens a source's folder, unless that overlaps the data folder. Its errors call the folder by label.
func openRoot(location, dataDir, label string) (*os.Root, error) {
	unusable := func(err error) error {
		return sources.Errorf(sources.SourceError, "%s can't be opened: %v. Make the folder, or add the source with another one", label, cause(err))
	}
	if info, err := os.Stat(location); err != nil {
		return nil, unusable(err)
	} else if !info.IsDir() {
		return nil, sources.Errorf(sources.SourceError, "%s is not a folder. Add the source with the folder that holds it", label)
	}
	root, err := os.OpenRoot(location)
	if err != nil {
		return nil, unusable(err)
	}
	overlaps, err := overlapsData(root, dataDir)
	if err == nil && !overlaps {
		return root, nil
	}
	root.Close()
	if err != nil {
		return nil, unusable(err)
	}
	return nil, sources.Errorf(sources.DeniedError,
		"%s is, holds or lies inside dotcall's data folder, which has the key, the secrets and the policy. Add the source with a folder apart from that", label)
}

func overlapsData(root *os.Root, dataDir string) (bool, error) {
	folder, err := root.Stat(".")
	if err != nil {
		return false, err
	}
	if dataDir, err = filepath.Abs(dataDir); err != nil {
		return false, err
	}
	// Each step on the way counts: the data folder may not exist yet, or be reached by a link that lies in the folder.
	for _, step := range withParents(dataDir) {
		if isWithin(step, folder) {
			return true, nil
		}
	}
	data, err := os.Stat(dataDir)
	return err == nil && isWithin(root.Name(), data), nil
}

// isWithin reports whether name leads to dir or to something below it. It compares files and not names, which may differ in case.
func isWithin(name string, dir fs.FileInfo) bool {
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		name = resolved
	}
	for _, step := range withParents(name) {
		if info, err := os.Stat(step); err == nil && os.SameFile(info, dir) {
			return true
		}
	}
	return false
}

func withParents(name string) []string {
	steps := []string{name}
	for filepath.Dir(name) != name {
		name = filepath.Dir(name)
		steps = append(steps, name)
	}
	return steps
}

// openDir opens a subfolder one part at a time, since [os.Root] alone follows links that stay inside. With create, it makes what is missing.
func (s *source) openDir(name string, create bool) (*os.Root, error) {
	dir, err := openRoot(s.location, s.dataDir, "the folder of "+s.namespace)
	if err != nil || name == "." {
		return dir, err
	}
	var reached string
	for part := range strings.SplitSeq(name, "/") {
		reached = path.Join(reached, part)
		next, err := openChild(dir, reached, create)
		dir.Close()
		if err != nil {
			return nil, err
		}
		dir = next
	}
	return dir, nil
}

// openChild opens the last part of name, which is in parent.
func openChild(parent *os.Root, name string, create bool) (*os.Root, error) {
	base := path.Base(name)
	seen, err := parent.Lstat(base)
	if create && errors.Is(err, fs.ErrNotExist) {
		if err = parent.Mkdir(base, 0o777); err == nil || errors.Is(err, fs.ErrExist) {
			seen, err = parent.Lstat(base)
		}
	}
	switch {
	case err != nil:
		return nil, err
	case typeOf(seen) == "link":
		return nil, linkError(name)
	case !seen.IsDir():
		return nil, toolError("notFolder", "%q is not a folder. Use another path", name)
	}
	child, err := parent.OpenRoot(base)
	if err != nil {
		return nil, err
	}
	if opened, err := child.Stat("."); err != nil || !os.SameFile(seen, opened) {
		child.Close()
		return nil, errChanged
	}
	return child, nil
}

// lstat describes what is at a path, and follows no link.
func (s *source) lstat(name string) (fs.FileInfo, error) {
	dir, err := s.openDir(path.Dir(name), false)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Lstat(path.Base(name))
}

func typeOf(info fs.FileInfo) string {
	switch {
	case info.Mode().IsRegular():
		return "file"
	case info.IsDir():
		return "folder"
	case info.Mode()&fs.ModeSymlink != 0:
		return "link"
	}
	return "other"
}
