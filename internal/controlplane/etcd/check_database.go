package etcd

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/version"
	"go.etcd.io/etcd/server/v3/etcdserver/api/membership"
	"go.etcd.io/etcd/server/v3/storage/backend"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	"go.etcd.io/etcd/server/v3/storage/schema"
	"go.uber.org/zap"
	"google.golang.org/protobuf/proto"
	utilversion "k8s.io/apimachinery/pkg/util/version"
)

// databaseState is what etcd would find in its database.
type databaseState struct {
	member uint64
	// index is that of the last log entry that was applied.
	index   uint64
	hasKeys bool
}

// lockTimeout is enough for a process that was just killed to lose its lock.
const lockTimeout = 2 * time.Second

// readDatabase opens the database read-only, and decodes all that etcd does at its start.
func readDatabase(path string, checkValue func(key, value []byte) error) (state databaseState, err error) {
	const smallestDatabase = 4 * 4096 // the four pages of a new file
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return state, errMissing
	case err != nil:
		return state, err
	case info.Size() < smallestDatabase:
		return state, errTooShort
	}
	err = catchPanic(func() error {
		db, err := bbolt.Open(path, 0, &bbolt.Options{ReadOnly: true, Timeout: lockTimeout})
		if errors.Is(err, bolterrors.ErrTimeout) {
			return errInUse
		} else if err != nil {
			return err
		}
		defer func() { _ = db.Close() }()
		return db.View(func(tx *bbolt.Tx) (err error) {
			if err := checkPages(tx); err != nil {
				return err
			}
			state, err = readBuckets(bucketReader{tx}, checkValue)
			return err
		})
	})
	return state, err
}

func readBuckets(r bucketReader, checkValue func(key, value []byte) error) (state databaseState, err error) {
	// etcd would make an empty bucket in place of one whose name is damaged.
	err = r.tx.ForEach(func(name []byte, bucket *bbolt.Bucket) error {
		if bucket == nil || !slices.ContainsFunc(schema.AllBuckets, func(known backend.Bucket) bool { return known.String() == string(name) }) {
			return fmt.Errorf("it has an unknown bucket, %.40q", name)
		}
		return nil
	})
	if err != nil {
		return state, err
	}
	state.index, _ = schema.UnsafeReadConsistentIndex(r)
	if state.index > 0 && r.tx.Bucket(schema.Key.Name()) == nil {
		return state, errors.New("its keys are missing")
	}
	schema.MustUnsafeGetAllLeases(r)
	if err := checkVersions(r); err != nil {
		return state, err
	}
	if state.member, err = readMember(r); err != nil {
		return state, err
	}
	state.hasKeys, err = checkRevisions(r, checkValue)
	return state, err
}

func checkVersions(r bucketReader) error {
	// Before its first snapshot a database may have no version, and etcd allows that.
	if stored, err := schema.UnsafeDetectSchemaVersion(zap.NewNop(), r); err == nil && version.V3_7.LessThan(stored) {
		return fmt.Errorf("its storage version is %s, which this etcd cannot read", stored.String())
	}
	if _, values := r.UnsafeRange(schema.Cluster, schema.ClusterClusterVersionKeyName, nil, 0); len(values) > 0 {
		stored, err := utilversion.ParseSemantic(string(values[0]))
		if err != nil || stored.GreaterThan(utilversion.MustParseSemantic(version.Version)) {
			return fmt.Errorf("its cluster version is %.40q, which this etcd cannot read", values[0])
		}
	}
	return nil
}

func readMember(r bucketReader) (id uint64, err error) {
	err = r.UnsafeForEach(schema.Members, func(key, value []byte) error {
		var member membership.Member
		if json.Unmarshal(value, &member) != nil || member.ID.String() != string(key) {
			return errors.New("its list of members cannot be read")
		}
		id = uint64(member.ID)
		return nil
	})
	return id, err
}

// checkRevisions decodes every stored revision. Those since the last compaction have no gaps.
func checkRevisions(r bucketReader, checkValue func(key, value []byte) error) (hasKeys bool, err error) {
	finished, _ := mvcc.UnsafeReadFinishedCompact(r)
	scheduled, _ := mvcc.UnsafeReadScheduledCompact(r)
	previous := max(finished, scheduled, 1)
	var stored mvccpb.KeyValue
	err = r.UnsafeForEach(schema.Key, func(key, value []byte) error {
		hasKeys = true
		revision := mvcc.BytesToRev(key).Main
		if revision > previous+1 {
			return fmt.Errorf("revision %d is missing", previous+1)
		}
		previous = max(previous, revision)
		if proto.Unmarshal(value, &stored) != nil || len(stored.Key) == 0 || !mvcc.IsTombstone(key) && stored.ModRevision != revision {
			return fmt.Errorf("revision %d cannot be read", revision)
		}
		if checkValue != nil && !mvcc.IsTombstone(key) {
			if err := checkValue(stored.Key, stored.Value); err != nil {
				return fmt.Errorf("%.200q cannot be read: %w", stored.Key, err)
			}
		}
		return nil
	})
	return hasKeys, err
}

// bucketReader lets etcd's decoders read a database that is open read-only, which its own backend cannot do.
type bucketReader struct{ tx *bbolt.Tx }

// UnsafeRange reads single keys only.
func (r bucketReader) UnsafeRange(bucket backend.Bucket, key, _ []byte, _ int64) (keys, values [][]byte) {
	if b := r.tx.Bucket(bucket.Name()); b != nil {
		if value := b.Get(key); value != nil {
			return [][]byte{key}, [][]byte{value}
		}
	}
	return nil, nil
}

func (r bucketReader) UnsafeForEach(bucket backend.Bucket, visit func(key, value []byte) error) error {
	if b := r.tx.Bucket(bucket.Name()); b != nil {
		return b.ForEach(visit)
	}
	return nil
}
