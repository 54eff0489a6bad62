package git

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/crdkit/crdkit/internal/system/child"
	"github.com/crdkit/crdkit/internal/workspace/fetch/archive"
)

// asCommitted overrides a repository's own attributes, which could leave files out, change them or run a filter.
const asCommitted = "* -export-ignore -export-subst -filter -text -eol -ident -working-tree-encoding\n"

// Export writes the files of a fetched commit into an empty folder, as they were committed.
func (s Scratch) Export(ctx context.Context, commit, folder string) error {
	info := filepath.Join(s.folder, "info")
	if err := errors.Join(os.MkdirAll(info, 0o700), os.WriteFile(filepath.Join(info, "attributes"), []byte(asCommitted), 0o600)); err != nil {
		return err
	}
	process := s.command(ctx)
	process.Args = append(process.Args, "archive", "--format=tar", commit)
	var stderr child.Tail
	reader, writer := io.Pipe()
	process.Stdout, process.Stderr = writer, &stderr
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		err := process.Run()
		if err != nil {
			err = stderr.Explain(err)
		}
		writer.CloseWithError(err)
	}()
	err := archive.Unpack(ctx, reader, folder)
	_ = reader.Close() // this ends a git that has more to write
	<-exited
	return err
}

// Refs asks the remote for its refs, with ls-remote's arguments. It maps full names to hashes,
// and the name of an annotated tag to its commit's.
func (s Scratch) Refs(ctx context.Context, args ...string) (map[string]string, error) {
	listing, err := s.Run(ctx, "", append([]string{"ls-remote"}, args...)...)
	refs := map[string]string{}
	for line := range strings.Lines(string(listing)) {
		if hash, name, ok := strings.Cut(strings.TrimSpace(line), "\t"); ok {
			refs[strings.TrimSuffix(name, "^{}")] = hash
		}
	}
	return refs, err
}
