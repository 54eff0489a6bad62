package lsp

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"sync"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
)

const maxMessageBytes = 64 << 20

// frames cuts a stream into messages. jsonrpc2's own connection ends at the first malformed one.
type frames struct {
	in *bufio.Reader
	// length is not tied to the start of a line, since the body of a refused message may stand before it.
	length *regexp.Regexp
}

func newFrames(in io.Reader) *frames {
	return &frames{bufio.NewReaderSize(in, 64<<10), regexp.MustCompile(`(?i)content-length:[ \t]*(\d+)\s*$`)}
}

// next returns a message's body. After a *jsonrpc2.Error, the next call passes over all up to the next header.
func (f *frames) next() ([]byte, error) {
	length, inHeader := -1, false
	for {
		line, err := f.endOfLine()
		if err != nil {
			return nil, err
		}
		if match := f.length.FindSubmatch(line); match != nil {
			length, _ = strconv.Atoi(string(match[1])) // past the range it is the largest int
		}
		switch blank := len(bytes.TrimSpace(line)) == 0; {
		case !blank || !inHeader:
			inHeader = !blank
		case length < 0:
			return nil, jsonrpc2.NewError(jsonrpc2.ParseError, "a message's header has no valid Content-Length")
		case length > maxMessageBytes:
			return nil, jsonrpc2.Errorf(jsonrpc2.InvalidRequest, "a message is larger than %d MiB", maxMessageBytes>>20)
		default:
			body := make([]byte, length)
			_, err := io.ReadFull(f.in, body)
			return body, err
		}
	}
}

// endOfLine reads a line of any length, and returns as much of its end as a header needs.
func (f *frames) endOfLine() (end []byte, err error) {
	const kept = 128
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var part []byte
		part, err = f.in.ReadSlice('\n')
		end = append(end, part[max(len(part)-kept, 0):]...)
		end = end[max(len(end)-kept, 0):]
	}
	return end, err
}

// sender writes messages in order. Sending never waits, since an editor may not read while it writes.
type sender struct {
	out     io.Writer
	writing sync.WaitGroup

	mutex  sync.Mutex
	queue  []byte
	active bool
	err    error
}

func newSender(out io.Writer) *sender { return &sender{out: out} }

func (s *sender) send(message jsonrpc2.Message) {
	body := jsonrpc2.AppendMessage(nil, message)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.err != nil {
		return
	}
	s.queue = append(fmt.Appendf(s.queue, "Content-Length: %d\r\n\r\n", len(body)), body...)
	if !s.active {
		s.active = true
		s.writing.Go(s.flush)
	}
}

func (s *sender) flush() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for len(s.queue) > 0 && s.err == nil {
		queue := s.queue
		s.queue = nil
		s.mutex.Unlock()
		_, err := s.out.Write(queue)
		s.mutex.Lock()
		s.err = err
	}
	s.active = false
}

// close waits for all that was sent, and returns the first error in writing. Nothing may be sent afterwards.
func (s *sender) close() error {
	s.writing.Wait()
	return s.err
}

func (s *sender) reply(id jsonrpc2.ID, result any, err error) {
	encoded := []byte("null")
	if err == nil && result != nil {
		encoded, err = protocol.Marshal(result)
	}
	if _, coded := errors.AsType[*jsonrpc2.Error](err); err != nil && !coded {
		err = jsonrpc2.NewError(jsonrpc2.InternalError, validText(err.Error()))
	}
	if err != nil {
		encoded = nil
	}
	s.send(jsonrpc2.NewResponse(id, encoded, err))
}

func (s *sender) notify(method string, params any) {
	encoded, err := protocol.Marshal(params)
	if err != nil {
		s.log(protocol.MessageTypeError, fmt.Sprintf("%s: %v", method, err))
		return
	}
	s.send(jsonrpc2.NewNotification(method, encoded))
}

func (s *sender) log(level protocol.MessageType, message string) {
	s.notify("window/logMessage", &protocol.LogMessageParams{Type: level, Message: validText(message)})
}

func (s *sender) show(level protocol.MessageType, message string) {
	s.notify("window/showMessage", &protocol.ShowMessageParams{Type: level, Message: validText(message)})
}
