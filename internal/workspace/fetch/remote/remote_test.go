package remote_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/crdkit/crdkit/internal/system/parallel"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/testkit/remotetest"
	"github.com/crdkit/crdkit/internal/workspace/fetch/remote"
)

var (
	published = []string{"1.2.0", "1.10.0", "1.9.1+build.5", "2.0.0-rc.1", "0.9.0"}
	chosen    = map[string]string{
		"": "1.10.0", "*": "1.10.0", "1.2.0": "1.2.0", "1.x": "1.10.0", "~1.9": "1.9.1+build.5", "<1": "0.9.0",
		">=1.0.0-0": "2.0.0-rc.1", "1.9.1+build.5": "1.9.1+build.5", ">=1.0.0 <1.5.0": "1.2.0",
	}
)

func TestCharts(t *testing.T) {
	s := remotetest.New(t)
	addCharts(t, s, "podinfo", published...)
	cache := newRun(t)
	for _, url := range []string{s.Charts, s.Registry + "/charts/"} {
		for wanted, version := range chosen {
			want(t, cache, chart(url, "podinfo", wanted), version)
		}
		wantError(t, cache, chart(url, "podinfo", "1.2.1"), remote.ErrNotFound, `no version "1.2.1"; the newest is 1.10.0`)
		wantError(t, cache, chart(url, "podinfo", "3.x"), remote.ErrNotFound, "the newest is 1.10.0")
		wantError(t, cache, chart(url, "podinfo", "newest"), remote.ErrNotFound, "not a version or a range")
	}
	if index, archives := s.Count("index.yaml"), s.Count(".tgz")+s.Count("/blobs/"); index != 1 || archives != len(published) {
		t.Errorf("downloaded the index %d times, and %d archives", index, archives)
	}
	want(t, cache, chart(s.Registry+"/charts/podinfo", "", "1.x"), "1.10.0")
	want(t, cache, chart(s.Registry+"/charts/podinfo:1.9.1+build.5", "", ""), "1.9.1+build.5")
	wantError(t, cache, chart(s.Charts, "podinfa", ""), remote.ErrNotFound, `did you mean "podinfo"?`)
	wantError(t, cache, chart(s.Registry+"/charts", "podinfa", "1.2.0"), remote.ErrNotFound, "does not exist")
	wantError(t, cache, chart(s.URL, "podinfo", ""), remote.ErrNotFound, "no index.yaml")
}

func TestHelmChoosesTheSame(t *testing.T) {
	NeedProgram(t, "helm")
	s := remotetest.New(t)
	addCharts(t, s, "podinfo", published...)
	for wanted, version := range chosen {
		for _, where := range [][]string{{"podinfo", "--repo=" + s.Charts}, {s.Registry + "/charts/podinfo", "--plain-http"}} {
			output, err := exec.CommandContext(t.Context(), "helm", append([]string{"show", "chart", "--version=" + wanted}, where...)...).CombinedOutput()
			if !strings.Contains(string(output), "version: "+version+"\n") {
				t.Errorf("%q in %v: want %s, but helm gives %v: %s", wanted, where, version, err, output)
			}
		}
	}
}

func TestURLsInAnIndex(t *testing.T) {
	s := remotetest.New(t)
	addCharts(t, s, "a", "1.0.0")
	source := func(url string) remote.Source {
		s.AddFile("/deep/er/index.yaml", fmt.Appendf(nil, "apiVersion: v1\nentries:\n  a:\n  - {name: a, version: 1.0.0, urls: [%q]}\n", url))
		return chart(s.URL+"/deep/er", "a", "*")
	}
	for _, url := range []string{"../../charts/a-1.0.0.tgz", "/charts/a-1.0.0.tgz", s.Charts + "/a-1.0.0.tgz", s.Registry + "/charts/a:1.0.0"} {
		want(t, newRun(t), source(url), "1.0.0")
	}
	wantError(t, newRun(t), source("gone.tgz"), remote.ErrNotFound, "does not have its archive")
	wantError(t, newRun(t), source("file://"+t.TempDir()+"/a.tgz"), remote.ErrRefused, "is not an")
	s.AddFile("/web/index.yaml", []byte("<html>Sign in</html>"))
	wantError(t, newRun(t), chart(s.URL+"/web", "a", ""), nil, "not the index")
}

func TestArtifacts(t *testing.T) {
	s := remotetest.New(t)
	digests := map[string]string{}
	for _, tag := range []string{"latest", "v1.0.0", "1.1.0", "1.2.0-rc.1", "staging"} {
		digests[tag] = Must(s.AddArtifact("team/app", tag, files{"mark": tag}))(t)
	}
	cache, url := newRun(t), s.Registry+"/team/app"
	at := func(ref, version string) remote.Source {
		return remote.Source{Kind: remote.OCI, URL: url, Ref: ref, Version: version}
	}
	want(t, cache, at("", ""), "latest")
	want(t, cache, at("staging", "1.x"), "staging")
	want(t, cache, at("", "1.x"), "1.1.0")
	want(t, cache, at("", "1.0.0"), "v1.0.0")
	want(t, cache, at(digests["1.1.0"], ""), "1.1.0")
	want(t, cache, at("latest@"+digests["1.1.0"], ""), "1.1.0")
	wantError(t, cache, at("stagin", ""), remote.ErrNotFound, `did you mean "staging"?`)
	wantError(t, cache, at("sha256:"+strings.Repeat("0", 64), ""), remote.ErrNotFound, "no digest")
	wantError(t, cache, at("../../other", ""), remote.ErrNotFound, "not a valid tag")

	layer := func(kind string) remotetest.Blob {
		return remotetest.Blob{MediaType: kind, Content: Must(remotetest.Archive("", files{"mark": kind}))(t)}
	}
	Must(s.Push("team/app", "two", layer("x/config"), layer("x/first"), layer("x/second")))(t)
	two := at("two", "")
	want(t, cache, two, "x/first")
	two.MediaType = "x/second"
	want(t, cache, two, "x/second")
	two.MediaType = "x/third"
	wantError(t, cache, two, remote.ErrNotFound, "no layer that is x/third")
}

func TestUnpackingStaysInside(t *testing.T) {
	s := remotetest.New(t)
	outside := t.TempDir()
	fetch := func(content files) remote.Source {
		return remote.Source{Kind: remote.OCI, URL: s.Registry + "/app", Ref: Must(s.AddArtifact("app", "latest", content))(t)}
	}
	const link = remotetest.Link
	copied := want(t, newRun(t), fetch(files{
		"a/real": "inside", "mark": link + "a/real", "a/top": link + "..",
		"absolute": link + outside, "up": link + "..", "chained": link + "a/top/..", "dangling": link + "../later",
	}), "inside")
	for _, name := range []string{"absolute", "up", "chained", "dangling"} {
		if _, err := os.Lstat(filepath.Join(copied.Path, name)); err == nil {
			t.Errorf("the link %s was kept", name)
		}
	}
	wantError(t, newRun(t), fetch(files{"../mark": ""}), nil, "leads outside")
	wantError(t, newRun(t), fetch(files{"out": link + outside, "out/mark": ""}), nil, "exists")
	if written := Must(os.ReadDir(outside))(t); len(written) > 0 {
		t.Errorf("wrote %v outside", written)
	}
}

func TestGit(t *testing.T) {
	NeedProgram(t, "git")
	s := remotetest.New(t)
	first := Must(s.Commit("app", files{"mark": "first", ".gitattributes": "* export-ignore text eol=crlf\n", "lines": "a\n", "up": remotetest.Link + ".."}))(t)
	Must(s.Commit("app", files{"mark": "1.0"}, "v1.0.0"))(t)
	Must(s.Commit("app", files{"mark": "1.1"}, "v1.1.0"))(t)
	Must(s.Git("app", "branch", "release"))(t)
	Must(s.Git("app", "update-ref", "refs/pull/1/head", first))(t)
	Must(s.Commit("app", files{"mark": "main"}))(t)
	at := func(ref, version string) remote.Source {
		return remote.Source{Kind: remote.Git, URL: s.Repository("app"), Ref: ref, Version: version}
	}
	for source, wanted := range map[remote.Source]string{
		at("", ""): "main", at("HEAD", ""): "main", at("release", ""): "1.1", at("refs/heads/main", ""): "main", at("v1.0.0", "*"): "1.0",
		at("refs/pull/1/head", ""): "first", at(first, ""): "first", at(first[:8], ""): "first", at("", "1.x"): "1.1", at("", "1.0.0"): "1.0",
	} {
		copied := want(t, emptyCache(t), source, wanted)
		if lines := string(Must(os.ReadFile(filepath.Join(copied.Path, "lines")))(t)); lines != "a\n" {
			t.Errorf("attributes changed a file to %q", lines)
		}
		if _, err := os.Lstat(filepath.Join(copied.Path, "up")); err == nil {
			t.Error("a link that leads outside was kept")
		}
	}
	cache := newRun(t)
	for source, message := range map[remote.Source]string{
		at("mian", ""): `did you mean "main"?`, at("refs/tags/v1.2.0", ""): `no tag "v1.2.0"; the newest is v1.1.0`, at("", "2.x"): "the newest is v1.1.0",
		at(strings.Repeat("a", 40), ""): "no commit", at("--help", ""): "no branch or tag", at("refs/heads/*", ""): "no branch",
	} {
		wantError(t, cache, source, remote.ErrNotFound, message)
	}
	s.Intercept(status(http.StatusInternalServerError))
	wantError(t, newRun(t), at("main", ""), nil, "500")
	wantError(t, newRun(t), at(first, ""), nil, "500")
}

func TestLocalAddressesAreRefused(t *testing.T) {
	remotetest.New(t)
	cache, folder := newRun(t), t.TempDir()
	for _, url := range []string{"", folder, "./a:b", "file://" + folder, "file:" + folder, "file://localhost" + folder, "ext::true", "--help", "-o:a", "ssh://-V/a", "ssh://-V@localhost/a", "https://user:" + password + "@/%zz"} {
		for _, kind := range []remote.Kind{remote.Chart, remote.Git, remote.OCI, remote.File} {
			wantError(t, cache, remote.Source{Kind: kind, URL: url}, remote.ErrRefused, "address")
		}
	}
}

func TestFailedDownloads(t *testing.T) {
	s := remotetest.New(t)
	addCharts(t, s, "a", "1.0.0")
	changed := func(change func(body []byte) []byte) remotetest.Interceptor {
		return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			whole := httptest.NewRecorder()
			next.ServeHTTP(whole, r)
			w.Header().Set("Content-Length", strconv.Itoa(whole.Body.Len()))
			_, _ = w.Write(change(whole.Body.Bytes()))
		}
	}
	cutOff := changed(func(body []byte) []byte { return body[:len(body)/2] })
	altered := changed(func(body []byte) []byte { return append(body[1:], 0) })
	for path, source := range map[string]remote.Source{".tgz": chart(s.Charts, "a", "1.0.0"), "/blobs/": chart(s.Registry+"/charts", "a", "1.0.0")} {
		for message, failure := range map[string]remotetest.Interceptor{"429": status(429), "cut off": cutOff, "digest": altered, "403": status(403)} {
			cache := emptyCache(t)
			s.Intercept(onPath(path, always, failure))
			wantError(t, cache, source, nil, message)
			// The failure left nothing behind, and a temporary one is retried.
			if s.Intercept(nil); message == "429" || message == "cut off" {
				s.Intercept(onPath(path, 1, failure))
			}
			want(t, cache, source, "1.0.0")
		}
	}
	wantError(t, newRun(t), remote.Source{Kind: remote.File, URL: s.URL + "/gone.yaml?token=" + password}, remote.ErrNotFound, "404")
}

func TestWarmCache(t *testing.T) {
	NeedProgram(t, "git")
	s := remotetest.New(t)
	addCharts(t, s, "a", "v1.0.0")
	addCharts(t, s, "b", "1.0.0")
	digest, commit := Must(s.AddArtifact("app", "latest", files{"mark": "x"}))(t), Must(s.Commit("app", files{"mark": "x"}, "v1.0.0"))(t)
	Must(s.Git("app", "branch", "release-1.0.0"))(t)
	git := func(ref string) remote.Source {
		return remote.Source{Kind: remote.Git, URL: s.Repository("app"), Ref: ref}
	}
	pinned := map[remote.Source]string{
		chart(s.Charts, "a", "1.0.0"): "v1.0.0", chart(s.Registry+"/charts", "b", "1.0.0"): "1.0.0", git(commit): "x", git("v1.0.0"): "x",
		{Kind: remote.OCI, URL: s.Registry + "/app", Ref: digest}: "x", {Kind: remote.File, URL: s.AddFile("/v1.0.0/a.yaml", []byte("x"))}: "x",
	}
	moving := map[remote.Source]string{
		chart(s.Charts, "b", "1.x"): "1.0.0", git("release-1.0.0"): "x",
		{Kind: remote.OCI, URL: s.Registry + "/app"}: "x", {Kind: remote.File, URL: s.AddFile("/main/a.yaml", []byte("x"))}: "x",
	}
	first, copies := newRun(t), map[remote.Source]remote.Copy{}
	for _, sources := range []map[remote.Source]string{pinned, moving} {
		for source, wanted := range sources {
			copies[source] = want(t, first, source, wanted)
		}
	}
	addCharts(t, s, "b", "1.1.0")
	Must(s.Commit("app", files{"mark": "moved"}))(t)
	want(t, first, chart(s.Charts, "b", "1.x"), "1.0.0")
	want(t, newRun(t), chart(s.Charts, "b", "1.x"), "1.1.0")
	want(t, newRun(t), git("main"), "moved")

	s.Intercept(status(http.StatusForbidden))
	for source := range moving {
		wantError(t, newRun(t), source, nil, "403")
	}
	s.Close()
	for source, wanted := range pinned {
		if copied := want(t, newRun(t), source, wanted); copied != copies[source] {
			t.Errorf("got %+v, and before %+v", copied, copies[source])
		}
	}
}

// together holds the first count requests for a path until all of them have arrived.
func together(path string, count int) remotetest.Interceptor {
	var arrived sync.WaitGroup
	arrived.Add(count)
	return onPath(path, int64(count), func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		arrived.Done()
		arrived.Wait()
		next.ServeHTTP(w, r)
	})
}

func TestRunsShareACache(t *testing.T) {
	s := remotetest.New(t)
	Must(s.AddArtifact("app", "latest", files{"mark": "x", "a/b": "c"}))(t)
	// This is what a killed run leaves.
	WriteFile(t, filepath.Join(newRun(t).Folder(), "tmp", "crdkit-tmp-1", "files", "copy", "mark"), "half")
	const runs, askers = 4, 5
	s.Intercept(together("/blobs/", runs))
	source := remote.Source{Kind: remote.OCI, URL: s.Registry + "/app"}
	var group errgroup.Group
	for range runs {
		cache := newRun(t)
		for range askers {
			group.Go(func() error {
				copied, err := cache.Fetch(t.Context(), source)
				if err == nil {
					_, err = os.Stat(filepath.Join(copied.Path, "a", "b"))
				}
				return err
			})
		}
	}
	Check(t, group.Wait())
	if left := Must(os.ReadDir(filepath.Join(newRun(t).Folder(), "tmp")))(t); len(left) > 0 || s.Count("/blobs/") != runs {
		t.Errorf("%d downloads left %v", s.Count("/blobs/"), left)
	}
}

func TestWaitingHoldsNoCore(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	s := remotetest.New(t)
	var sources []remote.Source
	for i := range 20 {
		sources = append(sources, remote.Source{Kind: remote.File, URL: s.AddFile(fmt.Sprint("/file", i), fmt.Append(nil, i))})
	}
	s.Intercept(together("/file", 8))
	var done, total int64
	cache := Must(remote.New(remote.Options{Progress: func(d, t int64) { done, total = d, t }}))(t)
	Check(t, parallel.Yielding(t.Context(), parallel.Each(sources), cache.Fetch, func(remote.Copy) error { return nil }))
	if done != total || total == 0 {
		t.Errorf("progress ended at %d of %d", done, total)
	}
}

func TestCancelingIsNotRemembered(t *testing.T) {
	s := remotetest.New(t)
	source, cache := remote.Source{Kind: remote.File, URL: s.AddFile("/a", []byte("x"))}, newRun(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s.Intercept(onPath("/a", 1, func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
		cancel()
		<-r.Context().Done()
	}))
	if _, err := cache.Fetch(ctx, source); err == nil {
		t.Error("a canceled download succeeded")
	}
	want(t, cache, source, "x")
}
