// Package lsp is the language server. It keeps the editor's text, publishes the findings of check
// and lint on it, and converts between the protocol's positions and the byte offsets of the packages beneath it.
package lsp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"

	"github.com/crdkit/crdkit/internal/system/bug"
	"github.com/crdkit/crdkit/internal/workspace/fetch/remote"
)

// ErrNoShutdown is returned if the editor left without asking for a shutdown.
var ErrNoShutdown = errors.New("the editor left without asking for a shutdown")

// Serve talks to one editor, until that says exit or closes in. version is crdkit's.
func Serve(ctx context.Context, in io.Reader, out io.Writer, version string) error {
	return newServer(out, version).serve(ctx, in)
}

// server's fields belong to the goroutine that reads the messages. Other goroutines get a view.
type server struct {
	version       string
	out           *sender
	diagnoser     *diagnoser
	features      map[string]feature
	notifications map[string]func(params []byte) error

	// view is nil until the editor has sent initialize.
	view     *view
	shutDown bool
	// fetcher is nil until the settings first allow downloads.
	fetcher *remote.Cache
	// replies has what to do with the answer to each of the server's own calls.
	replies  map[jsonrpc2.ID]func(result []byte)
	lastCall int64
	// running has a context.CancelFunc for each request that is at work, by its ID.
	running sync.Map
}

func newServer(out io.Writer, version string) *server {
	s := &server{version: version, out: newSender(out), features: features(), replies: map[jsonrpc2.ID]func([]byte){}}
	s.diagnoser = newDiagnoser(s.out)
	s.notifications = map[string]func([]byte) error{
		"initialized":                         func([]byte) error { return s.initialized() },
		"$/cancelRequest":                     decoding(s.cancelRequest),
		"textDocument/didOpen":                decoding(s.didOpen),
		"textDocument/didChange":              decoding(s.didChange),
		"textDocument/didSave":                decoding(s.didSave),
		"textDocument/didClose":               decoding(s.didClose),
		"workspace/didChangeWatchedFiles":     decoding(s.didChangeWatchedFiles),
		"workspace/didChangeWorkspaceFolders": decoding(s.didChangeFolders),
		"workspace/didChangeConfiguration":    decoding(s.didChangeConfiguration),
	}
	return s
}

func (s *server) serve(ctx context.Context, in io.Reader) error {
	ctx, cancel := context.WithCancel(ctx)
	var work sync.WaitGroup
	work.Go(func() { s.diagnoser.run(ctx) })
	err := s.read(ctx, newFrames(in), &work)
	cancel()
	work.Wait()
	if s.fetcher != nil {
		s.fetcher.CloseIdleConnections()
	}
	if err := errors.Join(err, s.out.close()); err != nil || s.shutDown {
		return err
	}
	return ErrNoShutdown
}

func (s *server) read(ctx context.Context, frames *frames, work *sync.WaitGroup) error {
	for {
		body, err := frames.next()
		var message jsonrpc2.Message
		if err == nil {
			message, err = jsonrpc2.DecodeMessage(body)
		}
		if _, malformed := errors.AsType[*jsonrpc2.Error](err); malformed {
			s.out.reply(jsonrpc2.ID{}, nil, err)
		} else if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil
		} else if err != nil {
			return err
		}
		switch message := message.(type) {
		case *jsonrpc2.Call:
			s.handleCall(ctx, message, work)
		case *jsonrpc2.Notification:
			if message.Method() == "exit" {
				return nil
			}
			if err := s.handleNotification(message); err != nil {
				s.out.log(protocol.MessageTypeError, fmt.Sprintf("%s: %v", message.Method(), err))
			}
		case *jsonrpc2.Response:
			if err := s.handleResponse(message); err != nil {
				s.out.log(protocol.MessageTypeWarning, "the editor refused a request: "+err.Error())
			}
		}
	}
}

func (s *server) handleCall(ctx context.Context, call *jsonrpc2.Call, work *sync.WaitGroup) {
	id, method := call.ID(), call.Method()
	switch answer := s.features[method]; {
	case s.view == nil && method == "initialize":
		result, err := s.initialize(call.Params())
		s.out.reply(id, result, err)
	case s.view == nil:
		s.out.reply(id, nil, jsonrpc2.NewError(jsonrpc2.ServerNotInitialized, "the first request must be initialize"))
	case s.shutDown:
		s.out.reply(id, nil, jsonrpc2.NewError(jsonrpc2.InvalidRequest, "only exit may follow shutdown"))
	case method == "initialize":
		s.out.reply(id, nil, jsonrpc2.NewError(jsonrpc2.InvalidRequest, "the server is already initialized"))
	case method == "shutdown":
		s.shutDown = true
		s.diagnoser.stop()
		s.out.reply(id, nil, nil)
	case answer == nil:
		s.out.reply(id, nil, jsonrpc2.Errorf(jsonrpc2.MethodNotFound, "unknown method %q", method))
	default:
		ctx, cancel := context.WithCancel(ctx)
		s.running.Store(id, cancel)
		v := s.view
		work.Go(func() {
			defer cancel()
			result, err := answer(ctx, v, call.Params())
			if s.running.Delete(id); err != nil && ctx.Err() != nil {
				err = jsonrpc2.NewError(jsonrpc2.Code(protocol.LSPErrorCodesRequestCancelled), "cancelled")
			}
			s.out.reply(id, result, err)
		})
	}
}

func (s *server) handleNotification(notification *jsonrpc2.Notification) (err error) {
	defer bug.Recover(&err)
	if handle := s.notifications[notification.Method()]; handle != nil && s.view != nil && !s.shutDown {
		return handle(notification.Params())
	}
	return nil
}

func (s *server) handleResponse(response *jsonrpc2.Response) (err error) {
	defer bug.Recover(&err)
	use := s.replies[response.ID()]
	delete(s.replies, response.ID())
	if use != nil && response.Err() == nil && !s.shutDown {
		use(response.Result())
	}
	return response.Err()
}

// call asks the editor. use, if set, gets the answer between two other messages.
func (s *server) call(method string, params any, use func(result []byte)) error {
	encoded, err := protocol.Marshal(params)
	if err != nil {
		return err
	}
	s.lastCall++
	id := jsonrpc2.NewNumberID(s.lastCall)
	s.replies[id] = use
	s.out.send(jsonrpc2.NewCall(id, method, encoded))
	return nil
}

func (s *server) cancelRequest(params *protocol.CancelParams) error {
	var id jsonrpc2.ID
	switch given := params.ID.(type) {
	case protocol.Integer:
		id = jsonrpc2.NewNumberID(int64(given))
	case protocol.String:
		id = jsonrpc2.NewStringID(string(given))
	}
	if cancel, ok := s.running.Load(id); ok {
		cancel.(context.CancelFunc)()
	}
	return nil
}

func decode[P any](encoded []byte) (*P, error) {
	params := new(P)
	if len(encoded) > 0 {
		if err := protocol.Unmarshal(encoded, params); err != nil {
			return nil, jsonrpc2.Errorf(jsonrpc2.InvalidParams, "invalid params: %v", err)
		}
	}
	return params, nil
}

func decoding[P any](handle func(*P) error) func([]byte) error {
	return func(encoded []byte) error {
		params, err := decode[P](encoded)
		if err != nil {
			return err
		}
		return handle(params)
	}
}
