package store_test

import (
	"bytes"
	"compress/gzip"
	"database/sql"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/outbound/hint"
	"github.com/dotcall/dotcall/sandbox"
	"github.com/dotcall/dotcall/server/internal/store"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/admin"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

const formatLine = "dotcall backup 8\n"

// fill puts a row in every table that a backup holds.
func fill(t testing.TB, s *store.Store) {
	t.Helper()
	ctx := t.Context()
	for _, content := range []string{"retired", "current"} {
		ok(t, s.PutSource(ctx, sources.Record{Config: sources.Config{Namespace: "shop"}, ContentID: content}, map[string][]byte{"document": {0, 255}}))
	}
	ok(t, s.PutRule(ctx, toolsproxy.Rule{Pattern: "shop.*", Action: toolsproxy.Deny}))
	ok(t, s.PutRule(ctx, toolsproxy.Rule{Pattern: "bank.*", Action: toolsproxy.Ask, ByOther: true}))
	ok(t, s.PutPerson(toolsproxy.Actor{Name: "ann"}.Changing(ctx, toolsproxy.Change{Subject: "role"}), admin.Person{ID: "person:bo", Given: toolsproxy.AdminRole}))
	ok(t, s.PutRule(ctx, toolsproxy.Rule{Pattern: "shop.*", Action: toolsproxy.Allow, When: "true", Caller: "local"}))
	ok(t, s.Save(ctx, runs.Batch{Contacts: []runs.Contact{{CallerID: "local", Source: "shop"}}}))
	ok(t, s.PutSecret(ctx, credentials.Record{Name: "key", Sealed: []byte{0, 255}, Updated: time.Now()}))
	must(s.AddToken(ctx, admin.Token{Name: "ci"}, "hash"))
	ok(t, s.PutScript(ctx, toolsproxy.Script{Name: "job", Version: 1, Code: "1"}))
	ok(t, s.PutSchedule(ctx, admin.Schedule{Name: "nightly", Script: "job", Paused: true}, []byte{0, 255})) // a restore pauses it
	must(s.SetRetention(ctx, store.Retention{Age: time.Hour}))
	ok(t, s.PutShape(ctx, "shop", "", "shop.list", []byte(`{}`)))
	whole := newRun("whole", runs.Completed, 0)
	whole.Calls, whole.Person = 1, "person:bo"
	whole.Code, whole.Whole, whole.Fetched = "<\x00😀\u2028>", &sandbox.Value{JSON: []byte(`1`)}, 1<<62+1
	write := newCall("whole", 1, toolsproxy.Done)
	write.SealedAnswer = []byte{0, 255}
	ok(t, s.Save(ctx, runs.Batch{
		Runs: []runs.Record{newRun("plain", runs.Running, 0)}, Checkpoints: []runs.Checkpoint{{RunID: "plain", Key: []byte{0, 255}, Piece: []byte{255, 0}}},
	}))
	ok(t, s.Save(ctx, runs.Batch{
		Runs: []runs.Record{whole, newRun("plain", runs.Completed, 0)}, Calls: []runs.RunCall{write},
		Approvals: []runs.Approval{newApproval("open", "whole", time.Hour), newApproval("decided", "whole", time.Hour)},
	}))
	must(s.Decide(ctx, []string{"decided"}, runs.Decision{Ruling: runs.Approved}))
}

// dump reads every column of every table that the database has, so a backup
// can't miss one that is added later. It leaves out those that describe processes, unless they are named.
func dump(t testing.TB, db *sql.DB, also ...string) map[string][]string {
	t.Helper()
	tables, err := query(db, `SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'`)
	if err != nil {
		tables = must(query(db, `SELECT tablename::text FROM pg_tables WHERE schemaname = 'public'`))
	}
	rows := map[string][]string{}
	for _, table := range tables {
		if slices.Contains(also, table) || !slices.Contains([]string{"goose_db_version", "revision", "tickets", "revoked", "processes"}, table) {
			rows[table] = must(query(db, `SELECT * FROM `+table))
		}
	}
	return rows
}

func query(db *sql.DB, text string) (lines []string, err error) {
	rows, err := db.Query(text)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	values := make([]any, len(must(rows.Columns())))
	pointers := make([]any, len(values))
	for i := range values {
		pointers[i] = &values[i]
	}
	for rows.Next() {
		if err := rows.Scan(pointers...); err != nil {
			return nil, err
		}
		lines = append(lines, strings.TrimSpace(fmt.Sprintln(values...)))
	}
	slices.Sort(lines)
	return lines, rows.Err()
}

func backUp(t testing.TB, s *store.Store) []byte {
	t.Helper()
	var file bytes.Buffer
	must(s.Backup(t.Context(), &file))
	return file.Bytes()
}

func unpack(file []byte) []byte {
	return must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(file[len(formatLine):])))))
}

func pack(lines []byte) []byte {
	file := bytes.NewBufferString(formatLine)
	packed := gzip.NewWriter(file)
	must(packed.Write(lines))
	packed.Close()
	return file.Bytes()
}

// testBackup goes from the engine to SQLite, and from there to the engine again.
func testBackup(t *testing.T, p place) {
	s := p.open(t)
	fill(t, s)
	large := make([]byte, 1<<20) // more than Restore loads at once
	must(rand.NewChaCha8([32]byte{}).Read(large))
	ok(t, s.PutSource(t.Context(), sources.Record{ContentID: "large"}, map[string][]byte{"document": large}))
	want := dump(t, p.raw(t))
	for table, rows := range want {
		if len(rows) == 0 {
			t.Errorf("the test puts no row in %s", table)
		}
	}
	for _, next := range []place{newPlace(t, noDatabase), newPlace(t, p.database)} {
		file := backUp(t, s)
		s = next.open(t)
		equal(t, "runs restored", must(s.Restore(t.Context(), bytes.NewReader(file), false))["runs"], 2)
		equal(t, "rows", dump(t, next.raw(t)), want)
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func testSnapshot(t *testing.T, p place) {
	ctx, s, other := t.Context(), p.open(t), p.open(t)
	noise := make([]byte, 1<<20) // so that the file is written to before the runs are read
	must(rand.NewChaCha8([32]byte{}).Read(noise))
	ok(t, s.PutSource(ctx, sources.Record{ContentID: "c"}, map[string][]byte{"document": noise}))
	writes := 0
	rows := must(s.Backup(ctx, writerFunc(func(p []byte) (int, error) {
		writes++
		return len(p), other.Save(ctx, runs.Batch{Runs: []runs.Record{newRun(fmt.Sprint(writes), runs.Completed, 0)}})
	})))
	if writes < 3 || rows["runs"] != 0 {
		t.Errorf("the backup has %d of the %d runs that were stored during it", rows["runs"], writes)
	}
}

func testBadBackup(t *testing.T, p place) {
	s := p.open(t)
	fill(t, s)
	good := backUp(t, s)
	ok(t, s.PutRule(t.Context(), toolsproxy.Rule{Pattern: "later", Action: toolsproxy.Ask}))
	before := dump(t, p.raw(t), "revision")
	refused := func(file []byte, words string) {
		t.Helper()
		if _, err := s.Restore(t.Context(), bytes.NewReader(file), true); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("a file of %d bytes gave %v, want %q", len(file), err, words)
		}
	}
	edited := func(old, with string) []byte { return pack(bytes.Replace(unpack(good), []byte(old), []byte(with), 1)) }
	refused(nil, "not a file that `dotcall backup` made")
	refused([]byte("SQLite format 3\x00"+strings.Repeat("x", 10_000)), "not a file that")
	refused([]byte("dotcall backup 9999\n"), "Upgrade dotcall")
	refused(slices.Concat(good, good), "damaged")
	refused(edited(`"rules"`, `"rules; DROP TABLE runs"`), "damaged")
	refused(edited(`["shop.*","deny",0]`, `["shop.*"]`), "damaged")
	refused(edited(`["shop.*","deny",0]`, `["shop.*",7,0]`), "damaged")
	refused(edited(`["shop.*","deny",0]`, `["shop.*",null,0]`), "nothing was changed")
	refused(edited(`{"table":""}`, ``), "damaged")
	for end := len(good) - 1; end > len(formatLine); end -= 1 + (len(good)-end)/8 {
		refused(good[:end], "damaged or cut short")
	}
	for _, at := range []int{len(good) / 2, len(good) - 6} {
		flipped := slices.Clone(good)
		flipped[at] ^= 0x55
		refused(flipped, "nothing was changed")
	}
	equal(t, "rows", dump(t, p.raw(t), "revision"), before)
}

func testReplace(t *testing.T, p place) {
	ctx, s := t.Context(), p.open(t)
	ok(t, s.Save(ctx, runs.Batch{Runs: []runs.Record{newRun("going", runs.Running, 0)}}))
	file := backUp(t, s)
	fill(t, s)
	before, revision := dump(t, p.raw(t)), must(s.Revision(ctx))
	if _, err := s.Restore(ctx, bytes.NewReader(file), false); hint.Of(err).Code != hint.ReplaceData {
		t.Errorf("got %v", err)
	}
	equal(t, "rows", dump(t, p.raw(t)), before)

	must(s.Restore(ctx, bytes.NewReader(file), true))
	equal(t, "runs", runIDs(t, s, runs.Filter{}), []string{"going"})
	equal(t, "rules", must(s.Rules(ctx)), nil)
	equal(t, "orphans", must(s.Orphans(ctx)), []string{"going"})
	equal(t, "revision", must(s.Revision(ctx)), revision+1)
}

// FuzzRestore varies what is inside the gzip. A file is refused with nothing changed, or can be backed up again.
func FuzzRestore(f *testing.F) {
	s := newPlace(f, noDatabase).open(f)
	f.Add(unpack(backUp(f, s)))
	fill(f, s)
	f.Add(unpack(backUp(f, s)))
	f.Fuzz(func(t *testing.T, lines []byte) {
		before := backUp(t, s)
		_, err := s.Restore(t.Context(), bytes.NewReader(pack(lines)), true)
		if after := backUp(t, s); err != nil && !bytes.Equal(before, after) {
			t.Errorf("the store changed despite %v", err)
		}
	})
}
