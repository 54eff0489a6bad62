package crdsource

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/crdkit/crdkit/internal/workspace/fetch/archive"
	"github.com/crdkit/crdkit/internal/workspace/fetch/git"
)

// errBlobsRefused means that the server allows a partial clone, but refuses requests for single blobs.
var errBlobsRefused = errors.New("fetching the files")

func readRepository(ctx context.Context, remote, tag string, patterns []string) (fetched Fetched, err error) {
	for _, filter := range []string{"--filter=blob:none", "--no-filter"} {
		err = git.WithScratch(ctx, remote, func(r git.Scratch) (err error) {
			fetched, err = readTag(ctx, r, tag, filter, patterns)
			return err
		})
		if !errors.Is(err, errBlobsRefused) {
			break
		}
	}
	if err != nil {
		return Fetched{}, fmt.Errorf("%s at tag %s: %w", remote, tag, err)
	}
	return fetched, nil
}

func readTag(ctx context.Context, r git.Scratch, tag, filter string, patterns []string) (Fetched, error) {
	ref := "refs/tags/" + tag
	if err := r.Fetch(ctx, ref, filter); err != nil {
		return Fetched{}, err
	}
	answer, err := r.Run(ctx, "", "rev-parse", "--verify", ref+"^{commit}")
	if err != nil {
		return Fetched{}, err
	}
	commit := strings.TrimSpace(string(answer))
	blobOf, err := regularFiles(ctx, r, commit)
	if err != nil {
		return Fetched{}, err
	}
	names, err := pick(slices.Collect(maps.Keys(blobOf)), patterns, "")
	if err != nil {
		return Fetched{}, err
	}
	blobs := make([]string, len(names))
	for i, name := range names {
		blobs[i] = blobOf[name]
	}
	if err := fetchMissing(ctx, r, commit, blobs); err != nil {
		return Fetched{}, fmt.Errorf("%w: %w", errBlobsRefused, err)
	}
	files, err := readBlobs(ctx, r, names, blobs)
	return Fetched{Files: files, Commit: commit}, err
}

// regularFiles maps names to blobs, and leaves out symbolic links and submodules.
func regularFiles(ctx context.Context, r git.Scratch, commit string) (map[string]string, error) {
	listing, err := r.Run(ctx, "", "ls-tree", "-r", "-z", commit)
	blobOf := map[string]string{}
	for line := range strings.SplitSeq(string(listing), "\x00") {
		about, name, _ := strings.Cut(line, "\t")
		if fields := strings.Fields(about); len(fields) == 3 && strings.HasPrefix(fields[0], "100") && !archive.LeadsOutside(name) {
			blobOf[name] = fields[2]
		}
	}
	return blobOf, err
}

// fetchMissing gets blobs in one request. Left alone, git would make one for each.
func fetchMissing(ctx context.Context, r git.Scratch, commit string, blobs []string) error {
	listing, err := r.Run(ctx, "", "rev-list", "--objects", "--missing=print", commit)
	if err != nil {
		return err
	}
	sorted := slices.Sorted(slices.Values(blobs))
	var missing strings.Builder
	for line := range strings.Lines(string(listing)) {
		blob, isMissing := strings.CutPrefix(strings.TrimSpace(line), "?")
		if _, wanted := slices.BinarySearch(sorted, blob); isMissing && wanted {
			missing.WriteString(blob + "\n")
		}
	}
	if missing.Len() == 0 {
		return nil
	}
	// Otherwise git tells the server that it has the commit, and may send nothing.
	if _, err = r.Run(ctx, "", "config", "fetch.negotiationAlgorithm", "noop"); err == nil {
		_, err = r.Run(ctx, missing.String(), "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--filter=blob:none", "--stdin", "origin")
	}
	return err
}

// readBlobs returns the committed bytes, which no attribute or filter has touched.
func readBlobs(ctx context.Context, r git.Scratch, names, blobs []string) (files []File, err error) {
	rest, err := r.Run(ctx, strings.Join(blobs, "\n")+"\n", "cat-file", "--batch=%(objectsize)")
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		header, body, _ := bytes.Cut(rest, []byte("\n"))
		size, err := strconv.Atoi(string(header))
		if err != nil || size < 0 || size >= len(body) {
			return nil, fmt.Errorf("git could not read %q: %s", name, header)
		}
		files, rest = append(files, File{Name: name, Content: body[:size:size]}), body[size+1:]
	}
	return files, nil
}

func listTags(ctx context.Context, remote string) (tags []string, err error) {
	err = git.WithScratch(ctx, remote, func(r git.Scratch) error {
		listing, err := r.Run(ctx, "", "ls-remote", "--tags", "--refs", "origin")
		for line := range strings.Lines(string(listing)) {
			if _, tag, ok := strings.Cut(strings.TrimSpace(line), "\trefs/tags/"); ok {
				tags = append(tags, tag)
			}
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("listing the tags of %s: %w", remote, err)
	}
	return tags, nil
}
