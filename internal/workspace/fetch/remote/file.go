package remote

import "context"

func (c *Cache) file(ctx context.Context, source Source) (found, error) {
	u, err := parseHTTP(source.URL)
	if err != nil {
		return found{}, err
	}
	content, err := c.network.get(ctx, u, clientKey{})
	if isAbsent(err) {
		return found{}, notFound("%s does not exist: %v", source, err)
	} else if err != nil {
		return found{}, err
	}
	f := found{Path: filePath(digestOf(content)), Name: shown(source.URL), pinned: namesRelease().MatchString(u.Path)}
	return f, c.ensure(ctx, f.Path, func() error { return c.store.addFile(f.Path, content) })
}
