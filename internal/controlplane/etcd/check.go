package etcd

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"

	"go.etcd.io/etcd/server/v3/storage/datadir"
)

// prepareFolder makes sure that etcd can start in its folder. etcd itself hangs
// or panics on damaged files, and writes to them first, so they are read here
// before it sees them. The only change is to remove what an interrupted first
// start left, which etcd can neither finish nor start from.
func prepareFolder(options Options) error {
	// The database comes first, since its lock tells whether another etcd is running.
	db, dbErr := readDatabase(datadir.ToBackendFileName(options.Folder), options.CheckValue)
	if errors.Is(dbErr, errInUse) {
		return dbErr
	}
	log, logErr := readLog(datadir.ToWALDir(options.Folder))
	// etcd makes the database, then the log, and takes no write before it has both.
	emptyDB := dbErr == nil && !db.hasKeys || errors.Is(dbErr, errMissing) || errors.Is(dbErr, errTooShort) && errors.Is(logErr, errMissing)
	emptyLog := logErr == nil && !log.hasWrites || errors.Is(logErr, errMissing)
	if emptyDB && emptyLog && !options.MustExist && !hasSnapshots(options.Folder) {
		return os.RemoveAll(datadir.ToMemberDir(options.Folder))
	}
	switch {
	case dbErr != nil:
		return damaged("the database (member/snap/db)", dbErr)
	case logErr != nil:
		return damaged("the log (member/wal)", logErr)
	// etcd's verify package compares with the commit index, which may lag after a kill.
	case log.lastIndex < max(db.index, 1):
		return damaged("the log (member/wal)", fmt.Errorf("it ends at entry %d, but the database is at entry %d", log.lastIndex, db.index))
	case db.index < log.snapshotIndex:
		return damaged("the database (member/snap/db)", fmt.Errorf("it is at entry %d, but the log can only be replayed from entry %d", db.index, log.snapshotIndex))
	case db.index > 0 && db.member != log.member:
		return damaged("the database (member/snap/db)", errors.New("it does not list the member that wrote the log"))
	}
	return nil
}

var (
	errMissing  = errors.New("it is missing")
	errTooShort = errors.New("it is cut short")
	errInUse    = errors.New("another process is using it")
)

func damaged(part string, cause error) error {
	if errors.Is(cause, fs.ErrPermission) {
		return fmt.Errorf("cannot read %s: %w", part, cause)
	}
	return fmt.Errorf("%s is damaged: %w. Nothing was changed: restore the folder from a copy, or use a new one", part, cause)
}

func hasSnapshots(folder string) bool {
	entries, _ := os.ReadDir(datadir.ToSnapDir(folder)) // readDatabase reports a folder that cannot be read
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return filepath.Ext(entry.Name()) == ".snap" })
}

// catchPanic runs code of etcd or bbolt, which panics on bytes that it does not expect.
func catchPanic(run func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true)) // a failed read of a mapped file
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%.200s", fmt.Sprint(cause))
		}
	}()
	return run()
}
