package apiserver

import (
	"net"
	"net/http"
	"testing"
	"time"

	genericserver "k8s.io/apiserver/pkg/server"
)

func TestAbandonedListenerFreesItsPortWithoutAPanic(t *testing.T) {
	socket, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	listener, stop := track(socket), make(chan struct{})
	_, stoppedListening, err := genericserver.RunServer(new(http.Server), listener, time.Second, stop)
	if err != nil {
		t.Fatal(err)
	}
	if err := listener.abandon(); err != nil {
		t.Fatal(err)
	}
	if again, err := new(net.ListenConfig).Listen(t.Context(), "tcp", socket.Addr().String()); err != nil {
		t.Errorf("the port is still taken: %v", err)
	} else if err := again.Close(); err != nil {
		t.Error(err)
	}
	select {
	case <-stoppedListening:
		t.Error("upstream saw the listener fail")
	case <-time.After(100 * time.Millisecond):
	}
	close(stop)
	<-stoppedListening
}
