package lsp

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"

	. "github.com/crdkit/crdkit/internal/testkit"
)

func requireCode(t *testing.T, err error, want jsonrpc2.Code) {
	t.Helper()
	if coded, ok := errors.AsType[*jsonrpc2.Error](err); !ok || coded.Code != want {
		t.Fatalf("got %v, want an error with the code %d", err, want)
	}
}

func TestRequestsOutOfTurnAreRefused(t *testing.T) {
	e := connect(t, writeTree(t, nil))
	requireCode(t, e.call("shutdown", nil, nil), jsonrpc2.ServerNotInitialized)
	e.open("early.yaml", badMap)
	e.initialize(nil)
	e.expect()
	requireCode(t, e.call("initialize", fields{}, nil), jsonrpc2.InvalidRequest)
	requireCode(t, e.call("textDocument/moniker", fields{}, nil), jsonrpc2.MethodNotFound)
	Check(t, e.call("shutdown", nil, nil))
	requireCode(t, e.call(waitMethod, fields{}, nil), jsonrpc2.InvalidRequest)
	e.notify("exit", nil)
	Check(t, <-e.exited)
}

func TestLeavingWithoutAShutdownIsAnError(t *testing.T) {
	for name, leave := range map[string]func(*editor){
		"exit":             func(e *editor) { e.notify("exit", nil) },
		"end of input":     func(e *editor) { _ = e.in.Close() },
		"within a message": func(e *editor) { e.write("Content-Length: 9\r\n\r\n{"); _ = e.in.Close() },
	} {
		e := startEditor(t, foundry())
		if leave(e); !errors.Is(<-e.exited, ErrNoShutdown) {
			t.Errorf("%s: the result is not ErrNoShutdown", name)
		}
	}
}

func TestMalformedMessagesAreRefusedOneByOne(t *testing.T) {
	e := startEditor(t, nil)
	for _, test := range []struct {
		raw  string
		want jsonrpc2.Code
	}{
		{frame(`{"jsonrpc":`), jsonrpc2.ParseError},
		{frame(""), jsonrpc2.ParseError},
		{frame("\xff\x00"), jsonrpc2.ParseError},
		{frame(`{"params":` + strings.Repeat("[", 1<<20)), jsonrpc2.ParseError},
		{frame(`[]`), jsonrpc2.InvalidRequest},
		{frame(`{}`), jsonrpc2.InvalidRequest},
		{frame(`{"jsonrpc":"2.0","id":1,"method":7}`), jsonrpc2.InvalidRequest},
		{frame(`{"jsonrpc":"2.0","id":1,"method":"` + waitMethod + `","params":"text"}`), jsonrpc2.InvalidParams},
		{"Content-Type: text/plain\r\n\r\n{}", jsonrpc2.ParseError},
		{"Content-Length: -1\r\n\r\n", jsonrpc2.ParseError},
		{"Content-Length: 99999999999999999999\r\n\r\n{}", jsonrpc2.InvalidRequest},
	} {
		t.Logf("%.60q", test.raw)
		e.write(test.raw)
		requireCode(t, e.response().Err(), test.want)
		e.expect()
	}
	// Notifications and answers get no reply.
	e.notify("textDocument/didOpen", fields{"textDocument": 7})
	e.notify("textDocument/didOpen", nil)
	e.notify("$/unknown", nil)
	e.replace("closed.yaml", badMap)
	e.write(frame(`{"jsonrpc":"2.0","id":99,"result":null}`))
	e.open("a.yaml", badMap)
	e.expect("a.yaml:4 unknown-field")
}

func TestAPanicEndsOnlyItsOwnMessage(t *testing.T) {
	e := connect(t, writeTree(t, nil), func(s *server) {
		s.features["test/panic"] = answering(func(context.Context, *view, *struct{}) (any, error) { panic("in a request") })
		s.notifications["test/panic"] = func([]byte) error { panic("in a notification") }
	})
	e.initialize(nil)
	err := e.call("test/panic", nil, nil)
	if requireCode(t, err, jsonrpc2.InternalError); !strings.Contains(err.Error(), "This is a bug in crdkit") {
		t.Errorf("got %v", err)
	}
	e.notify("test/panic", nil)
	if logged := e.messages(&e.logged); !mentions(logged, "internal error: in a notification") {
		t.Errorf("the log is %q", logged)
	}
	e.open("a.yaml", badMap)
	e.expect("a.yaml:4 unknown-field")
}

func TestARequestCanBeCancelled(t *testing.T) {
	e := connect(t, writeTree(t, nil), func(s *server) {
		s.features["test/block"] = answering(func(ctx context.Context, _ *view, _ *struct{}) (any, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		})
	})
	e.initialize(nil)
	id := e.ask("test/block", nil)
	e.expect()
	e.notify("$/cancelRequest", fields{"id": id})
	requireCode(t, e.response().Err(), jsonrpc2.Code(protocol.LSPErrorCodesRequestCancelled))
}

func mentions(messages []string, text string) bool {
	return slices.ContainsFunc(messages, func(message string) bool { return strings.Contains(message, text) })
}
