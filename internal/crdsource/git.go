package crdsource

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
)

// scratchRepository is a temporary bare repository whose origin is upstream.
// It does not use package git, which trims output and knows no limits.
type scratchRepository struct {
	folder, remote string
}

func withScratchRepository(ctx context.Context, remote string, use func(scratchRepository) error) error {
	folder, err := os.MkdirTemp("", "crdkit-")
	if err != nil {
		return err
	}
	r := scratchRepository{folder, remote}
	if _, err = r.git(ctx, "", "init", "--quiet", "--bare", "--template="); err == nil {
		_, err = r.git(ctx, "", "config", "--", "remote.origin.url", remote)
	}
	if err == nil {
		err = use(r)
	}
	return errors.Join(err, os.RemoveAll(folder))
}

func (r scratchRepository) git(ctx context.Context, input string, args ...string) ([]byte, error) {
	// The address has been checked, but where it redirects to has not.
	plainHTTP := "protocol.http.allow=never"
	if strings.HasPrefix(strings.ToLower(r.remote), "http://") {
		plainHTTP = "http.followRedirects=false"
	}
	command := program(ctx, "git", append([]string{
		"--git-dir=" + r.folder, "-c", plainHTTP, "-c", "core.hooksPath=" + os.DevNull, "-c", "gc.auto=0", "-c", "maintenance.auto=false",
	}, args...)...)
	command.Dir, command.Stdin = r.folder, strings.NewReader(input)
	// In a hook, git's variables lead to the user's own repository.
	command.Env = append(
		environmentWithout("GIT_DIR=", "GIT_WORK_TREE=", "GIT_COMMON_DIR=", "GIT_INDEX_FILE=", "GIT_OBJECT_DIRECTORY=",
			"GIT_ALTERNATE_OBJECT_DIRECTORIES=", "GIT_QUARANTINE_PATH=", "GIT_NAMESPACE=", "GIT_SHALLOW_FILE=", "GIT_CONFIG="),
		"GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "SSH_ASKPASS_REQUIRE=never", "GCM_INTERACTIVE=never")
	content, err := output(ctx, command)
	if err != nil {
		return nil, fmt.Errorf("git %s: %w", args[0], err)
	}
	return content, nil
}

// errBlobsRefused marks a server that leaves blobs out, but does not send them singly.
var errBlobsRefused = errors.New("fetching the files")

func readRepository(ctx context.Context, remote, tag string, patterns []string) (fetched Fetched, err error) {
	for _, filter := range []string{"--filter=blob:none", "--no-filter"} {
		err = withScratchRepository(ctx, remote, func(r scratchRepository) (err error) {
			fetched, err = r.read(ctx, tag, filter, patterns)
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

func (r scratchRepository) read(ctx context.Context, tag, filter string, patterns []string) (Fetched, error) {
	ref := "refs/tags/" + tag
	if _, err := r.git(ctx, "", "fetch", "--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules", filter, "origin", ref+":"+ref); err != nil {
		return Fetched{}, err
	}
	answer, err := r.git(ctx, "", "rev-parse", "--verify", ref+"^{commit}")
	if err != nil {
		return Fetched{}, err
	}
	commit := strings.TrimSpace(string(answer))
	blobOf, err := r.regularFiles(ctx, commit)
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
	if err := r.fetchMissing(ctx, commit, blobs); err != nil {
		return Fetched{}, fmt.Errorf("%w: %w", errBlobsRefused, err)
	}
	files, err := r.readBlobs(ctx, names, blobs)
	return Fetched{Files: files, Commit: commit}, err
}

// regularFiles maps names to blobs, and leaves out symbolic links and submodules.
func (r scratchRepository) regularFiles(ctx context.Context, commit string) (map[string]string, error) {
	listing, err := r.git(ctx, "", "ls-tree", "-r", "-z", commit)
	blobOf := map[string]string{}
	for line := range strings.SplitSeq(string(listing), "\x00") {
		about, name, _ := strings.Cut(line, "\t")
		if fields := strings.Fields(about); len(fields) == 3 && strings.HasPrefix(fields[0], "100") && !leadsOutside(name) {
			blobOf[name] = fields[2]
		}
	}
	return blobOf, err
}

// fetchMissing gets blobs in one request. Left alone, git would make one for each.
func (r scratchRepository) fetchMissing(ctx context.Context, commit string, blobs []string) error {
	listing, err := r.git(ctx, "", "rev-list", "--objects", "--missing=print", commit)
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
	// Otherwise the server hears that we have the commit, and may send nothing.
	if _, err = r.git(ctx, "", "config", "fetch.negotiationAlgorithm", "noop"); err == nil {
		_, err = r.git(ctx, missing.String(), "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--filter=blob:none", "--stdin", "origin")
	}
	return err
}

// readBlobs returns the committed bytes, which no attribute or filter has touched.
func (r scratchRepository) readBlobs(ctx context.Context, names, blobs []string) (files []File, err error) {
	rest, err := r.git(ctx, strings.Join(blobs, "\n")+"\n", "cat-file", "--batch=%(objectsize)")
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
	err = withScratchRepository(ctx, remote, func(r scratchRepository) error {
		listing, err := r.git(ctx, "", "ls-remote", "--tags", "--refs", "origin")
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
