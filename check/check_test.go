package check_test

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/crdkit/crdkit/check"
	"github.com/crdkit/crdkit/internal/release"
	. "github.com/crdkit/crdkit/internal/testkit"
)

var samples = []string{"testdata"}

func TestStreamStopsAtTheCallersError(t *testing.T) {
	enough, seen := errors.New("enough"), 0
	_, err := check.Stream(t.Context(), samples, check.Options{}, func(check.Object) error {
		seen++
		return enough
	})
	if !errors.Is(err, enough) || seen != 1 {
		t.Errorf("got %v after %d objects, want %v after 1", err, seen, enough)
	}
}

// Each run builds its own OpenAPI models, from definitions that the process shares.
func TestServerSideRunsAtOnceAgree(t *testing.T) {
	summaries := make([]check.Summary, 16)
	var runs sync.WaitGroup
	for i := range summaries {
		runs.Go(func() {
			report, err := check.Run(t.Context(), samples, check.Options{ServerSide: true})
			if err != nil {
				t.Error(err)
				return
			}
			summaries[i] = report.Summary
		})
	}
	runs.Wait()
	if distinct := slices.Compact(summaries); len(distinct) != 1 || distinct[0].Valid == 0 {
		t.Errorf("got %+v", distinct)
	}
}

func TestRunHonoursItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, err := check.Run(ctx, samples, check.Options{Progress: func(int64, int64) { cancel() }})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want context.Canceled", err)
	}
}

func TestEmptyInputIsAnError(t *testing.T) {
	if _, err := check.Run(t.Context(), []string{t.TempDir()}, check.Options{}); !errors.Is(err, check.ErrNoObjects) {
		t.Errorf("got %v, want ErrNoObjects", err)
	}
}

func TestOneProcessIsOneRelease(t *testing.T) {
	Must(check.Run(t.Context(), samples, check.Options{}))(t)
	_, err := check.Run(t.Context(), samples, check.Options{KubernetesVersion: "1.35"})
	if err == nil || !strings.Contains(err.Error(), "already behaves as "+release.Newest) {
		t.Errorf("got %v, want a refusal", err)
	}
}

func TestBuiltReleaseIsTheOneInGoMod(t *testing.T) {
	linked := Must(exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Version}}", "k8s.io/kubernetes").Output())(t)
	if got := strings.TrimSpace(string(linked)); got != release.Built {
		t.Errorf("go.mod has %s, but release.Built is %s", got, release.Built)
	}
}
