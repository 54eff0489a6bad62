package apiserver

import (
	"net"
	"sync"
	"sync/atomic"
)

// trackingListener can close the connections that it has accepted.
type trackingListener struct {
	net.Listener
	open      sync.Map
	abandoned atomic.Bool
	closed    chan struct{}
	closeOnce sync.Once
}

func track(listener net.Listener) *trackingListener {
	return &trackingListener{Listener: listener, closed: make(chan struct{})}
}

func (l *trackingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		if l.abandoned.Load() {
			<-l.closed
		}
		return nil, err
	}
	l.open.Store(conn, nil)
	return trackedConn{conn, l}, nil
}

func (l *trackingListener) Close() error {
	l.closeOnce.Do(func() { close(l.closed) })
	return l.Listener.Close()
}

// abandon frees the port of a server that will not stop. Upstream panics if Accept
// fails before it has closed the listener itself, so Accept waits for that.
func (l *trackingListener) abandon() error {
	l.abandoned.Store(true)
	return l.Listener.Close()
}

func (l *trackingListener) closeAll() {
	for conn := range l.open.Range {
		_ = conn.(net.Conn).Close()
	}
}

type trackedConn struct {
	net.Conn
	listener *trackingListener
}

func (c trackedConn) Close() error {
	c.listener.open.Delete(c.Conn)
	return c.Conn.Close()
}
