package crdsource

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/crdkit/crdkit/internal/system/child"
)

func runCommand(ctx context.Context, line, folder string) ([]File, error) {
	command := child.Shell(ctx, line)
	command.Dir = folder
	content, err := command.Output()
	_ = command.Kill() // ends any processes that it left running
	if err != nil {
		return nil, fmt.Errorf("running the command: %w", err)
	}
	if len(bytes.TrimSpace(content)) == 0 {
		return nil, errors.New("the command printed nothing")
	}
	return []File{{Name: "command.yaml", Content: content}}, nil
}
