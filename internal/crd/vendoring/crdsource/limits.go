package crdsource

import (
	"fmt"
	"io"
	"time"

	"github.com/crdkit/crdkit/internal/workspace/fetch"
)

// docs/limits.md states these.
const (
	// sourceTimeout bounds one Fetch or Latest, retries included.
	sourceTimeout = 10 * time.Minute

	// maxBytes bounds the sum of a source's files.
	maxBytes = 256 << 20

	// firstCRDTimeout is long because the command may have to compile the operator.
	firstCRDTimeout = 5 * time.Minute
	// quietPeriod is how long an operator's CRDs must stay the same to count as complete.
	quietPeriod = 2 * time.Second
)

var (
	errTooSlow  = fmt.Errorf("gave up after %v", sourceTimeout)
	errTooLarge = fetch.TooLargeError(maxBytes)
)

// memoryBudget counts the bytes that one source has put in memory.
type memoryBudget struct{ used int64 }

func (b *memoryBudget) read(reader io.Reader) ([]byte, error) {
	content, err := io.ReadAll(fetch.LimitReader(reader, maxBytes-b.used, errTooLarge))
	b.used += int64(len(content))
	return content, err
}
