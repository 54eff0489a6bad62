package app

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/crdkit/crdkit/internal/workspace/fetch/git"
	"github.com/crdkit/crdkit/internal/workspace/fetch/remote"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// Fetch returns the path, in Files, of a copy of something remote. If the path is empty, the
// Result says why: nothing may be fetched, or there is no such thing, which is an error at field.
func (e *Env) Fetch(ctx context.Context, source remote.Source, field manifest.Node) (path string, _ Result, _ error) {
	if e.Fetcher == nil {
		return "", NotFetched(source.Kind), nil
	}
	if git.HasVariable(strings.Join([]string{source.URL, source.Name, source.Version, source.Ref}, " ")) {
		return "", Unavailable(fmt.Sprintf("the address of its %s has a variable with no value", source.Kind)), nil
	}
	copied, err := e.Fetcher.Fetch(ctx, source)
	if errors.Is(err, remote.ErrNotFound) {
		return "", Failure(field, err.Error(), ""), nil
	} else if errors.Is(err, remote.ErrRefused) {
		return "", Unavailable(err.Error()), nil
	} else if err != nil {
		return "", Result{}, err
	}
	e.Mount(copied)
	e.notes.Write([]byte(copied.Path))
	return copied.Path, Result{}, nil
}

// NotFetched is the Result of an app that needs something remote, when nothing may be fetched.
func NotFetched(kind remote.Kind) Result {
	return Result{Missing: []string{fmt.Sprintf("its %s is remote", kind)}, Hint: "add --fetch", NeedsFetch: true}
}
