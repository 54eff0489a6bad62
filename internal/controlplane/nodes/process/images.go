package process

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/distribution/reference"
	"github.com/google/shlex"
)

// image is one NAME=COMMAND.
type image struct {
	name                    string
	repository, tag, digest string
	// command starts with an absolute path.
	command []string

	// These say, at the end, why a command never ran. Runner.mu guards them.
	wasMatched, wasTried bool
}

// parseImages returns the most specific name first.
func parseImages(commands map[string]string) (images []*image, err error) {
	for _, name := range slices.Sorted(maps.Keys(commands)) {
		parsed, err := parseImage(name, commands[name])
		if err != nil {
			return nil, fmt.Errorf("image %q: %w", name, err)
		}
		images = append(images, parsed)
	}
	slices.SortStableFunc(images, func(a, b *image) int {
		return cmp.Or(len(b.digest)-len(a.digest), len(b.tag)-len(a.tag), len(b.repository)-len(a.repository))
	})
	return images, nil
}

func parseImage(name, line string) (*image, error) {
	parsed, err := reference.Parse(name)
	named, ok := parsed.(reference.Named)
	if !ok {
		return nil, fmt.Errorf("not the name of an image, such as controller or example.com/team/controller:v1: %w", cmp.Or(err, reference.ErrNameEmpty))
	}
	if strings.HasPrefix(name, "docker.io/") {
		if named, err = reference.ParseNormalizedNamed(name); err != nil {
			return nil, err
		}
	}
	i := &image{name: name, repository: named.Name()}
	i.tag, i.digest = tagAndDigest(named)
	if runtime.GOOS == "windows" {
		line = strings.ReplaceAll(line, `\`, `/`) // there it is in paths, and escapes nothing
	}
	if i.command, err = shlex.Split(line); err != nil {
		return nil, fmt.Errorf("its command has an unfinished quote or escape: %w", err)
	}
	if len(i.command) == 0 {
		return nil, errors.New("its command is empty")
	}
	program, err := exec.LookPath(i.command[0])
	if err != nil {
		return nil, fmt.Errorf("cannot run %q: %w; give a program on PATH, or a path such as ./bin/manager that is already built", i.command[0], cmp.Or(errors.Unwrap(err), err))
	}
	i.command[0], err = filepath.Abs(program)
	return i, err
}

func tagAndDigest(named reference.Named) (tag, digest string) {
	if tagged, ok := named.(reference.Tagged); ok {
		tag = tagged.Tag()
	}
	if digested, ok := named.(reference.Digested); ok {
		digest = digested.Digest().String()
	}
	return tag, digest
}

// findImage returns nil if no name matches a container's image. A name matches the
// last parts of the repository, and any tag or digest unless it has one itself.
func findImage(images []*image, wanted string) *image {
	named, err := reference.ParseNormalizedNamed(wanted)
	if err != nil {
		return nil
	}
	tag, digest := tagAndDigest(reference.TagNameOnly(named))
	for _, i := range images {
		if strings.HasSuffix("/"+named.Name(), "/"+i.repository) && cmp.Or(i.tag, tag) == tag && cmp.Or(i.digest, digest) == digest {
			return i
		}
	}
	return nil
}

// arguments returns those of a container's words that follow the image's command.
func (i *image) arguments(command, args []string) ([]string, error) {
	if len(command) == 0 {
		return args, nil
	}
	words := slices.Concat(command, args)
	if len(words) > 2 && isShell(words[0]) && isScriptFlag(words[1]) && !isShell(i.command[0]) {
		// Only the user's own command may run here, so a script is read and not run.
		script := strings.TrimSpace(strings.ReplaceAll(words[2], "\\\n", " "))
		line, err := shlex.Split(strings.TrimPrefix(script, "exec "))
		if err != nil || len(line) == 0 || strings.Contains(line[0], "=") || strings.ContainsAny(script, "|&;<>()`$*\n") {
			return nil, fmt.Errorf("its command is a shell script of more than one plain command; to run that on this machine, use --image %s=sh, or --image '%[1]s=sh FILE' for a script of your own", i.name)
		}
		command, args = line, nil
	}
	// As in [python, /app/main.py] for "python3 src/main.py", or [tini, --, /manager] for ./bin/manager.
	own := strings.TrimSuffix(filepath.Base(i.command[len(i.command)-1]), ".exe")
	last := slices.IndexFunc(command, func(word string) bool {
		return path.Base(word) == own && strings.ContainsAny(word, "/.") && !strings.HasPrefix(word, "-")
	})
	if path.Base(command[0]) == own {
		last = 0
	}
	return slices.Concat(command[max(last, 0)+1:], args), nil
}

func isShell(program string) bool {
	return slices.Contains([]string{"sh", "bash", "ash", "dash", "zsh"}, strings.TrimSuffix(filepath.Base(program), ".exe"))
}

// isScriptFlag is true for -c, also among other letters as in -ec.
func isScriptFlag(word string) bool {
	return strings.HasPrefix(word, "-") && !strings.HasPrefix(word, "--") && strings.Contains(word, "c")
}
