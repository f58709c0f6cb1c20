package health

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

const pageSize = 4096

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	ok(t, err)
	return data
}

// zeroPage zeroes the page that a query picks.
func zeroPage(query string) func(shop, []byte) []byte {
	return func(s shop, file []byte) []byte {
		db, page := s.Database(), 0
		ok(s.t, db.QueryRow(query).Scan(&page))
		ok(s.t, db.Close())
		clear(file[(page-1)*pageSize:][:pageSize])
		return file
	}
}

func TestDoctorFindsDamageAndRestoreMendsIt(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func(shop, []byte) []byte{
		"a table's page":  zeroPage(`SELECT rootpage FROM sqlite_master WHERE name = 'calls'`),
		"an index's page": zeroPage(`SELECT rootpage FROM sqlite_master WHERE name = 'runs_by_finish'`),
		"the format":      zeroPage(`SELECT rootpage FROM sqlite_master WHERE name = 'goose_db_version'`),
		"the header":      zeroPage(`SELECT 1`),
		// SQLite's own check passes this one.
		"the end of a long value": zeroPage(`SELECT pageno FROM dbstat WHERE name = 'runs' AND pagetype = 'overflow' ORDER BY path DESC`),
		"a table dropped": func(s shop, _ []byte) []byte {
			db := s.Database()
			_, err := db.Exec(`DROP TABLE calls`)
			ok(s.t, errors.Join(err, db.Close()))
			return read(s.t, filepath.Join(s.Dir, "dotcall.db"))
		},
		"cut short":    func(_ shop, file []byte) []byte { return file[:len(file)/2] },
		"another file": func(shop, []byte) []byte { return bytes.Repeat([]byte("not a database\n"), 1000) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t)
			s.Run("run", "-e", deleteOrder+" // "+strings.Repeat("long ", 4000))
			backup, path := s.Run("backup", "-"), filepath.Join(s.Dir, "dotcall.db")
			harness.WantWords(t, s.Run("doctor"), "ok    data")
			ok(t, os.WriteFile(path, damage(s, read(t, path)), 0o600))
			wantFailure(t, s.Home, "doctor", "fail", "the database is damaged", "dotcall restore FILE --replace")
			wantReplaced(s, backup, "")
		})
	}
}

func TestADamagedDatabaseIsKeptWithItsLog(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func([]byte) []byte{
		"zeroed":  func(file []byte) []byte { clear(file[pageSize:]); return file },
		"emptied": func([]byte) []byte { return nil },
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t)
			s.Run("run", "-e", deleteOrder)
			backup, path, served := s.Run("backup", "-"), filepath.Join(s.Dir, "dotcall.db"), s.Serve()
			s.Run("policy", "set", "shop.orders.get", "deny")
			ok(t, served.Process.Kill())
			_ = served.Wait() // killed, so its log stays
			ok(t, os.WriteFile(path, damage(read(t, path)), 0o600))
			wantReplaced(s, backup, "", "-wal")
		})
	}
}

// wantReplaced restores over a damaged database, whose files with these suffixes must be kept as they are.
func wantReplaced(s shop, backup string, suffixes ...string) {
	t, path, before := s.t, filepath.Join(s.Dir, "dotcall.db"), map[string][]byte{}
	t.Helper()
	for _, suffix := range suffixes {
		before[suffix] = read(t, path+suffix)
	}
	wantKeptAt := func(path string) {
		t.Helper()
		for suffix, data := range before {
			if !bytes.Equal(read(t, path+suffix), data) {
				t.Errorf("%s has changed", path+suffix)
			}
		}
	}
	harness.WantWords(t, s.Try(backup[:len(backup)-1], "restore", "-", "--replace").Stderr, "cut short", "nothing was changed")
	wantKeptAt(path)

	out := s.Try(backup, "restore", "-", "--replace")
	kept := regexp.MustCompile(`kept at (.*dotcall\.db)\.`).FindStringSubmatch(out.Stderr)
	if out.Code != 0 || kept == nil {
		t.Fatalf("restore gave %+v", out)
	}
	wantKeptAt(kept[1])
	harness.WantWords(t, s.Run("doctor")+s.Run("runs")+s.Run("changes"), "ok    data", "ok    source shop", "shop.orders.delete", "restore")
	if drafts, _ := filepath.Glob(filepath.Join(s.Dir, ".restore-*")); len(drafts) > 0 {
		t.Errorf("%v is left", drafts)
	}
}
