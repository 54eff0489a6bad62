package config

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"go.yaml.in/yaml/v3"

	"github.com/crdkit/crdkit/internal/system/atomicfile"
)

// SaveSource records a vendored source in the file, which it makes if there is
// none. Comments and other keys stay.
func (c *Config) SaveSource(name string, source Source) error {
	path := c.Path(FileName)
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if text, err = singleDocument(text); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	mode := fs.FileMode(0o644)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm() // a source's URL may hold a password
	}
	var document yaml.Node
	wanted, err := sourceNode(source)
	if err := errors.Join(yaml.Unmarshal(text, &document), err); err != nil {
		return err
	}
	if len(document.Content) == 0 || document.Content[0].Kind != yaml.MappingNode {
		// The library keeps comments only beside content.
		if err := yaml.Unmarshal(fmt.Appendf(append(bytes.TrimRight(text, "-\r\n"), '\n'), "version: %d\n", Format), &document); err != nil {
			return err
		}
	}
	entry := child(child(document.Content[0], "vendor"), name)
	// Key by key, so that comments on those that remain are kept.
	var kept []*yaml.Node
	for i := 0; i < len(wanted.Content); i += 2 {
		old, value := child(entry, wanted.Content[i].Value), wanted.Content[i+1]
		value.LineComment = old.LineComment
		kept = append(kept, entry.Content[indexOf(entry, wanted.Content[i].Value)], value)
	}
	entry.Content = kept
	useSafeStyles(&document)

	var edited bytes.Buffer
	encoder := yaml.NewEncoder(&edited)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(&document), encoder.Close()); err != nil {
		return err
	}
	if err := atomicfile.Write(path, mode, &edited); err != nil {
		return err
	}
	if c.Vendor == nil {
		c.Vendor = map[string]Source{}
	}
	c.Vendor[name] = source
	return nil
}

// child returns the value of a key, after making the node a map that has it.
func child(node *yaml.Node, key string) *yaml.Node {
	if node.Kind != yaml.MappingNode {
		node.Kind, node.Tag, node.Value, node.Content = yaml.MappingNode, "", "", nil
	}
	if indexOf(node, key) < 0 {
		node.Content = append(node.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: key}, new(yaml.Node))
	}
	return node.Content[indexOf(node, key)+1]
}

func indexOf(mapping *yaml.Node, key string) int {
	for i := 0; i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return i
		}
	}
	return -1
}
