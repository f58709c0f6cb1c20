package cli

import (
	"cmp"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/dotcall/dotcall/sandbox"
	"github.com/dotcall/dotcall/sources"
)

// maxUpload is the sandbox's limit on a call's arguments, which larger files could never pass.
const maxUpload = 64 << 20

// withFiles returns a script's input: the value, with a File at the place that each --file names.
func (a *app) withFiles(value sources.Value, files []string) (sandbox.Value, error) {
	var blobs []sandbox.Blob
	room := int64(maxUpload)
	for _, flag := range files {
		argument, path, _ := strings.Cut(flag, "=")
		keys := strings.Split(argument, ".")
		if path == "" || slices.Contains(keys, "") {
			return sandbox.Value{}, usageErrorf("--file takes ARGUMENT=PATH, like body.attachment=report.pdf, and not %q", flag)
		}
		if err := reserve(&value, keys); err != nil {
			return sandbox.Value{}, usageErrorf("--file can't put a file at %s: %v", argument, err)
		}
		blob, err := a.readUpload(path, room)
		if err != nil {
			return sandbox.Value{}, fmt.Errorf("--file %s: %w", argument, err)
		}
		blob.Path, room = keys, room-int64(len(blob.Data))
		blobs = append(blobs, blob)
	}
	a.warnOfRounding(value)
	return sandbox.Value{JSON: value.JSON(), Blobs: blobs}, nil
}

// reserve makes the place for a file, with the objects and arrays that lead to it.
// It leaves a placeholder, so that no later file goes in or below the same place.
func reserve(at *sources.Value, keys []string) error {
	if len(keys) == 0 {
		if at.Kind != sources.Null {
			return errors.New("there is a value there already. For a list of files, end the arguments with .0, .1 and so on")
		}
		*at = sources.Value{Kind: sources.Bytes, Blob: &sources.Blob{}}
		return nil
	}
	key := keys[0]
	index, err := strconv.Atoi(key)
	isIndex := err == nil && index >= 0 && strconv.Itoa(index) == key
	if at.Kind == sources.Null {
		at.Kind = sources.Object
		if isIndex {
			at.Kind = sources.Array
		}
	}
	switch at.Kind {
	case sources.Object:
		i := slices.IndexFunc(at.Members, func(m sources.Member) bool { return m.Name == key })
		if i < 0 {
			i, at.Members = len(at.Members), append(at.Members, sources.Member{Name: key})
		}
		return reserve(&at.Members[i].Value, keys[1:])
	case sources.Array:
		if !isIndex || index > len(at.Items) {
			return fmt.Errorf("%q would be in an array, whose next index is %d", key, len(at.Items))
		}
		if index == len(at.Items) {
			at.Items = append(at.Items, sources.Value{})
		}
		return reserve(&at.Items[index], keys[1:])
	}
	return fmt.Errorf("%q would be inside a value of type %s", key, at.Kind)
}

// readUpload reads a file of at most room bytes, or standard input for "-".
func (a *app) readUpload(path string, room int64) (sandbox.Blob, error) {
	name := "stdin"
	if path != "-" {
		name = filepath.Base(path)
		if info, err := os.Stat(path); err == nil && info.Size() > room {
			return sandbox.Blob{}, fmt.Errorf("%s is too large: a run's files may have %d MiB in all", path, maxUpload>>20)
		}
	}
	data, err := a.readUpTo(path, room)
	if err != nil {
		return sandbox.Blob{}, err
	}
	// Both add a charset to text, which is only a guess.
	mediaType, _, _ := strings.Cut(cmp.Or(mime.TypeByExtension(filepath.Ext(name)), http.DetectContentType(data)), ";")
	return sandbox.Blob{Name: name, Type: mediaType, Data: data}, nil
}

// checkStdin refuses a command that would read standard input twice. json is the
// text that gives its JSON, and forScript says that its script comes from there.
func checkStdin(forScript bool, json string, files []string) error {
	var readers []string
	if forScript {
		readers = append(readers, "the script")
	}
	if json == "-" || json == "@-" {
		readers = append(readers, "the JSON")
	}
	for _, flag := range files {
		if _, path, _ := strings.Cut(flag, "="); path == "-" {
			readers = append(readers, "--file "+flag)
		}
	}
	if len(readers) > 1 {
		return usageErrorf("%s and %s can't both come from standard input. Put one in a file", readers[0], readers[1])
	}
	return nil
}
