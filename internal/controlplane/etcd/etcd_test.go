package etcd

import (
	"errors"
	"math"
	"strings"
	"testing"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	. "github.com/crdkit/crdkit/internal/testkit"
)

func start(t *testing.T) *Member {
	member := Must(Start(t.Context(), Options{Folder: t.TempDir()}))(t)
	t.Cleanup(member.Close)
	return member
}

func TestHeavyWritingCompactsHistory(t *testing.T) {
	client, value := start(t).Client, strings.Repeat("x", 1<<20)
	first := Must(client.Put(t.Context(), "key", value))(t).Header.Revision
	Eventually(t, "the first revision is compacted", func() error {
		Must(client.Put(t.Context(), "key", value))(t)
		_, err := client.Get(t.Context(), "key", clientv3.WithRev(first))
		return Holds(errors.Is(err, rpctypes.ErrCompacted))
	})
	latest := Must(client.Get(t.Context(), "key"))(t).Header.Revision
	if _, err := client.Get(t.Context(), "key", clientv3.WithRev(latest-10)); err != nil {
		t.Errorf("recent history is gone too: %v", err)
	}
}

// A restart meets this order of events once in some hundred times, so raft is driven by hand.
func TestElectionBetweenCompactionAndAdvance(t *testing.T) {
	one, two := uint64(1), uint64(2)
	log := raft.NewMemoryStorage()
	Check(t, log.ApplySnapshot(&raftpb.Snapshot{Metadata: &raftpb.SnapshotMetadata{ConfState: &raftpb.ConfState{Voters: []uint64{1}}}}))
	Check(t, log.Append([]*raftpb.Entry{{Term: &one, Index: &one}, {Term: &one, Index: &two}}))
	Check(t, log.SetHardState(&raftpb.HardState{Term: &one, Commit: &two}))
	logger := etcdserver.NewRaftLoggerZap(newLogger(func(err error) { t.Fatal(err) }))
	node := Must(raft.NewRawNode(&raft.Config{ID: 1, ElectionTick: 5, HeartbeatTick: 1, MaxInflightMsgs: 1, MaxSizePerMsg: 1 << 20, Storage: log, Logger: logger}))(t)

	replayed := node.Ready()
	Check(t, log.Compact(1))
	Check(t, node.Step(&raftpb.Message{Type: raftpb.MsgTimeoutNow.Enum(), From: &one, To: &one}))
	node.Advance(replayed)
	node.Advance(node.Ready()) // its own vote
	if state := node.Status().RaftState; state != raft.StateLeader {
		t.Errorf("the member is in %s, want it to lead", state)
	}
}

func TestNearlyFullDiskRefusesOnlyPuts(t *testing.T) {
	member := start(t)
	Must(member.Client.Put(t.Context(), "key", "value"))(t)
	guard := diskGuard{KV: member.Client.KV, folder: t.TempDir(), reserve: math.MaxUint64}
	if _, err := guard.Txn(t.Context()).If().Then(clientv3.OpPut("other", "value")).Else().Commit(); err == nil || !strings.Contains(err.Error(), "no space left") {
		t.Errorf("a put got %v", err)
	}
	if response := Must(guard.Txn(t.Context()).Then(clientv3.OpDelete("key")).Commit())(t); response.Responses[0].GetResponseDeleteRange().Deleted != 1 {
		t.Error("the delete did nothing")
	}
}
