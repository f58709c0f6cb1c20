package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/dustin/go-humanize"
	modernc "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/dotcall/dotcall/outbound/hint"
	"github.com/dotcall/dotcall/server/internal/store/internal/disk"
)

const (
	databaseName = "dotcall.db"
	// With less than noRoom the disk counts as full, and with less than lowRoom it is worth a warning.
	noRoom, lowRoom = 128 << 10, 64 << 20
)

// A folder holds SQLite's files. SQLite's own errors seldom name their cause, so it looks for one there.
type folder struct {
	dir string
	// linksTo is set if the database is a symbolic link. SQLite keeps the log beside the file itself.
	linksTo string
	// opened is what [folder.files] were when they were opened. It is nil until then.
	opened atomic.Pointer[[]fs.FileInfo]
}

func newFolder(dir string) (*folder, error) {
	dir, err := filepath.Abs(dir)
	f := &folder{dir: dir}
	if _, notLink := os.Readlink(f.database()); notLink == nil {
		f.linksTo, _ = filepath.EvalSymlinks(f.database()) // opening reports a broken link
	}
	return f, err
}

func (f *folder) database() string { return filepath.Join(f.dir, databaseName) }
func (f *folder) locks() string    { return filepath.Join(f.dir, "locks") }

// files are the database, its write-ahead log and the log's index.
func (f *folder) files() []string {
	path := f.database()
	if f.linksTo != "" {
		return []string{path, f.linksTo + "-wal", f.linksTo + "-shm"}
	}
	return []string{path, path + "-wal", path + "-shm"}
}

// remember notes which files are open. Their identities aren't reused as long as they stay so.
func (f *folder) remember() error {
	var opened []fs.FileInfo
	for i, path := range f.files() {
		info, err := os.Stat(path)
		if i > 0 && errors.Is(err, fs.ErrNotExist) {
			break // another program has turned the log off
		} else if err != nil {
			return err
		}
		os.SameFile(info, info) // Windows reads the identity only when it is first compared
		opened = append(opened, info)
	}
	f.opened.Store(&opened)
	return nil
}

// checkInPlace fails if a file that is open has lost its name. SQLite would go on writing to it, for nobody to read.
func (f *folder) checkInPlace() error {
	opened := f.opened.Load()
	if opened == nil {
		return nil
	}
	for i, path := range f.files()[:len(*opened)] {
		var what string
		switch now, err := os.Stat(path); {
		case errors.Is(err, fs.ErrNotExist):
			what = "was deleted or moved"
		case err != nil:
			what = fmt.Sprintf("went out of reach (%v)", errors.Unwrap(err))
		case !os.SameFile(now, (*opened)[i]):
			what = "was replaced"
		case i == 0 && now.Size() == 0:
			what = "was emptied"
		default:
			continue
		}
		return faultf(dataGone, "%s %s while dotcall had it open, so nothing can be recorded. Put it back, or start dotcall again to use what is there now", path, what)
	}
	return nil
}

// checkNotEmptied comes before SQLite sees the files, since it would delete the log of an empty database.
func (f *folder) checkNotEmptied() error {
	hasLog := sizeOf(f.files()[1]) > 0 // first, since a new database gets its first page before its log
	if info, err := os.Stat(f.database()); hasLog && err == nil && info.Size() == 0 {
		return damageFault("its file is empty, though its write-ahead log is not")
	}
	return nil
}

// dropStrayLog removes the log of a database that was deleted. A process may still have it open, and must not share it with a new one.
func (f *folder) dropStrayLog(ctx context.Context) error {
	files := f.files()
	isStray := func() bool { return (exists(files[1]) || exists(files[2])) && !exists(files[0]) }
	if !isStray() {
		return nil
	}
	unlock, err := f.lock(ctx, migrationsLock)
	if err != nil {
		return err
	}
	defer unlock()
	if !isStray() {
		return nil
	}
	return errors.Join(os.RemoveAll(files[1]), os.RemoveAll(files[2]))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

func sizeOf(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

// existing returns the folder, or the nearest one above it if it couldn't be made.
func (f *folder) existing() string {
	dir := f.dir
	for _, err := os.Stat(dir); err != nil && dir != filepath.Dir(dir); _, err = os.Stat(dir) {
		dir = filepath.Dir(dir)
	}
	return dir
}

func (f *folder) checkRoom() error {
	if free := disk.Free(f.existing()); free < noRoom {
		return f.fullFault(humanize.IBytes(uint64(free)) + " is free")
	}
	if limit := disk.SizeLimit(); limit != disk.Unlimited && limit-max(sizeOf(f.files()[0]), sizeOf(f.files()[1])) < noRoom {
		return faultf(diskFull, "the database in %s is full: this process may write no file larger than %s. Raise that limit (`ulimit -f`)", f.dir, humanize.IBytes(uint64(limit)))
	}
	return nil
}

func (f *folder) fullFault(detail string) error {
	return faultf(diskFull, "the disk of %s is full (%s). Free some space on it, or move the folder to a larger one", f.dir, detail)
}

func (f *folder) checkWritable() error {
	dir := f.existing()
	for _, path := range append([]string{dir, f.locks()}, f.files()...) {
		var cause string
		switch refused, mount := disk.ReadOnly(path); {
		case mount:
			cause = f.dir + " is on a read-only file system, and dotcall must write there. Mount it for writing"
		case refused && dir != f.dir:
			cause = f.dir + " can't be made, because " + dir + " is read-only for this user. Make it yourself"
		case refused:
			cause = path + " is read-only for this user, and dotcall must write there. Give this user write permission on the data folder and all in it"
		default:
			continue
		}
		return hint.With(faultf(readOnly, "%s, or use another folder", cause), hint.PickData, "data")
	}
	return nil
}

// stoppedHolder names a suspended process that has one of the files locked, and so would be waited for in vain.
func stoppedHolder(paths ...string) error {
	for _, h := range disk.Holders(paths...) {
		if h.Stopped {
			return faultf(lockHeld, "the database takes no writes, because process %d (%s) holds a lock on it and is stopped. "+
				"Let it go on with `kill -CONT %[1]d`, or end it with `kill -KILL %[1]d`", h.PID, h.Name)
		}
	}
	return nil
}

// holderFault explains a wait for a lock on the files that has lasted too long.
func (f *folder) holderFault(paths ...string) error {
	if err := stoppedHolder(paths...); err != nil {
		return err
	}
	if holders := disk.Holders(paths...); len(holders) > 0 {
		return faultf(lockHeld, "the database takes no writes, because process %d (%s) holds a lock on it. Wait for that process, or end it", holders[0].PID, holders[0].Name)
	}
	return faultf(lockHeld, "the database takes no writes, because another process holds a lock on it. "+
		"Look for one that has a file in %s open and is suspended, such as by Ctrl-Z, and resume or end it", f.dir)
}

func (f *folder) checkLocks(context.Context) error {
	entries, _ := os.ReadDir(f.locks()) // taking a lock reports it
	paths := f.files()
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), processLockPrefix) { // nobody waits for those
			paths = append(paths, filepath.Join(f.locks(), entry.Name()))
		}
	}
	return stoppedHolder(paths...)
}

func (f *folder) networkWarning() string {
	kind := disk.Network(f.dir)
	if kind == "" {
		return ""
	}
	return fmt.Sprintf("%s is on a network file system (%s), where SQLite's locks can fail and damage the data. "+
		"Move the data folder to a local disk, or use PostgreSQL", f.dir, kind)
}

func (f *folder) warnings() []string {
	list := []string{f.networkWarning()}
	if free := disk.Free(f.dir); free < lowRoom {
		list = append(list, fmt.Sprintf("the disk of %s is nearly full (%s is free). Free some space on it", f.dir, humanize.IBytes(uint64(free))))
	}
	return slices.DeleteFunc(list, func(text string) bool { return text == "" })
}

// sqliteCode returns an error's primary result code, or 0 if it isn't SQLite's.
func sqliteCode(err error) int {
	if failure, ok := errors.AsType[*modernc.Error](err); ok {
		return failure.Code() & 0xff
	}
	return 0
}

// explainDamage needs no folder, so it serves every read.
func explainDamage(err error) error {
	if code := sqliteCode(err); code == codes.SQLITE_CORRUPT || code == codes.SQLITE_NOTADB {
		return damageFault(fmt.Sprintf("SQLite says %q", err))
	}
	return err
}

// explain turns an error into a [Fault] if it can find the cause.
func (f *folder) explain(err error) error {
	if summaryOf(err) != "" {
		return err
	}
	cause := f.causeOf(err)
	fault, found := errors.AsType[*Fault](cause)
	if !found {
		return err
	}
	fault.cause = err
	if warning := f.networkWarning(); warning != "" {
		fault.text += ". Also, " + warning
	}
	return cause
}

// failedToWrite reports that a commit certainly didn't happen, since its pages never reached the log.
func failedToWrite(err error) bool {
	failure, ok := errors.AsType[*modernc.Error](err)
	return ok && (failure.Code() == codes.SQLITE_FULL || failure.Code() == codes.SQLITE_IOERR_WRITE)
}

func (f *folder) causeOf(err error) error {
	code := sqliteCode(err)
	if errors.As(err, new(*fs.PathError)) { // from a file of our own, such as a lock
		code = codes.SQLITE_CANTOPEN
	}
	switch code {
	case codes.SQLITE_BUSY, codes.SQLITE_PROTOCOL:
		return f.holderFault(f.files()...)
	case codes.SQLITE_CORRUPT, codes.SQLITE_NOTADB:
		return explainDamage(err)
	case codes.SQLITE_FULL, codes.SQLITE_IOERR, codes.SQLITE_CANTOPEN, codes.SQLITE_READONLY, codes.SQLITE_PERM:
	default:
		return nil
	}
	for _, check := range []func() error{f.checkInPlace, f.checkWritable, f.checkRoom} {
		if cause := check(); cause != nil {
			return cause
		}
	}
	switch code {
	case codes.SQLITE_FULL:
		return f.fullFault("a write didn't fit")
	case codes.SQLITE_IOERR:
		return faultf(noWrites, "the disk of %s fails (%v). See whether a quota is used up, and what the system's log says", f.dir, err)
	}
	return nil
}
