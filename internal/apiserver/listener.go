package apiserver

import (
	"net"
	"sync"
)

// trackingListener can close the connections that it has accepted.
type trackingListener struct {
	net.Listener
	open sync.Map
}

func track(listener net.Listener) *trackingListener { return &trackingListener{Listener: listener} }

func (l *trackingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	l.open.Store(conn, nil)
	return trackedConn{conn, l}, nil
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
