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
	// maxUnpackedBytes bounds all that an archive holds, wanted or not.
	maxUnpackedBytes = 2 << 30
	maxEntries       = 200_000

	// firstCRDTimeout is long because the command may have to compile the operator.
	firstCRDTimeout = 5 * time.Minute
	// quietPeriod is how long an operator's CRDs must stay the same to count as complete.
	quietPeriod = 2 * time.Second
)

var (
	errTooSlow         = fmt.Errorf("gave up after %v", sourceTimeout)
	errTooLarge        = fetch.TooLargeError(maxBytes)
	errUnpacksTooLarge = fmt.Errorf("the archive unpacks to more than the limit of %d GiB", maxUnpackedBytes>>30)
	errTooManyEntries  = fmt.Errorf("the archive has more than the limit of %d entries", maxEntries)
)

// limitedReader returns exceeded at the limit, where io.LimitedReader would return io.EOF.
type limitedReader struct {
	reader   io.Reader
	left     int64
	exceeded error
}

func (l *limitedReader) Read(buffer []byte) (int, error) {
	n, err := l.reader.Read(buffer)
	if l.left -= int64(n); l.left < 0 {
		return 0, l.exceeded
	}
	return n, err
}

// memoryBudget counts the bytes that one source has put in memory.
type memoryBudget struct{ used int64 }

func (b *memoryBudget) read(reader io.Reader) ([]byte, error) {
	content, err := io.ReadAll(&limitedReader{reader, maxBytes - b.used, errTooLarge})
	b.used += int64(len(content))
	return content, err
}
