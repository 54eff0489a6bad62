package etcd

import (
	"context"
	"fmt"
	"slices"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// diskReserve is room for etcd's next log segments and for its database to
// grow, which it does 16 MiB at a time.
const diskReserve = 64 << 20

// diskGuard refuses to store more once the disk is nearly full. etcd cannot
// survive a failed write, and this way reads and deletes go on.
type diskGuard struct {
	clientv3.KV
	folder  string
	reserve uint64
}

func (g diskGuard) Txn(ctx context.Context) clientv3.Txn {
	return &guardedTxn{Txn: g.KV.Txn(ctx), guard: g}
}

type guardedTxn struct {
	clientv3.Txn
	guard diskGuard
	puts  bool
}

func (t *guardedTxn) If(conditions ...clientv3.Cmp) clientv3.Txn {
	t.Txn = t.Txn.If(conditions...)
	return t
}

func (t *guardedTxn) Then(ops ...clientv3.Op) clientv3.Txn {
	t.Txn, t.puts = t.Txn.Then(ops...), slices.ContainsFunc(ops, clientv3.Op.IsPut)
	return t
}

func (t *guardedTxn) Else(ops ...clientv3.Op) clientv3.Txn {
	t.Txn = t.Txn.Else(ops...)
	return t
}

func (t *guardedTxn) Commit() (*clientv3.TxnResponse, error) {
	if t.puts {
		if free, err := freeBytes(t.guard.folder); err == nil && free < t.guard.reserve {
			return nil, fmt.Errorf("no space left on the server's disk: writes resume once %d MiB are free", t.guard.reserve>>20)
		}
	}
	return t.Txn.Commit()
}
