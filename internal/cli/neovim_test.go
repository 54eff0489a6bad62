package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	. "github.com/crdkit/crdkit/internal/testkit"
)

// TestNeovim gives a real editor the set-up from the docs, and has it work on a copy of an example.
func TestNeovim(t *testing.T) {
	NeedProgram(t, "nvim")
	t.Parallel()
	home, project := t.TempDir(), t.TempDir()
	for _, match := range block.FindAllStringSubmatch(string(Must(os.ReadFile(root+"/docs/editors.md"))(t)), -1) {
		if match[1] == "lua" {
			WriteFile(t, filepath.Join(home, ".config/nvim/init.lua"), match[2])
			break
		}
	}
	Check(t, os.CopyFS(project, os.DirFS(root+"/examples/check")))
	Check(t, os.Mkdir(filepath.Join(project, ".git"), 0o755))
	nvim := exec.CommandContext(t.Context(), "nvim", "--headless", "-n", "shop.yaml", "-S", Must(filepath.Abs("testdata/neovim.lua"))(t))
	nvim.Dir, nvim.Env = project, []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}
	if printed, err := nvim.CombinedOutput(); err != nil {
		log, _ := os.ReadFile(filepath.Join(home, ".local/state/nvim/lsp.log")) // there may be none
		t.Fatalf("%v\n%s\n%s", err, printed, log)
	}
}
