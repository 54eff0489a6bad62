package process

import (
	"go/build"
	"os"
	"path/filepath"
)

// inherited are the user's variables that a local program or its toolchain needs. docs/nodes.md sums them up.
var inherited = []string{
	"PATH", "LANG", "LC_ALL", "TZ", "LD_LIBRARY_PATH",
	"GOROOT", "GOPATH", "GOCACHE", "GOMODCACHE", "GOENV", "GOFLAGS", "GOTOOLCHAIN", "GOCOVERDIR",
	"JAVA_HOME", "VIRTUAL_ENV", "PYTHONPATH", "NODE_PATH",
	"SystemRoot", "SystemDrive", "ComSpec", "PATHEXT",
}

func inheritedEnv() map[string]string {
	// Go would look for these in the process's empty home, and go run would build everything again.
	env := map[string]string{"GOPATH": build.Default.GOPATH}
	if cache, err := os.UserCacheDir(); err == nil {
		env["GOCACHE"] = filepath.Join(cache, "go-build")
	}
	if config, err := os.UserConfigDir(); err == nil {
		env["GOENV"] = filepath.Join(config, "go", "env")
	}
	for _, name := range inherited {
		if value := os.Getenv(name); value != "" {
			env[name] = value
		}
	}
	return env
}
