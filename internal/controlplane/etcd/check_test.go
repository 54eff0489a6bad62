package etcd

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.etcd.io/bbolt"
	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/client/pkg/v3/fileutil"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/storage/backend"
	"go.etcd.io/etcd/server/v3/storage/datadir"
	"go.etcd.io/etcd/server/v3/storage/schema"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.etcd.io/etcd/server/v3/storage/wal/walpb"
	"go.uber.org/zap"
	"google.golang.org/protobuf/proto"

	. "github.com/crdkit/crdkit/internal/testkit"
)

// store is the folder of a member that is not running.
type store struct {
	t      *testing.T
	folder string
}

func newStore(t *testing.T) store { return store{t, t.TempDir()} }

func (s store) db() string  { return datadir.ToBackendFileName(s.folder) }
func (s store) wal() string { return datadir.ToWALDir(s.folder) }

func (s store) segments() []string { return Must(filepath.Glob(filepath.Join(s.wal(), "*.wal")))(s.t) }

func (s store) lastSegment() string { return s.segments()[len(s.segments())-1] }

func (s store) snapshots() []string {
	return Must(filepath.Glob(filepath.Join(filepath.Dir(s.db()), "*.snap")))(s.t)
}

func (s store) copy(t *testing.T) store {
	to := t.TempDir()
	Check(t, os.CopyFS(to, os.DirFS(s.folder)))
	return store{t, to}
}

func (s store) digests() map[string][sha256.Size]byte {
	digests := map[string][sha256.Size]byte{}
	Check(s.t, filepath.WalkDir(s.folder, func(path string, entry fs.DirEntry, err error) error {
		if digests[path] = [sha256.Size]byte{}; err == nil && !entry.IsDir() {
			digests[path] = sha256.Sum256(Must(os.ReadFile(path))(s.t))
		}
		return err
	}))
	return digests
}

func keyAt(i int) string { return fmt.Sprintf("key-%04d", i) }

func valueOf(key string) string { return strings.Repeat("<"+key+">", 150) }

func checkValue(key, value []byte) error {
	if string(value) != valueOf(string(key)) {
		return errors.New("it has changed")
	}
	return nil
}

// put runs a member, to store the keys from first to before end.
func (s store) put(first, end int) {
	member := Must(Start(s.t.Context(), Options{Folder: s.folder}))(s.t)
	defer member.Close()
	for i := first; i < end; i++ {
		Must(member.Client.Put(s.t.Context(), keyAt(i), valueOf(keyAt(i))))(s.t)
	}
}

// fillSegment makes the log go on in a new file.
func (s store) fillSegment() {
	member := Must(Start(s.t.Context(), Options{Folder: s.folder}))(s.t)
	defer member.Close()
	// The comparison fails, so the value is logged and not stored.
	for before := len(s.segments()); len(s.segments()) == before; {
		Must(member.Client.Txn(s.t.Context()).If(clientv3.Compare(clientv3.Version("large"), ">", 0)).Then(clientv3.OpPut("large", strings.Repeat("x", 1<<20))).Commit())(s.t)
	}
}

// wantKeys starts a member, which must hold exactly count keys and take a write.
func (s store) wantKeys(count int) {
	s.t.Helper()
	member, err := Start(s.t.Context(), Options{Folder: s.folder, CheckValue: checkValue})
	if err != nil {
		s.t.Fatal(err)
	}
	defer member.Close()
	stored := Must(member.Client.Get(s.t.Context(), "key-", clientv3.WithPrefix()))(s.t).Kvs
	if len(stored) != count {
		s.t.Fatalf("got %d keys, want %d", len(stored), count)
	}
	for i, pair := range stored {
		if string(pair.Key) != keyAt(i) || string(pair.Value) != valueOf(keyAt(i)) {
			s.t.Fatalf("%s has changed", keyAt(i))
		}
	}
	Must(member.Client.Put(s.t.Context(), "new", valueOf("new")))(s.t)
}

func (s store) wantRefusal(mustExist bool, want string) {
	s.t.Helper()
	before := s.digests()
	member, err := Start(s.t.Context(), Options{Folder: s.folder, MustExist: mustExist, CheckValue: checkValue})
	if err == nil {
		member.Close()
	}
	if err == nil || !strings.Contains(err.Error(), want) {
		s.t.Errorf("got %v, want an error with %q", err, want)
	}
	if !maps.Equal(before, s.digests()) {
		s.t.Error("the folder has changed")
	}
}

func (s store) edit(path string, change func(content []byte)) {
	content := Must(os.ReadFile(path))(s.t)
	change(content)
	Check(s.t, os.WriteFile(path, content, 0o600))
}

func (s store) replaceAll(path, old, replacement string) {
	s.edit(path, func(content []byte) { copy(content, bytes.ReplaceAll(content, []byte(old), []byte(replacement))) })
}

func (s store) copyFile(to, from string) {
	Check(s.t, os.WriteFile(to, Must(os.ReadFile(from))(s.t), 0o600))
}

func (s store) update(change func(*bbolt.Tx) error) {
	db := Must(bbolt.Open(s.db(), 0o600, &bbolt.Options{NoSync: true, NoFreelistSync: true}))(s.t)
	Check(s.t, errors.Join(db.Update(change), db.Close()))
}

func TestDamagedFolders(t *testing.T) {
	// etcd takes a snapshot every 120 entries, so the copy "old" is from before the last snapshot, and "recent" from after it.
	const keys, logDamaged, dbDamaged = 160, "the log (member/wal) is damaged", "the database (member/snap/db) is damaged"
	intact := newStore(t)
	intact.put(0, 20)
	old := intact.copy(t)
	intact.put(20, keys-10)
	recent := intact.copy(t)
	intact.put(keys-10, keys)
	lastWrite := func(s store) int {
		return bytes.LastIndex(Must(os.ReadFile(s.lastSegment()))(s.t), []byte(valueOf(keyAt(keys-1))))
	}

	for name, c := range map[string]struct {
		damage func(s store)
		want   string
	}{
		"no log":          {func(s store) { Check(s.t, os.RemoveAll(s.wal())) }, logDamaged + ": it is missing"},
		"no log file":     {func(s store) { Check(s.t, os.Remove(s.lastSegment())) }, logDamaged + ": it is missing"},
		"empty log":       {func(s store) { Check(s.t, os.Truncate(s.lastSegment(), 0)) }, logDamaged},
		"log of zeros":    {func(s store) { s.edit(s.lastSegment(), func(b []byte) { clear(b) }) }, logDamaged},
		"truncated log":   {func(s store) { Check(s.t, os.Truncate(s.lastSegment(), int64(lastWrite(s)))) }, logDamaged + ": it ends at entry"},
		"hole in the log": {func(s store) { s.edit(s.lastSegment(), func(b []byte) { clear(b[8192:12288]) }) }, logDamaged},
		"changed log":     {func(s store) { s.replaceAll(s.lastSegment(), keyAt(5), keyAt(6)) }, "crc mismatch"},
		"older log":       {func(s store) { s.copyFile(s.lastSegment(), recent.lastSegment()) }, logDamaged + ": it ends at entry"},

		"no database":        {func(s store) { Check(s.t, os.Remove(s.db())) }, dbDamaged + ": it is missing"},
		"empty database":     {func(s store) { Check(s.t, os.Truncate(s.db(), 0)) }, dbDamaged},
		"truncated database": {func(s store) { Check(s.t, os.Truncate(s.db(), 20000)) }, "past the end of the file"},
		"no header":          {func(s store) { s.edit(s.db(), func(b []byte) { clear(b[:2*os.Getpagesize()]) }) }, dbDamaged},
		"only a header":      {func(s store) { s.edit(s.db(), func(b []byte) { clear(b[2*os.Getpagesize():]) }) }, "is corrupt"},
		"older database":     {func(s store) { s.copyFile(s.db(), old.db()) }, "the log can only be replayed from"},
		"changed value":      {func(s store) { s.replaceAll(s.db(), "<key-0005>", "<key-0006>") }, `"key-0005" cannot be read`},
		"renamed bucket":     {func(s store) { s.replaceAll(s.db(), "authUsers", "authUserz") }, "unknown bucket"},
		"changed member":     {func(s store) { s.replaceAll(s.db(), `"peerURLs"`, `"peerURLs?`) }, "list of members"},
		"lost revision": {func(s store) {
			s.update(func(tx *bbolt.Tx) error {
				cursor := tx.Bucket(schema.Key.Name()).Cursor()
				cursor.First()
				return cursor.Delete()
			})
		}, "revision 2 is missing"},
		"only snapshots": {func(s store) { Check(s.t, errors.Join(os.Remove(s.db()), os.RemoveAll(s.wal()))) }, dbDamaged},
	} {
		t.Run("refuses/"+name, func(t *testing.T) {
			s := intact.copy(t)
			c.damage(s)
			s.wantRefusal(false, c.want)
		})
	}

	for name, c := range map[string]struct {
		damage func(s store)
		keys   int
	}{
		"database behind the log": {func(s store) { s.copyFile(s.db(), recent.db()) }, keys},
		"no first header":         {func(s store) { s.edit(s.db(), func(b []byte) { clear(b[:os.Getpagesize()]) }) }, keys},
		"no second header":        {func(s store) { s.edit(s.db(), func(b []byte) { clear(b[os.Getpagesize():][:os.Getpagesize()]) }) }, keys},
		"no snapshot file":        {func(s store) { Check(s.t, os.Remove(s.snapshots()[0])) }, keys},
		"empty snapshot file":     {func(s store) { Check(s.t, os.Truncate(s.snapshots()[0], 0)) }, keys},
		"torn last write": {func(s store) {
			s.copyFile(s.db(), recent.db())
			s.edit(s.lastSegment(), func(b []byte) { clear(b[lastWrite(s)+100:]) })
		}, keys - 1},
		"commit of the last write not logged": {func(s store) {
			s.edit(s.lastSegment(), func(b []byte) { clear(b[s.endOfLastEntry(s.lastSegment()):]) })
		}, keys},
	} {
		t.Run("starts/"+name, func(t *testing.T) {
			s := intact.copy(t)
			c.damage(s)
			s.wantKeys(c.keys)
		})
	}
}

func (s store) endOfLastEntry(segment string) (end int64) {
	file := Must(os.Open(segment))(s.t)
	defer func() { _ = file.Close() }()
	decoder := wal.NewDecoder(fileutil.NewFileReader(file))
	for record := new(walpb.Record); decoder.Decode(record) == nil; {
		if record.GetType() == wal.EntryType {
			end = decoder.LastOffset()
		}
	}
	return end
}

func TestDamagedLogOfSeveralFiles(t *testing.T) {
	intact := newStore(t)
	intact.put(0, 5)
	old := intact.copy(t)
	intact.fillSegment()
	intact.put(5, 10)
	intact.copyFile(intact.db(), old.db()) // the later keys are now only in the log
	for name, damage := range map[string]func(first, last string) error{
		"first missing":   func(first, _ string) error { return os.Remove(first) },
		"first truncated": func(first, _ string) error { return os.Truncate(first, 4<<20) },
		"last empty":      func(_, last string) error { return os.Truncate(last, 0) },
	} {
		t.Run(name, func(t *testing.T) {
			s := intact.copy(t)
			Check(t, damage(s.segments()[0], s.lastSegment()))
			s.wantRefusal(false, "the log (member/wal) is damaged")
		})
	}
	intact.wantKeys(10)
}

func TestCompactedFolderStarts(t *testing.T) {
	s := newStore(t)
	s.put(0, 20)
	member := Must(Start(t.Context(), Options{Folder: s.folder}))(t)
	Must(member.Client.Grant(t.Context(), 3600))(t)
	Must(member.Client.Put(t.Context(), keyAt(3), valueOf(keyAt(3))))(t)
	deleted := Must(member.Client.Delete(t.Context(), keyAt(10), clientv3.WithRange(keyAt(15))))(t).Header.Revision
	Must(member.Client.Delete(t.Context(), keyAt(15), clientv3.WithFromKey()))(t)
	Must(member.Client.Compact(t.Context(), deleted, clientv3.WithCompactPhysical()))(t)
	member.Close()
	s.wantKeys(10)
}

// bbolt's own check is the reference for checkPages: it would end the process
// on a file that was wrongly accepted.
func TestRandomDamageToPages(t *testing.T) {
	s := newStore(t)
	s.put(0, 60)
	intact, pageSize := Must(os.ReadFile(s.db()))(t), os.Getpagesize()
	db := Must(bbolt.Open(s.db(), 0, &bbolt.Options{ReadOnly: true}))(t)
	var pages int
	Check(t, errors.Join(db.View(func(tx *bbolt.Tx) error { pages = int(tx.Size()) / pageSize; return nil }), db.Close()))
	intact = intact[:pages*pageSize]

	random, refused := rand.New(rand.NewPCG(1, 2)), 0
	const trials = 1000
	for range trials {
		content := bytes.Clone(intact)
		page := content[(2+random.IntN(pages-2))*pageSize:][:pageSize] // the first two have checksums
		switch random.IntN(4) {
		case 0:
			clear(page[random.IntN(64):])
		case 1:
			copy(page[8:], intact[random.IntN(pages)*pageSize+8:])
		case 2:
			page[random.IntN(64)] ^= 1 << random.IntN(8)
		default:
			page[random.IntN(pageSize/4)] = byte(random.Uint32())
		}
		s.edit(s.db(), func(b []byte) { copy(b, content) })
		if _, err := readDatabase(s.db(), checkValue); err != nil {
			refused++
			continue
		}
		db := Must(bbolt.Open(s.db(), 0, &bbolt.Options{ReadOnly: true}))(t)
		Check(t, errors.Join(db.View(func(tx *bbolt.Tx) error { return <-tx.Check() }), db.Close()))
	}
	if refused == 0 || refused == trials {
		t.Errorf("%d of %d files were refused, but some damage should hit unused bytes, and some not", refused, trials)
	}
}

func TestInterruptedFirstStart(t *testing.T) {
	started := newStore(t)
	started.put(0, 0)
	emptyDatabase := func(s store) { Check(s.t, backend.NewDefaultBackend(zap.NewNop(), s.db()).Close()) }
	emptyLog := func(s store) {
		member := Must(readLog(started.wal()))(s.t).member
		Check(s.t, Must(wal.Create(zap.NewNop(), s.wal(), Must(proto.Marshal(&etcdserverpb.Metadata{NodeID: &member}))(s.t)))(s.t).Close())
	}
	for name, leave := range map[string]func(s store){
		"folders":             func(store) {},
		"part of a database":  func(s store) { emptyDatabase(s); Check(s.t, os.Truncate(s.db(), 5000)) },
		"database":            emptyDatabase,
		"log without entries": func(s store) { emptyDatabase(s); emptyLog(s) },
		"member not logged":   func(s store) { s.copyFile(s.db(), started.db()); emptyLog(s) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newStore(t)
			Check(t, os.MkdirAll(filepath.Dir(s.db()), 0o700))
			leave(s)
			s.wantRefusal(true, "is damaged")
			s.wantKeys(0)
		})
	}

	t.Run("a write that is only in the log is kept", func(t *testing.T) {
		s := started.copy(t)
		s.put(0, 1)
		Check(t, os.Remove(s.db()))
		s.wantRefusal(false, "it is missing")
		emptyDatabase(s)
		s.wantKeys(1)
	})
	t.Run("a write that is only in the database is kept", func(t *testing.T) {
		s := started.copy(t)
		s.put(0, 1)
		Check(t, os.RemoveAll(s.wal()))
		emptyLog(s)
		s.wantRefusal(false, "it ends at entry 0")
	})
}

func TestFolderInUse(t *testing.T) {
	t.Parallel()
	running := start(t)
	if _, err := Start(t.Context(), Options{Folder: running.folder}); !errors.Is(err, errInUse) {
		t.Errorf("got %v, want %v", err, errInUse)
	}
	Must(running.Client.Put(t.Context(), "key", "value"))(t)
}
