//go:build linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/uri"
)

// editsPerRun are averaged, so that the garbage collections that fall between them count.
const editsPerRun = 20

// editedFile is the file that one row edits. text gives its content for a number of replicas.
type editedFile struct {
	work, folder, file string
	text               func(replicas int) string
}

func (b *bench) lsp(ctx context.Context) (rows []row, err error) {
	plainText := func(replicas int) string {
		return strings.Replace(strings.ReplaceAll(appManifests, "APP", "web"), "spec:\n", fmt.Sprintf("spec:\n  replicas: %d\n", replicas), 1)
	}
	plain, plainErr := b.writeTree(map[string]string{"web.yaml": plainText(1)})
	overlays, overlaysErr := b.writeOverlays()
	if err := errors.Join(plainErr, overlaysErr); err != nil {
		return nil, err
	}
	const tenant = overlayCount / 2
	for _, t := range []editedFile{
		{"`lsp`: an edit to a plain file", plain, "web.yaml", plainText},
		{fmt.Sprintf("`lsp`: an edit to a patch, among %d overlays", overlayCount), overlays, patchPath(tenant), func(replicas int) string { return scalePatch(tenant, replicas) }},
	} {
		m, err := b.inTurn(func() (sample, error) { return b.edit(ctx, t) }, b.timed(ctx, b.check(t.folder, "--require-checked", ".")))
		if err != nil {
			return nil, err
		}
		rows = append(rows, row{t.work, "a cold `check`", "ms", 1000 * m[0][0], 1000 * m[1][0]})
	}
	return rows, nil
}

// fields is a JSON object.
type fields = map[string]any

// edit starts a language server, and gives the mean seconds from an edit to its diagnostics.
// Each edit is new to the server, and so is the error that it must report.
func (b *bench) edit(ctx context.Context, t editedFile) (_ sample, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, b.crdkit, "lsp")
	cmd.Stderr = os.Stderr
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return sample{}, err
	}
	defer func() { err = errors.Join(err, in.Close(), cmd.Wait()) }()
	e := editor{stream: jsonrpc2.NewHeaderStream(struct {
		io.Reader
		io.WriteCloser
	}{out, in})}

	file := uri.File(filepath.Join(t.folder, t.file))
	e.call(ctx, "initialize", fields{"rootUri": uri.File(t.folder), "capabilities": fields{}})
	e.notify(ctx, "initialized", fields{})
	e.notify(ctx, "textDocument/didOpen", fields{"textDocument": fields{"uri": file, "languageId": "yaml", "version": 0, "text": t.text(1)}})
	e.call(ctx, "crdkit/waitForDiagnostics", fields{})
	began := time.Now()
	for version := 1; version <= editsPerRun && e.err == nil; version++ {
		e.published = ""
		e.notify(ctx, "textDocument/didChange", fields{
			"textDocument": fields{"uri": file, "version": version}, "contentChanges": []fields{{"text": t.text(-version)}},
		})
		e.call(ctx, "crdkit/waitForDiagnostics", fields{})
		if want := fmt.Sprintf("Invalid value: %d:", -version); e.err == nil && (!strings.Contains(e.published, want) || !strings.Contains(e.published, t.file)) {
			return sample{}, fmt.Errorf("want %q in %s, got %q", want, t.file, e.published)
		}
	}
	took := time.Since(began)
	e.call(ctx, "shutdown", nil)
	e.notify(ctx, "exit", nil)
	return sample{took.Seconds() / editsPerRun}, e.err
}

// editor is a language server's client. After an error it sends nothing more.
type editor struct {
	stream jsonrpc2.Stream
	lastID int64
	// published is the JSON of the latest diagnostics.
	published string
	err       error
}

func (e *editor) send(ctx context.Context, params fields, message func(jsonrpc2.RawMessage) jsonrpc2.Message) {
	var encoded []byte
	if e.err == nil && params != nil {
		encoded, e.err = json.Marshal(params)
	}
	if e.err == nil {
		_, e.err = e.stream.Write(ctx, message(encoded))
	}
}

func (e *editor) notify(ctx context.Context, method string, params fields) {
	e.send(ctx, params, func(encoded jsonrpc2.RawMessage) jsonrpc2.Message { return jsonrpc2.NewNotification(method, encoded) })
}

// call sends a request, and reads up to its answer.
func (e *editor) call(ctx context.Context, method string, params fields) {
	e.lastID++
	e.send(ctx, params, func(encoded jsonrpc2.RawMessage) jsonrpc2.Message {
		return jsonrpc2.NewCall(jsonrpc2.NewNumberID(e.lastID), method, encoded)
	})
	for e.err == nil {
		var message jsonrpc2.Message
		message, _, e.err = e.stream.Read(ctx)
		switch message := message.(type) {
		case *jsonrpc2.Response:
			e.err = message.Err()
			return
		case *jsonrpc2.Notification:
			if message.Method() == "textDocument/publishDiagnostics" {
				e.published = string(message.Params())
			}
		}
	}
}
