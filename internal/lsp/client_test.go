package lsp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/workspace/files"
)

// fields is a JSON object.
type fields = map[string]any

// tester is a *testing.T or a *rapid.T.
type tester interface {
	Helper()
	Cleanup(func())
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// editor is a client of a server in this process, over real pipes. Its methods name files from its root.
type editor struct {
	t    tester
	root string
	in   *os.File
	// exited has the server's result.
	exited    chan error
	responses chan *jsonrpc2.Response
	lastID    int64
	versions  map[string]int32

	mutex sync.Mutex
	// configuration is the answer to workspace/configuration.
	configuration any
	published     map[uri.URI]protocol.PublishDiagnosticsParams
	// history has every publication.
	history              []protocol.PublishDiagnosticsParams
	shown, logged, calls []string
}

// writeTree writes files, by their slash-separated names, to a new folder.
func writeTree(t *testing.T, tree map[string]string) string {
	t.Helper()
	root := files.Real(files.Disk, t.TempDir())
	WriteTree(t, root, tree)
	return root
}

// startEditor opens a new folder with some files, with the protocol's defaults.
func startEditor(t *testing.T, tree map[string]string) *editor {
	t.Helper()
	e := connect(t, writeTree(t, tree))
	e.initialize(nil)
	return e
}

// connect starts a server, and sends it nothing.
func connect(t tester, root string, adjust ...func(*server)) *editor {
	t.Helper()
	serverIn, in, err := os.Pipe()
	Check(t, err)
	out, serverOut, err := os.Pipe()
	Check(t, err)
	e := &editor{
		t: t, root: root, in: in, exited: make(chan error, 1), responses: make(chan *jsonrpc2.Response, 64),
		versions: map[string]int32{}, published: map[uri.URI]protocol.PublishDiagnosticsParams{},
	}
	s := newServer(serverOut, "test")
	for _, change := range adjust {
		change(s)
	}
	var running sync.WaitGroup
	running.Go(func() {
		e.exited <- s.serve(context.Background(), serverIn)
		_, _ = serverIn.Close(), serverOut.Close()
	})
	running.Go(func() { e.listen(out) })
	t.Cleanup(func() {
		_ = in.Close()
		running.Wait()
		_ = out.Close()
	})
	return e
}

// listen reads with the library's strict reader, so that anything but protocol fails the test.
func (e *editor) listen(out *os.File) {
	defer close(e.responses)
	stream := jsonrpc2.NewHeaderStream(out)
	for {
		message, _, err := stream.Read(context.Background())
		if err != nil {
			if !errors.Is(err, io.EOF) {
				e.t.Errorf("reading from the server: %v", err)
			}
			return
		}
		if response, ok := message.(*jsonrpc2.Response); ok {
			e.responses <- response
		} else if err := e.receive(message); err != nil {
			e.t.Errorf("a message from the server: %v", err)
		}
	}
}

func (e *editor) receive(message jsonrpc2.Message) error {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if call, ok := message.(*jsonrpc2.Call); ok {
		var result any
		if call.Method() == "workspace/configuration" {
			result = []any{e.configuration}
		}
		e.calls = append(e.calls, strings.Clone(call.Method()))
		encoded, err := json.Marshal(result)
		_, _ = e.in.WriteString(frame(string(jsonrpc2.AppendResponse(nil, call.ID(), encoded, nil)))) // the test may be over
		return err
	}
	notification := message.(*jsonrpc2.Notification)
	if notification.Method() == "textDocument/publishDiagnostics" {
		var params protocol.PublishDiagnosticsParams
		err := protocol.Unmarshal(notification.Params(), &params)
		e.published[params.URI], e.history = params, append(e.history, params)
		return err
	}
	var params struct{ Message string }
	err := json.Unmarshal(notification.Params(), &params)
	if notification.Method() == "window/showMessage" {
		e.shown = append(e.shown, params.Message)
	} else {
		e.logged = append(e.logged, params.Message)
	}
	return err
}

func frame(body string) string { return fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(body), body) }

func (e *editor) write(raw string) {
	e.t.Helper()
	_, err := e.in.WriteString(raw)
	Check(e.t, err)
}

func (e *editor) encode(params any) []byte {
	e.t.Helper()
	encoded, err := protocol.Marshal(params)
	Check(e.t, err)
	return encoded
}

func (e *editor) notify(method string, params any) {
	e.t.Helper()
	e.write(frame(string(jsonrpc2.AppendNotification(nil, method, e.encode(params)))))
}

// ask sends a request, and does not wait.
func (e *editor) ask(method string, params any) int64 {
	e.t.Helper()
	e.lastID++
	e.write(frame(string(jsonrpc2.AppendCall(nil, jsonrpc2.NewNumberID(e.lastID), method, e.encode(params)))))
	return e.lastID
}

func (e *editor) response() *jsonrpc2.Response {
	e.t.Helper()
	response, ok := <-e.responses
	if !ok {
		e.t.Fatalf("the server has ended")
	}
	return response
}

// call sends a request, and decodes the answer into result unless that is nil.
func (e *editor) call(method string, params, result any) error {
	e.t.Helper()
	id := e.ask(method, params)
	response := e.response()
	if response.ID() != jsonrpc2.NewNumberID(id) {
		e.t.Fatalf("got the answer to %v (%v), want that to %d", response.ID(), response.Err(), id)
	}
	if response.Err() != nil || result == nil {
		return response.Err()
	}
	return protocol.Unmarshal(response.Result(), result)
}

// initialize opens the root. params add to that, or replace it.
func (e *editor) initialize(params fields) (result protocol.InitializeResult) {
	e.t.Helper()
	all := fields{"processId": nil, "rootUri": uri.File(e.root), "capabilities": fields{}}
	maps.Copy(all, params)
	Check(e.t, e.call("initialize", all, &result))
	e.notify("initialized", fields{})
	return result
}

func (e *editor) uri(name string) uri.URI { return uri.File(filepath.Join(e.root, name)) }

func (e *editor) open(name, content string) {
	e.t.Helper()
	e.versions[name]++
	e.notify("textDocument/didOpen", fields{"textDocument": fields{"uri": e.uri(name), "languageId": "yaml", "version": e.versions[name], "text": content}})
}

func (e *editor) change(name string, changes ...fields) {
	e.t.Helper()
	e.versions[name]++
	e.notify("textDocument/didChange", fields{"textDocument": fields{"uri": e.uri(name), "version": e.versions[name]}, "contentChanges": changes})
}

// replace gives an open file a whole new text.
func (e *editor) replace(name, content string) {
	e.t.Helper()
	e.change(name, fields{"text": content})
}

func (e *editor) save(name, content string) {
	e.t.Helper()
	WriteFile(e.t, filepath.Join(e.root, name), content)
	e.notify("textDocument/didSave", fields{"textDocument": fields{"uri": e.uri(name)}})
}

func (e *editor) close(name string) {
	e.t.Helper()
	e.notify("textDocument/didClose", fields{"textDocument": fields{"uri": e.uri(name)}})
}

// at is the params of a request about a position, which counts from 0.
func (e *editor) at(name string, line, character int) fields {
	return fields{"textDocument": fields{"uri": e.uri(name)}, "position": fields{"line": line, "character": character}}
}

// settle waits until all is published, and returns what the editor then shows.
func (e *editor) settle() map[uri.URI][]protocol.Diagnostic {
	e.t.Helper()
	Check(e.t, e.call(waitMethod, fields{}, nil))
	e.mutex.Lock()
	defer e.mutex.Unlock()
	all := map[uri.URI][]protocol.Diagnostic{}
	for address, params := range e.published {
		if len(params.Diagnostics) > 0 {
			all[address] = params.Diagnostics
		}
	}
	return all
}

// diagnostics are those of one file, once all is published.
func (e *editor) diagnostics(name string) []protocol.Diagnostic {
	e.t.Helper()
	return e.settle()[e.uri(name)]
}

// messages returns one of the editor's lists, such as shown, once all is published.
func (e *editor) messages(list *[]string) []string {
	e.t.Helper()
	e.settle()
	e.mutex.Lock()
	defer e.mutex.Unlock()
	return slices.Clone(*list)
}

// name is the reverse of uri.
func (e *editor) name(address uri.URI) string {
	e.t.Helper()
	return filepath.ToSlash(Must(filepath.Rel(e.root, address.FsPath()))(e.t))
}

// changedOnDisk tells the server what a watcher would. The server does not look at the type of a change.
func (e *editor) changedOnDisk(name string) {
	e.t.Helper()
	e.notify("workspace/didChangeWatchedFiles", fields{"changes": []fields{{"uri": e.uri(name), "type": protocol.FileChangeTypeChanged}}})
}
