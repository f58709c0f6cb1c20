package tests

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestImportsPointOneWay(t *testing.T) {
	t.Parallel()
	const module = "github.com/dotcall/dotcall/"
	mayImport := map[string][]string{
		"outbound":   {},
		"sandbox":    {},
		"sources":    {"outbound"},
		"toolsproxy": {"sources", "outbound", "sandbox"},
		"server":     {"toolsproxy", "sources", "outbound", "sandbox"},
		"cmd":        {"server", "toolsproxy", "sources", "outbound", "sandbox"},
		"tests":      {"cmd", "server", "toolsproxy", "sources", "outbound", "sandbox"},
	}
	// kindOf is "openapi" for sources/openapi/..., and "" for what all kinds share.
	kindOf := func(path []string) string {
		if len(path) < 2 || path[0] != "sources" || path[1] == "internal" || path[1] == "schemas" {
			return ""
		}
		return path[1]
	}
	files := 0
	err := filepath.WalkDir("..", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != ".." && strings.HasPrefix(entry.Name(), ".") {
			return filepath.SkipDir
		}
		if err != nil || filepath.Ext(path) != ".go" {
			return err
		}
		files++
		from := strings.Split(filepath.ToSlash(filepath.Dir(path)), "/")[1:]
		if len(from) == 0 || mayImport[from[0]] == nil {
			t.Errorf("%s is outside the seven folders", path)
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			name, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module)
			switch to := strings.Split(name, "/"); {
			case !ours:
			case to[0] != from[0] && !slices.Contains(mayImport[from[0]], to[0]):
				t.Errorf("%s imports %s, against the direction", path, name)
			case kindOf(to) != "" && kindOf(to) != kindOf(from) && (from[0] == "sources" || from[0] == "toolsproxy") && !strings.HasSuffix(path, "_test.go"):
				t.Errorf("%s imports %s, but only the server wires in a kind of source", path, name)
			}
		}
		return nil
	})
	if err != nil || files == 0 {
		t.Fatalf("read %d files: %v", files, err)
	}
}
