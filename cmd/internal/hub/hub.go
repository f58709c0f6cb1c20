// Package hub downloads the models that search can use.
//
// Each is pinned to a revision and to its files' checksums, so neither the hub nor a mirror has to be trusted.
package hub

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/dotcall/dotcall/outbound"
)

// Default is the address of Hugging Face.
const Default = "https://huggingface.co"

// A Model is one revision of a repository on the hub.
type Model struct {
	Repository, Revision string
	Files                []File
}

// A File is a part of a model.
type File struct {
	Name   string
	Size   int64
	SHA256 string
}

// Models lists the models that search has been measured with, the default first.
func Models() []Model {
	return []Model{{
		Repository: "sentence-transformers/all-MiniLM-L6-v2", Revision: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
		Files: []File{
			{"config.json", 612, "953f9c0d463486b10a6871cc2fd59f223b2c70184f49815e7efbcab5d8908b41"},
			{"vocab.txt", 231_508, "07eced375cec144d27c900241f3e339478dec958f92fddbc551f295c992038a3"},
			{"model.safetensors", 90_868_376, "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db"},
		},
	}}
}

// Name is the repository without its owner.
func (m Model) Name() string { return path.Base(m.Repository) }

// Size is that of all its files.
func (m Model) Size() (size int64) {
	for _, file := range m.Files {
		size += file.Size
	}
	return size
}

// IsIn reports whether a folder has all of the model's files, unchanged.
func (m Model) IsIn(folder string) bool {
	return !slices.ContainsFunc(m.Files, func(file File) bool {
		stored, err := os.Open(filepath.Join(folder, file.Name))
		if err != nil {
			return true
		}
		defer stored.Close()
		return file.copy(io.Discard, stored) != nil
	})
}

// copy fails unless it copied exactly the file.
func (f File) copy(to io.Writer, from io.Reader) error {
	hash := sha256.New()
	n, err := io.Copy(io.MultiWriter(to, hash), io.LimitReader(from, f.Size+1))
	if sum := hex.EncodeToString(hash.Sum(nil)); err == nil && (n != f.Size || sum != f.SHA256) {
		return fmt.Errorf("its checksum is wrong: it should have %d bytes with the SHA-256 %s, and %d bytes with %s came", f.Size, f.SHA256, n, sum)
	}
	return err
}

// A Hub is Hugging Face, or a mirror of it.
type Hub struct {
	URL     *url.URL
	Fetcher outbound.Fetcher
	// Named says whether a person named an origin, which lets it be a private address.
	Named     func(origin string) bool
	UserAgent string
	// Patience is how long a download may go without a byte.
	Patience time.Duration
	// Progress is told the bytes so far.
	Progress func(done int64)
}

// Pull downloads a model into a folder. What the folder held stays until every file has been checked.
func (h Hub) Pull(ctx context.Context, m Model, folder string) error {
	if err := os.MkdirAll(filepath.Dir(folder), 0o700); err != nil {
		return err
	}
	draft, err := os.MkdirTemp(filepath.Dir(folder), draftPrefix(folder))
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	var done int64
	for _, file := range m.Files {
		from := h.URL.JoinPath(m.Repository, "resolve", m.Revision, file.Name)
		if err := h.download(ctx, from, file, draft, &done); err != nil {
			return fmt.Errorf("%s can't be downloaded from %s: %w", file.Name, outbound.Origin(from), err)
		}
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	for _, file := range m.Files {
		if err := os.Rename(filepath.Join(draft, file.Name), filepath.Join(folder, file.Name)); err != nil {
			return err
		}
	}
	return nil
}

func draftPrefix(folder string) string { return "." + filepath.Base(folder) + "-draft-" }

func (h Hub) download(ctx context.Context, from *url.URL, file File, folder string, done *int64) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stalled := time.AfterFunc(h.Patience, func() { cancel(fmt.Errorf("nothing came for %v", h.Patience)) })
	defer stalled.Stop()
	defer func() {
		if err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
	}()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, from.String(), nil)
	if err != nil {
		return err
	}
	const roomForErrorPage = 1 << 20
	client := outbound.Client{Fetcher: h.Fetcher, Named: h.Named, UserAgent: h.UserAgent, Limits: outbound.Limits{Response: file.Size + roomForErrorPage}}
	response, err := client.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the answer was %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	out, err := os.Create(filepath.Join(folder, file.Name))
	if err != nil {
		return err
	}
	err = file.copy(io.MultiWriter(out, counter(func(n int) {
		stalled.Reset(h.Patience)
		*done += int64(n)
		h.Progress(*done)
	})), response.Body)
	return errors.Join(err, out.Sync(), out.Close())
}

// A counter is a writer that is told only how much was written.
type counter func(n int)

func (c counter) Write(data []byte) (int, error) {
	c(len(data))
	return len(data), nil
}

// Remove removes a model's folder, and what killed downloads left beside it.
func Remove(folder string) (err error) {
	parent := filepath.Dir(folder)
	drafts, _ := fs.Glob(os.DirFS(parent), draftPrefix(folder)+"*") // the pattern is well formed
	for _, name := range append(drafts, filepath.Base(folder)) {
		err = errors.Join(err, os.RemoveAll(filepath.Join(parent, name)))
	}
	return err
}
