package etcd

import (
	"errors"
	"math"
	"strings"
	"testing"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	. "github.com/crdkit/crdkit/internal/testkit"
)

func start(t *testing.T) *Member {
	member := Must(Start(t.Context(), Options{Folder: t.TempDir()}))
	t.Cleanup(member.Close)
	return member
}

func TestHeavyWritingCompactsHistory(t *testing.T) {
	client, value := start(t).Client, strings.Repeat("x", 1<<20)
	first := Must(client.Put(t.Context(), "key", value)).Header.Revision
	Eventually(t, "the first revision is compacted", func() error {
		Must(client.Put(t.Context(), "key", value))
		_, err := client.Get(t.Context(), "key", clientv3.WithRev(first))
		return Holds(errors.Is(err, rpctypes.ErrCompacted))
	})
	latest := Must(client.Get(t.Context(), "key")).Header.Revision
	if _, err := client.Get(t.Context(), "key", clientv3.WithRev(latest-10)); err != nil {
		t.Errorf("recent history is gone too: %v", err)
	}
}

func TestNearlyFullDiskRefusesOnlyPuts(t *testing.T) {
	member := start(t)
	Must(member.Client.Put(t.Context(), "key", "value"))
	guard := diskGuard{KV: member.Client.KV, folder: t.TempDir(), reserve: math.MaxUint64}
	if _, err := guard.Txn(t.Context()).If().Then(clientv3.OpPut("other", "value")).Else().Commit(); err == nil || !strings.Contains(err.Error(), "no space left") {
		t.Errorf("a put got %v", err)
	}
	if response := Must(guard.Txn(t.Context()).Then(clientv3.OpDelete("key")).Commit()); response.Responses[0].GetResponseDeleteRange().Deleted != 1 {
		t.Error("the delete did nothing")
	}
}
