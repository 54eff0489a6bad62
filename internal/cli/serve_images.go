package cli

import (
	"fmt"
	"strings"
)

// parseImages reads the values of --image.
func parseImages(values []string) (map[string]string, error) {
	images := map[string]string{}
	for _, value := range values {
		name, command, ok := strings.Cut(value, "=")
		if !ok {
			return nil, fmt.Errorf("--image %q: want NAME=COMMAND, such as controller=./bin/manager", value)
		}
		if _, isRepeated := images[name]; isRepeated {
			return nil, fmt.Errorf("--image %q is given twice", name)
		}
		images[name] = command
	}
	return images, nil
}
