//go:build unix

package envtest

import (
	"context"
	"os"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// parent is read as early as can be, before the parent has had time to die.
var parent = os.Getppid()

// awaitParent polls, because Linux sends PDEATHSIG when the parent's forking thread exits, not its process.
func awaitParent(ctx context.Context) {
	_ = wait.PollUntilContextCancel(ctx, 250*time.Millisecond, false, func(context.Context) (bool, error) {
		return os.Getppid() != parent, nil
	})
}
