package tempdir

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/crdkit/crdkit/internal/text/lazyregexp"
)

const filePrefix = ".crdkit-tmp-"

var fileName = lazyregexp.New(`^` + regexp.QuoteMeta(filePrefix) + `[A-Z2-7]{26,}$`)

// NewFile makes a hidden temporary file in a folder. The caller must call Release.
func NewFile(folder string, mode fs.FileMode) (*os.File, error) {
	for range attempts {
		file, err := os.OpenFile(filepath.Join(folder, filePrefix+rand.Text()), os.O_RDWR|os.O_CREATE|os.O_EXCL, mode)
		if err != nil {
			return nil, err
		}
		if !errors.Is(claim(file), errTaken) {
			return file, nil
		}
		_ = file.Close() // another run is removing it
	}
	return nil, fmt.Errorf("making a temporary file in %s: %w", folder, errTaken)
}

// RemoveAbandonedFiles removes the files that NewFile made in a folder for runs
// of this user that were then killed. What it cannot remove stays for the next run.
func RemoveAbandonedFiles(folder string) {
	for _, path := range ownEntries(folder, fileName(), 0) {
		if file, err := os.OpenFile(path, os.O_RDWR, 0); err == nil {
			if claim(file) == nil {
				_ = Release(file, os.Remove)
			} else {
				_ = file.Close()
			}
		}
	}
}
