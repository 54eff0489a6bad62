package crdsource

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"strings"

	"github.com/crdkit/crdkit/internal/workspace/fetch"
)

func readURL(ctx context.Context, address string, patterns []string, progress func(done, total int64)) ([]File, error) {
	u, err := parseURL(address)
	if err != nil {
		return nil, err
	}
	options := fetch.Defaults()
	options.Progress = progress
	client := fetch.NewClient(options)
	defer client.CloseIdleConnections()
	content, err := client.Get(ctx, u)
	if err != nil {
		return nil, fmt.Errorf("downloading %s: %w", u, err)
	}
	if strings.HasPrefix(http.DetectContentType(content), "text/html") {
		return nil, fmt.Errorf("%s is a web page: use the URL of the raw file, or of a git repository", u)
	}
	files, err := filesOf(ctx, File{Name: path.Base("/" + u.Path), Content: content}, patterns)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", u, err)
	}
	return files, nil
}
