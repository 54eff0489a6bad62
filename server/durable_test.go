package server_test

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/server"
	"github.com/crdkit/crdkit/server/servertest"
)

// writers create Notes without pause, and remember those that were acknowledged.
type writers struct {
	acknowledged sync.Map
	count, next  atomic.Int64
}

func (w *writers) run(t *testing.T, clients ...dynamic.ResourceInterface) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	for _, client := range clients {
		running.Go(func() {
			for ctx.Err() == nil {
				name := fmt.Sprint("note-", w.next.Add(1))
				if _, err := client.Create(ctx, note(name, name), metav1.CreateOptions{}); err == nil {
					w.acknowledged.Store(name, nil)
					w.count.Add(1)
				} else {
					time.Sleep(10 * time.Millisecond)
				}
			}
		})
	}
	return func() {
		cancel()
		running.Wait()
	}
}

func (w *writers) await(t *testing.T, more int64) {
	t.Helper()
	goal := w.count.Load() + more
	Eventually(t, "writes go on", func() error { return Holds(w.count.Load() >= goal) })
}

func (w *writers) verify(t *testing.T, client dynamic.ResourceInterface) {
	t.Helper()
	stored := map[string]any{}
	Eventually(t, "the Notes can be listed", func() error {
		list, err := client.List(t.Context(), metav1.ListOptions{})
		for i := 0; err == nil && i < len(list.Items); i++ {
			stored[list.Items[i].GetName()] = list.Items[i].Object["text"]
		}
		return err
	})
	for name := range w.acknowledged.Range {
		if stored[name.(string)] != name {
			t.Fatalf("%s was acknowledged, and is lost", name)
		}
	}
}

func TestAcknowledgedWritesSurviveKills(t *testing.T) {
	options := server.Options{DataDir: t.TempDir(), CRDs: []string{noteCRD}}
	p := spawn(t, options)
	// The first server's credentials, address and CRD must survive every restart.
	client := notes(p.config, "default")
	token, _ := newToken(t, p.config)
	reader := withToken(p.config, token)
	options.CRDs = nil
	var w writers
	for round := range int64(20) {
		stop := w.run(t, client, client, client, client)
		w.await(t, 20+7*round)
		p.kill()
		stop()
		p = spawn(t, options)
		w.verify(t, client)
	}
	if status, body := get(t, reader, "/api"); status != http.StatusOK {
		t.Errorf("a token from before the restarts gets %d: %s", status, body)
	}
}

func TestRestartRepairsDefaultRoles(t *testing.T) {
	t.Parallel()
	options := server.Options{DataDir: t.TempDir()}
	first := servertest.StartWith(t, options)
	roles := kubernetes.NewForConfigOrDie(first.Config()).RbacV1().ClusterRoles()
	Must(roles.Patch(t.Context(), "system:discovery", types.MergePatchType, []byte(`{"rules":null}`), metav1.PatchOptions{}))(t)
	Check(t, first.Close())
	servertest.StartWith(t, options)
	if len(Must(roles.Get(t.Context(), "system:discovery", metav1.GetOptions{}))(t).Rules) == 0 {
		t.Error("the role's rules are still missing")
	}
}

func TestRefusesFoldersThatItMustNotOpen(t *testing.T) {
	t.Parallel()
	busy, newer, foreign := t.TempDir(), t.TempDir(), t.TempDir()
	servertest.StartWith(t, server.Options{DataDir: busy})
	Check(t, os.WriteFile(filepath.Join(newer, "format"), []byte("2\n"), 0o600))
	Check(t, os.WriteFile(filepath.Join(foreign, "thesis.tex"), nil, 0o600))
	for folder, want := range map[string]string{busy: "another server is using it", newer: "format version is 2", foreign: "not empty"} {
		if _, err := server.Start(t.Context(), server.Options{DataDir: folder}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	if len(Must(os.ReadDir(newer))(t)) != 1 || len(Must(os.ReadDir(foreign))(t)) != 1 {
		t.Error("a folder that was refused has been written to")
	}
}

func TestRefusesDamagedFoldersUntouched(t *testing.T) {
	t.Parallel()
	intact := t.TempDir()
	first := servertest.StartWith(t, server.Options{DataDir: intact, CRDs: []string{noteCRD}})
	Must(notes(first.Config(), "default").Create(t.Context(), note("kept", "some text"), metav1.CreateOptions{}))(t)
	Check(t, first.Close())
	remove := func(name string) func(string) {
		return func(folder string) { Check(t, os.RemoveAll(filepath.Join(folder, name))) }
	}
	replace := func(name, old, replacement string) func(string) {
		return func(folder string) {
			path := filepath.Join(folder, name)
			WriteFile(t, path, strings.ReplaceAll(string(Must(os.ReadFile(path))(t)), old, replacement))
		}
	}
	const db = "etcd/member/snap/db"
	for want, damage := range map[string]func(folder string){
		"the database (member/snap/db) is damaged: it is missing": remove("etcd"),
		"the log (member/wal) is damaged: it is missing":          remove("etcd/member/wal"),
		"keys.json is missing":                                    remove("keys.json"),
		"keys.json is damaged":                                    replace("keys.json", `"tokens"`, `"tokenz"`),
		`default/kept" cannot be read: it is not valid JSON`:      replace(db, "some text", "some\x00text"),
		"cannot be read: it is not valid protobuf":                replace(db, "\x0bkube-public", "\xffkube-public"),
	} {
		folder := t.TempDir()
		Check(t, os.CopyFS(folder, os.DirFS(intact)))
		damage(folder)
		before := readTree(t, folder)
		s, err := server.Start(t.Context(), server.Options{DataDir: folder})
		if err == nil {
			Check(t, s.Close())
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
		if !maps.Equal(before, readTree(t, folder)) {
			t.Errorf("%s: the folder has changed", want)
		}
	}

	// The fix that the error suggests works.
	remove("keys.json")(intact)
	remove("address")(intact)
	again := servertest.StartWith(t, server.Options{DataDir: intact})
	Must(notes(again.Config(), "default").Get(t.Context(), "kept", metav1.GetOptions{}))(t)
}

func readTree(t *testing.T, folder string) map[string]string {
	files := map[string]string{}
	Check(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if files[path] = ""; err == nil && !entry.IsDir() {
			files[path] = string(Must(os.ReadFile(path))(t))
		}
		return err
	}))
	return files
}

// A server whose etcd has failed keeps goroutines for good, so this one gets a process of its own.
func TestFullDiskRefusesWritesAndLosesNothing(t *testing.T) {
	const smallDisk = "CRDKIT_TEST_DISK"
	if disk := os.Getenv(smallDisk); disk != "" {
		fillUnderServer(t, disk)
		return
	}
	t.Parallel()
	disk := t.TempDir()
	if output, err := exec.Command("mount", "-t", "tmpfs", "-o", "size=160m", "tmpfs", disk).CombinedOutput(); err != nil {
		t.Skipf("needs to mount a small disk: %s", output)
	}
	t.Cleanup(func() { Check(t, exec.Command("umount", "--lazy", disk).Run()) })
	alone := exec.CommandContext(t.Context(), Must(os.Executable())(t), "-test.v", "-test.timeout=5m", "-test.run=^"+t.Name()+"$")
	alone.Env = append(os.Environ(), smallDisk+"="+disk)
	if output, err := alone.CombinedOutput(); err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()) {
		t.Fatalf("%v:\n%s", err, output)
	}
}

// timedOut matches what the API server and etcd say of a request that hung.
var timedOut = regexp.MustCompile(`(?i)timeout|timed out|deadline exceeded`)

func fillUnderServer(t *testing.T, disk string) {
	options := server.Options{DataDir: filepath.Join(disk, "data"), CRDs: []string{noteCRD}}
	s := Must(server.Start(t.Context(), options))(t)
	t.Cleanup(func() { _ = s.Close() }) // its error is checked below
	client := notes(s.Config(), "default")
	var w writers
	stop := w.run(t, client, client)
	w.await(t, 50)

	filler := filepath.Join(disk, "filler")
	if err := os.WriteFile(filler, make([]byte, 160<<20), 0o600); err == nil {
		t.Fatal("the disk did not fill")
	}
	if _, err := client.Create(t.Context(), note("late", ""), metav1.CreateOptions{}); err == nil || timedOut.MatchString(err.Error()) {
		t.Errorf("a write to a full disk gave %v, want a refusal", err)
	}
	stop()
	// With not a byte left etcd may have had to stop, and then Close says why.
	if err := s.Close(); err != nil && !strings.Contains(err.Error(), "no space left") {
		t.Errorf("Close: %v", err)
	}
	Check(t, os.Remove(filler))
	again, err := server.Start(t.Context(), options)
	if err != nil && strings.Contains(err.Error(), "holds its files until this process ends") {
		copied := t.TempDir() // what the next process would find
		Check(t, os.CopyFS(copied, os.DirFS(options.DataDir)))
		options.DataDir = copied
		again, err = server.Start(t.Context(), options)
	}
	Check(t, err)
	t.Cleanup(func() { Check(t, again.Close()) })
	w.verify(t, client)
}
