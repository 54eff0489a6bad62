package child

import "os"

var forwarded = []os.Signal{os.Interrupt}

// sentByTerminal is always true: Ctrl-C goes to every process of the console.
func sentByTerminal(os.Signal) bool { return true }
