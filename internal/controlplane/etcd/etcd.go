// Package etcd runs a single etcd member inside the process.
package etcd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3client"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3rpc"
	"go.etcd.io/etcd/server/v3/storage/datadir"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"google.golang.org/grpc"
	"google.golang.org/grpc/test/bufconn"

	"github.com/crdkit/crdkit/internal/text/upstream"
)

// Options say where a member keeps its data, and who can reach it.
type Options struct {
	Folder string
	// Durable syncs each write to disk before it is acknowledged.
	Durable bool
	// Listen are URLs for clients in other processes. With none, no port is opened.
	Listen []url.URL
	// MustExist says that a member has run in Folder, so that no data there means lost data.
	MustExist bool
	// CheckValue, if set, is asked before the start whether each stored value is intact.
	CheckValue func(key, value []byte) error
}

// Member is a running etcd.
type Member struct {
	// Client calls the member directly, without gRPC.
	Client *clientv3.Client

	folder     string
	etcd       *embed.Etcd
	rpc        *grpc.Server
	pipe       *bufconn.Listener
	failed     context.Context
	stop       context.CancelFunc
	background sync.WaitGroup
}

const (
	// logSegmentBytes replaces etcd's 64 MB, of which each member allocates two up front.
	logSegmentBytes = 8 << 20
	quotaBytes      = 8 << 30
	// A start may take startTimeout, and a second more for each slowReadBytes of the database.
	startTimeout  = 30 * time.Second
	slowReadBytes = 8 << 20
	// stopTimeout bounds the wait for a member that is stopped, or whose start is cancelled.
	stopTimeout = 15 * time.Second
)

var shrinkLogSegments = sync.OnceFunc(func() { wal.SegmentSizeBytes = logSegmentBytes })

// lockedFolders holds the folders of members that failed. etcd would wait for ever for their locks.
var lockedFolders sync.Map

// Start returns once the member takes writes. A folder that is damaged gives an
// error, and is left as it was.
func Start(ctx context.Context, options Options) (*Member, error) {
	shrinkLogSegments()
	folder, err := filepath.Abs(options.Folder)
	if err != nil {
		return nil, err
	}
	if _, ok := lockedFolders.Load(folder); ok {
		return nil, fmt.Errorf("etcd failed in %s, and holds its files until this process ends", options.Folder)
	}
	failed, fail := context.WithCancelCause(context.Background())
	m := &Member{folder: folder, failed: failed}

	timeout := startTimeout
	if db, err := os.Stat(datadir.ToBackendFileName(folder)); err == nil {
		timeout += time.Duration(db.Size()/slowReadBytes) * time.Second
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("it was not ready within %s", timeout))
	defer cancel()
	if err := m.open(ctx, options, fail); err != nil {
		return nil, fmt.Errorf("starting etcd in %s: %w", options.Folder, err)
	}

	m.Client = v3client.New(m.etcd.Server)
	m.Client.KV = diskGuard{KV: m.Client.KV, folder: options.Folder, reserve: diskReserve}
	m.rpc, m.pipe = v3rpc.Server(m.etcd.Server, nil, nil), bufconn.Listen(32<<10)
	m.background.Go(func() { _ = m.rpc.Serve(m.pipe) })
	var running context.Context
	running, m.stop = context.WithCancel(failed)
	if err := m.elect(ctx); err != nil {
		m.Close()
		return nil, fmt.Errorf("starting etcd in %s: %w", options.Folder, err)
	}
	m.background.Go(func() { m.limitHistory(running) })
	return m, nil
}

// open checks the folder and starts etcd in it.
func (m *Member) open(ctx context.Context, options Options, fail func(error)) error {
	opened := make(chan error, 1)
	go func() { // a goroutine of its own, since fatal.OnWrite ends the goroutine that logs a fatal error
		opened <- catchPanic(func() (err error) {
			if err = prepareFolder(options); err == nil {
				m.etcd, err = embed.StartEtcd(newConfig(options, fail))
			}
			return err
		})
	}()
	// etcd cannot be interrupted here, so it gets time to reach a point where it can be closed.
	waiting, giveUp := context.WithCancel(m.failed)
	defer giveUp()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(stopTimeout, giveUp) })()
	select {
	case err := <-opened:
		return err
	case <-waiting.Done():
		lockedFolders.Store(m.folder, nil)
		return cmp.Or(m.Err(), context.Cause(ctx))
	}
}

func newConfig(options Options, fail func(error)) *embed.Config {
	config := embed.NewConfig()
	config.Dir, config.UnsafeNoFsync = options.Folder, !options.Durable
	config.ListenPeerUrls, config.ListenClientUrls = nil, options.Listen
	config.EnableGRPCGateway = false
	config.QuotaBackendBytes = quotaBytes
	// Frequent snapshots shorten the log that a restart replays.
	config.SnapshotCount, config.SnapshotCatchUpEntries = 120, 1000
	config.MaxWalFiles, config.MaxSnapFiles = 2, 2
	// Ticks are slow: there is no peer to send heartbeats to, and each tick uses CPU.
	config.TickMs, config.ElectionMs = 1000, 5000
	config.WatchProgressNotifyInterval = time.Minute
	config.ZapLoggerBuilder = embed.NewZapLoggerBuilder(newLogger(fail))
	return config
}

func newLogger(fail func(error)) *zap.Logger {
	return zap.New(zapcore.NewNopCore(), zap.WithFatalHook(fatal(fail)), zap.WithPanicHook(fatal(fail)))
}

// fatal keeps etcd from ending the process, as it does when its disk fails.
type fatal func(error)

func (fail fatal) OnWrite(entry *zapcore.CheckedEntry, fields []zapcore.Field) {
	// Before an election raft looks for changes of membership among the entries
	// that it has not yet seen applied. Our early election can come just after etcd
	// has applied and compacted them, and before it tells raft. No change is
	// pending then, which is what raft concludes when this returns.
	if upstream.RaftScanFailed(entry.Message) && strings.HasSuffix(entry.Message, raft.ErrCompacted.Error()) {
		return
	}
	err := errors.New(entry.Message)
	for _, field := range fields {
		if cause, ok := field.Interface.(error); ok {
			err = fmt.Errorf("%w: %w", err, cause)
		}
	}
	fail(err)
	runtime.Goexit()
}

// elect tells the member to stand for election now. Left alone it would wait
// out a timeout, and one short enough for a quick start would keep a core busy.
func (m *Member) elect(ctx context.Context) error {
	server := m.etcd.Server
	self := uint64(server.MemberID())
	for {
		if server.Leader() != server.MemberID() && server.AppliedIndex() >= server.CommittedIndex() {
			// Raft ignores it until the member has replayed its log.
			if err := server.Process(ctx, &raftpb.Message{Type: raftpb.MsgTimeoutNow.Enum(), From: &self, To: &self}); err != nil {
				return cmp.Or(context.Cause(ctx), err)
			}
		}
		select {
		case <-server.ReadyNotify():
			return nil
		case <-time.After(2 * time.Millisecond):
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-m.failed.Done():
			return m.Err()
		}
	}
}

// Dial connects a gRPC client in this process to the member.
func (m *Member) Dial(ctx context.Context, _, _ string) (net.Conn, error) {
	return m.pipe.DialContext(ctx)
}

// Failed is closed if the member cannot go on.
func (m *Member) Failed() <-chan struct{} { return m.failed.Done() }

// Err is the cause of the failure, or nil.
func (m *Member) Err() error { return context.Cause(m.failed) }

// Close stops the member.
func (m *Member) Close() {
	m.stop()
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		_ = m.Client.Close()
		m.rpc.Stop()
		m.background.Wait()
		m.etcd.Close()
	}()
	select {
	case <-closed:
	case <-m.failed.Done(): // it may never release its locks
		lockedFolders.Store(m.folder, nil)
	case <-time.After(stopTimeout):
		lockedFolders.Store(m.folder, nil)
	}
}
