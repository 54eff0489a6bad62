package envtest

import (
	"context"
	"os"
)

func awaitParent(context.Context) {
	if parent, err := os.FindProcess(os.Getppid()); err == nil {
		_, _ = parent.Wait()
	}
}
