package check

import "github.com/crdkit/crdkit/internal/workspace/fetch/remote"

// openFetcher returns the one fetcher of a check, or of all of a Checker's.
func (r *run) openFetcher() (_ *remote.Cache, err error) {
	c := r.cache
	if c == nil {
		return remote.New(remote.Options{Progress: r.options.FetchProgress})
	}
	if c.fetchProgress = r.options.FetchProgress; c.fetcher != nil {
		c.fetcher.Refresh()
		return c.fetcher, nil
	}
	c.fetcher, err = remote.New(remote.Options{Progress: func(done, total int64) {
		if c.fetchProgress != nil {
			c.fetchProgress(done, total)
		}
	}})
	return c.fetcher, err
}
