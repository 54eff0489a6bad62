package manifest

import (
	"bytes"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/crdkit/crdkit/internal/report"
)

const byteOrderMark = "\uFEFF"

// DecodeText gives a fresh copy of raw with plain line feeds, decoded as its byte order mark says.
// Bytes that are not UTF-8 pass through, for checkEncoding to report.
func DecodeText(raw []byte) []byte {
	// Neither decoder can fail: UTF-16 replaces what is malformed and Nop copies.
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if bytes.IndexByte(text, '\r') >= 0 {
		text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	}
	return text
}

func (s *source) checkEncoding() *report.Finding {
	finding := func(offset int, message, hint string) *report.Finding {
		return errorAt(s.atOffset(offset), RuleEncoding, message, hint)
	}
	if i := bytes.IndexByte(s.text, 0); i >= 0 {
		return finding(i, "text holds NUL bytes: it is binary, UTF-32, or UTF-16 without a byte order mark", "save the file as UTF-8")
	}
	if !utf8.Valid(s.text) {
		_, validBytes, _ := transform.Bytes(encoding.UTF8Validator, s.text)
		return finding(validBytes, "text is not valid UTF-8: it may be in a legacy encoding such as Windows-1252", "save the file as UTF-8")
	}
	// The parser would take the mark for part of a key, or miss the separator behind it.
	if i := bytes.Index(s.text, []byte("\n"+byteOrderMark)); i >= 0 {
		return finding(i+1, "a byte order mark stands in the middle of a document", "files were probably joined: save them as UTF-8 without the mark")
	}
	return nil
}

// withoutNULs lets a manifest be recognised in an encoding that is then refused, instead of skipped.
func withoutNULs(text []byte) []byte {
	if bytes.IndexByte(text, 0) < 0 {
		return text
	}
	return bytes.ReplaceAll(text, []byte{0}, nil)
}
