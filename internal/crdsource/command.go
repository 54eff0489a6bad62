package crdsource

import (
	"bytes"
	"context"
	"errors"
	"fmt"
)

func runCommand(ctx context.Context, line, folder string) ([]File, error) {
	command := shell(ctx, line)
	command.Dir = folder
	content, err := output(ctx, command)
	if command.Process != nil {
		_ = killGroup(command) // as a rule, nothing is left of it
	}
	if err != nil {
		return nil, fmt.Errorf("running the command: %w", err)
	}
	if len(bytes.TrimSpace(content)) == 0 {
		return nil, errors.New("the command printed nothing")
	}
	return []File{{Name: "command.yaml", Content: content}}, nil
}
