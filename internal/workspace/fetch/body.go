package fetch

import (
	"errors"
	"fmt"
	"io"
	"net/http"
)

// TooLargeError holds the limit that was exceeded, in bytes.
type TooLargeError int64

func (e TooLargeError) Error() string {
	return fmt.Sprintf("larger than the limit of %d MiB", int64(e)>>20)
}

// ReadAtMost is io.ReadAll, but fails with a TooLargeError past maxBytes.
func ReadAtMost(reader io.Reader, maxBytes int64) ([]byte, error) {
	return io.ReadAll(LimitReader(reader, maxBytes, TooLargeError(maxBytes)))
}

func (c *Client) readBody(response *http.Response) ([]byte, error) {
	tooLarge := TooLargeError(c.options.MaxBytes)
	if response.ContentLength > c.options.MaxBytes {
		return nil, tooLarge
	}
	var body io.Reader = response.Body
	if progress := c.options.Progress; progress != nil {
		progress(0, response.ContentLength)
		body = io.TeeReader(body, &progressWriter{total: response.ContentLength, report: progress})
	}
	content, err := ReadAtMost(body, c.options.MaxBytes)
	if err != nil && !errors.Is(err, tooLarge) {
		return nil, fmt.Errorf("cut off after %d bytes: %w", len(content), err)
	}
	return content, err
}

// progressWriter reports how much has been written to it.
type progressWriter struct {
	done, total int64
	report      func(done, total int64)
}

func (w *progressWriter) Write(chunk []byte) (int, error) {
	w.done += int64(len(chunk))
	w.report(w.done, w.total)
	return len(chunk), nil
}

// LimitReader is io.LimitReader, but returns exceeded past the limit, in place of io.EOF.
func LimitReader(reader io.Reader, maxBytes int64, exceeded error) io.Reader {
	return &limitedReader{reader, maxBytes, exceeded}
}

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
