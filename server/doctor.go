package server

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/dotcall/dotcall/outbound/hint"
	"github.com/dotcall/dotcall/toolsproxy"
)

// A Finding is the outcome of one of the doctor's checks.
type Finding struct {
	Check  string `json:"check"`
	Status string `json:"status"` // "ok", "warn" or "fail"
	Detail string `json:"detail"`
}

// Doctor checks the data, the key, the workers' confinement, and each source's
// reach and credentials. It sends no write to a source.
func (s *Server) Doctor(ctx context.Context) []Finding {
	type check struct {
		name string
		run  func(context.Context) (saw string, doubt bool, err error)
	}
	checks := []check{{"data", s.checkData}, {"journal", s.checkRetention}, {"key", s.checkKey}, {"sandbox", s.checkSandbox}, {"policy", s.checkPolicy}}
	owner := s.admin.As(toolsproxy.Actor{Name: "doctor", Local: true, Wording: ForCommandLine})
	entries, _ := s.admin.Sources(ctx) // checkData reports it
	for _, entry := range entries {
		name := entry.Config.Namespace
		checks = append(checks, check{"source " + name, func(ctx context.Context) (string, bool, error) { return checkSource(ctx, owner, entry) }})
	}
	findings := make([]Finding, len(checks))
	var group errgroup.Group
	group.SetLimit(8)
	for i, c := range checks {
		group.Go(func() error {
			saw, doubt, err := c.run(ctx)
			status := "ok"
			if err != nil {
				status, saw = "fail", hint.Wording(ForCommandLine).Explain(err)
			} else if doubt {
				status = "warn"
			}
			findings[i] = Finding{c.name, status, string(s.vault.Mask([]byte(saw)))}
			return nil
		})
	}
	_ = group.Wait() // failures are findings
	return findings
}

func (s *Server) checkData(ctx context.Context) (string, bool, error) {
	if err := s.store.CheckIntegrity(ctx); err != nil {
		return "", false, err
	}
	if _, err := s.admin.Sources(ctx); err != nil {
		return "", false, err
	}
	if err := s.store.CheckWritable(ctx); err != nil {
		return "", false, err
	}
	if s.opts.Database != "" {
		return "PostgreSQL answers", false, nil
	}
	saw, doubt, err := describeFile("SQLite in", filepath.Join(s.opts.DataDir, "dotcall.db"))
	warnings := s.store.Warnings()
	return strings.Join(append([]string{saw}, warnings...), "\n"), doubt || len(warnings) > 0, err
}

func (s *Server) checkPolicy(ctx context.Context) (string, bool, error) {
	warnings, err := s.admin.DenyWarnings(ctx, "")
	return cmp.Or(strings.Join(warnings, "\n"), "every deny rule matches a tool"), len(warnings) > 0, err
}

func (s *Server) checkKey(ctx context.Context) (string, bool, error) {
	if err := s.vault.Check(ctx); err != nil {
		return "", false, err
	}
	secrets, err := s.vault.List(ctx)
	if err != nil {
		return "", false, err
	}
	for _, secret := range secrets {
		if secret.Kind == "damaged" {
			return "", false, fmt.Errorf("the secret %s was changed outside dotcall. Store it again with `dotcall secret set %[1]s`", secret.Name)
		}
	}
	if s.opts.Key != "" {
		return "in DOTCALL_KEY", false, nil
	}
	saw, doubt, err := describeFile("in", filepath.Join(s.opts.DataDir, "key"))
	if os.IsNotExist(err) {
		return "none yet: the first secret makes it", false, nil
	}
	return saw, doubt, err
}

func describeFile(lead, path string) (string, bool, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", false, err
	}
	if runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
		return fmt.Sprintf("%s %s, which is open to other users. Run chmod 600 on it", lead, path), true, nil
	}
	return lead + " " + path, false, nil
}

func (s *Server) checkSandbox(ctx context.Context) (string, bool, error) {
	layers, err := s.pool.Confinement(ctx)
	if err != nil {
		return "", false, err
	}
	saw := "confined by " + strings.Join(layers, ", ")
	missing := slices.DeleteFunc([]string{"landlock", "seccomp"}, func(layer string) bool { return slices.Contains(layers, layer) })
	if len(missing) > 0 {
		return saw + "; this system has no " + strings.Join(missing, " or "), true, nil
	}
	return saw, false, nil
}
