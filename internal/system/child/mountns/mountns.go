// Package mountns starts a program in a private mount namespace of Linux, in which
// files appear at paths that the host lacks. The host's own files stay visible and
// unchanged, so it is not a sandbox.
//
// A program that imports it may be started again as the helper that makes the mounts.
package mountns

// HostRoot is where the program finds the host's whole tree, with what a mount hides.
const HostRoot = "/.host"

// Program is what to run, and with which mounts.
type Program struct {
	// Path and Dir are absolute, as the program sees them. Args starts with its name.
	Path, Dir string
	Args, Env []string
	// Mounts are made in order.
	Mounts []Mount
	// Scratch is an existing folder, on which the new root is built. It is not written to.
	Scratch string
}

// Mount shows the host's file or folder Source at Target. Both are absolute.
type Mount struct {
	Source, Target string
	ReadOnly       bool
}
