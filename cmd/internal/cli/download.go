package cli

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/dotcall/dotcall/toolsproxy/runs"
)

// openOutFolder makes the folder of --out and tries a write in it, since
// a run that has sent its writes can't simply be repeated with a better folder.
func openOutFolder(path string) (_ *os.Root, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("--out can't write to the folder %s, so nothing was run: %w", path, err)
		}
	}()
	if err := os.MkdirAll(path, 0o750); err != nil {
		return nil, err
	}
	folder, err := os.OpenRoot(path)
	if err != nil {
		return nil, err
	}
	probe := ".dotcall-" + rand.Text()
	if err = writeNewFile(folder, probe, nil); err == nil {
		err = folder.Remove(probe)
	}
	if err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	return folder, nil
}

// saveFiles writes a completed run's files. With no folder, it says how to get them.
func (a *app) saveFiles(folder *os.Root, run *runs.Run) error {
	switch {
	case run.Status != runs.Completed:
		return nil
	case folder == nil:
		if len(run.Blobs) > 0 && !isOneBlob(run) {
			a.notef("The result has %s, which --out FOLDER saves.\n", plural(len(run.Blobs), "file"))
		}
		return nil
	case len(run.Blobs) == 0:
		a.notef("The result has no files, so nothing was written to %s.\n", folder.Name())
	}
	for i, file := range runs.Files(run.Blobs) {
		name, err := writeUnderFreeName(folder, file)
		if err != nil {
			return fmt.Errorf("run %s completed, but %s of its result could not be saved: %w", run.RunID, plural(len(run.Blobs)-i, "file"), err)
		}
		note := ""
		if name != file.Name {
			note = ", since " + file.Name + " exists"
		}
		a.notef("Wrote %s (%s)%s.\n", filepath.Join(folder.Name(), name), humanize.IBytes(uint64(len(file.Data))), note)
	}
	return nil
}

func isOneBlob(run *runs.Run) bool { return len(run.Blobs) == 1 && len(run.Blobs[0].Path) == 0 }

// writeUnderFreeName tries report.csv, then report-2.csv, and so on.
func writeUnderFreeName(folder *os.Root, file runs.File) (string, error) {
	stem, extension := strings.TrimSuffix(file.Name, filepath.Ext(file.Name)), filepath.Ext(file.Name)
	if inner, ok := strings.CutSuffix(stem, ".tar"); ok {
		stem, extension = inner, ".tar"+extension
	}
	for name, n := file.Name, 2; ; n++ {
		if err := writeNewFile(folder, name, file.Data); !errors.Is(err, fs.ErrExist) {
			return name, err
		}
		name = fmt.Sprintf("%s-%d%s", stem, n, extension)
	}
}

// writeNewFile follows no link, and leaves no half of a file behind.
func writeNewFile(folder *os.Root, name string, data []byte) error {
	f, err := folder.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o640)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Close()); err != nil {
		return errors.Join(err, folder.Remove(name))
	}
	return nil
}
