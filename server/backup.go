package server

import (
	"context"
	"io"

	"github.com/dotcall/dotcall/server/internal/store"
	"github.com/dotcall/dotcall/toolsproxy"
)

// Contents counts the main things in a backup.
type Contents struct {
	Sources int `json:"sources"`
	Rules   int `json:"rules"`
	Tokens  int `json:"tokens"`
	Runs    int `json:"runs"`
	// Schedules are paused once they are restored.
	Schedules int `json:"schedules,omitempty"`
	// NeedsKey says that it holds sealed secrets. Their key is not in it.
	NeedsKey bool `json:"needsKey"`
}

func contentsOf(rows store.Rows) Contents {
	return Contents{Sources: rows["sources"], Rules: rows["rules"] + rows["narrow_rules"], Tokens: rows["tokens"], Runs: rows["runs"], Schedules: rows["schedules"],
		NeedsKey: rows["secrets"] > 0}
}

// Backup writes all that is stored, as it was at one moment, in a form that both engines can restore.
func (s *Server) Backup(ctx context.Context, w io.Writer) (Contents, error) {
	rows, err := s.store.Backup(ctx, w)
	return contentsOf(rows), err
}

// Restore loads a backup whole or not at all. Unless replace is set, the store must be empty.
func (s *Server) Restore(ctx context.Context, r io.Reader, replace bool) (Contents, error) {
	rows, err := s.store.Restore(restoring(ctx), r, replace)
	s.vault.Forget()
	if err == nil {
		err = s.storeRetention(ctx)
	}
	return contentsOf(rows), err
}

// ReplaceDamaged loads a backup in place of a data folder's damaged SQLite database, which a [Server] may not be able to open.
// It returns the path at which the damaged one is kept. If there is no damage, it reads nothing and returns "": use [Server.Restore].
func ReplaceDamaged(ctx context.Context, dataDir string, r io.Reader) (contents Contents, keptAt string, err error) {
	rows, keptAt, err := store.ReplaceDamaged(restoring(ctx), dataDir, r)
	return contentsOf(rows), keptAt, err
}

func restoring(ctx context.Context) context.Context {
	return toolsproxy.Actor{Name: "the owner"}.Changing(ctx, toolsproxy.Change{Action: "restore", Subject: "data", Name: "all"})
}
