package etcd

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.etcd.io/raft/v3/raftpb"
	"go.uber.org/zap"
	"google.golang.org/protobuf/proto"
)

// logState is what etcd would find in its write-ahead log.
type logState struct {
	member uint64
	// etcd replays the entries after snapshotIndex, up to lastIndex.
	snapshotIndex, lastIndex uint64
	// hasWrites is false if the log holds only etcd's own start-up.
	hasWrites bool
}

// readLog reads the log as etcd does at its start, but read-only. Like etcd, it
// treats a partly written last record as the end: that write was never acknowledged.
func readLog(folder string) (log logState, err error) {
	lastSegment, err := lastSegmentIndex(folder)
	if err != nil {
		return log, err
	}
	err = catchPanic(func() (err error) {
		log, err = replayLog(folder)
		return err
	})
	if err == nil && log.lastIndex+1 < lastSegment {
		err = fmt.Errorf("entries %d to %d cannot be read", log.lastIndex+1, lastSegment-1)
	}
	return log, err
}

// lastSegmentIndex returns the index of the entry that the newest file of the log begins with.
func lastSegmentIndex(folder string) (index uint64, err error) {
	files, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	files = slices.DeleteFunc(files, func(file fs.DirEntry) bool { return filepath.Ext(file.Name()) != ".wal" })
	if len(files) == 0 {
		return 0, errMissing
	}
	for _, file := range files {
		var sequence, first uint64
		if _, err := fmt.Sscanf(file.Name(), "%016x-%016x.wal", &sequence, &first); err != nil {
			continue // etcd skips it too
		}
		if info, err := file.Info(); err != nil {
			return 0, err
		} else if info.Size() == 0 {
			return 0, fmt.Errorf("%q is empty", file.Name())
		}
		index = first
	}
	return index, nil
}

func replayLog(folder string) (log logState, err error) {
	snapshots, err := wal.ValidSnapshotEntries(zap.NewNop(), folder)
	if err != nil {
		return log, err
	} else if len(snapshots) == 0 {
		return log, errors.New("its beginning is missing")
	}
	snapshot := snapshots[len(snapshots)-1]
	reader, err := wal.OpenForRead(zap.NewNop(), folder, snapshot)
	if err != nil {
		return log, err
	}
	defer func() { _ = reader.Close() }()
	encoded, state, entries, err := reader.ReadAll()
	if err != nil {
		return log, err
	}
	var metadata etcdserverpb.Metadata
	if err := proto.Unmarshal(encoded, &metadata); err != nil {
		return log, err
	}
	log = logState{
		member:        metadata.GetNodeID(),
		snapshotIndex: snapshot.GetIndex(),
		lastIndex:     snapshot.GetIndex() + uint64(len(entries)),
		hasWrites:     snapshot.GetIndex() > 0 || slices.ContainsFunc(entries, isClientWrite),
	}
	if state.GetCommit() > log.lastIndex {
		return log, fmt.Errorf("it ends at entry %d, but entry %d was committed", log.lastIndex, state.GetCommit())
	}
	return log, nil
}

func isClientWrite(entry *raftpb.Entry) bool {
	if entry.GetType() != raftpb.EntryNormal || len(entry.Data) == 0 {
		return false
	}
	var request etcdserverpb.InternalRaftRequest
	return proto.Unmarshal(entry.Data, &request) != nil || request.ClusterMemberAttrSet == nil && request.ClusterVersionSet == nil
}
