package check

import (
	"cmp"
	"context"
	"slices"

	"github.com/crdkit/crdkit/internal/system/memo"
	"github.com/crdkit/crdkit/internal/verdict/dryrun"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// cachedAnswer is the server's answer on one object. It has no positions, so it stays valid when lines move.
type cachedAnswer struct {
	answer dryrun.Answer
	// content is the object as the server left it, if findings must be located in it.
	content map[string]any
}

// ask sends a request, unless the answer is known.
func (j *judge) ask(ctx context.Context, resource *dryrun.Resource, request dryrun.Request) (dryrun.Answer, error) {
	var cached cachedAnswer
	var err error
	switch {
	case j.cache != nil && j.previous == nil:
		cached, err = j.askOncePerChecker(ctx, resource, request)
	case j.source.GroupVersionKind() == manifest.CRDKind && !j.options.Policies:
		cached, err = j.askOncePerCRD(ctx, resource, request)
	default:
		return resource.Judge(ctx, request)
	}
	if cached.content != nil {
		j.source.Content = cached.content
	}
	return cached.answer, err
}

// requestKey hashes a request, without its Previous.
func (j *judge) requestKey(request dryrun.Request) memo.Key {
	key := memo.KeyOf(j.source.Digest(), j.source.Encrypted, request.Namespace, request.Pods)
	if j.app != nil && j.app.Deployer != nil { // the text alone does not tell what it sends
		key = memo.KeyOf(key, request.Content, request.ServerSide, request.LastApplied, request.Force, j.write.Unknown)
	}
	return key
}

func (j *judge) askOncePerChecker(ctx context.Context, resource *dryrun.Resource, request dryrun.Request) (cachedAnswer, error) {
	j.answerKey = memo.KeyOf(j.requestKey(request), j.cluster.context, j.definitionsOfGroup(j.cluster, j.APIVersion))
	if j.options.Policies {
		j.answerKey = memo.KeyOf(j.answerKey, j.clusters.all, j.cluster.all)
	}
	if cached, ok := memo.Get[cachedAnswer](&j.cache.results.Table, j.answerKey); ok {
		return cached, nil
	}
	cached, err := j.askForCache(ctx, resource, request)
	if err == nil {
		memo.Put(&j.cache.results.Table, j.answerKey, cached)
	}
	return cached, err
}

// askOncePerCRD is for a CRD that no policy applies to. Those are slow to validate.
func (j *judge) askOncePerCRD(ctx context.Context, resource *dryrun.Resource, request dryrun.Request) (cachedAnswer, error) {
	request.Namespace = "" // a CRD has none
	key := memo.KeyOf(j.requestKey(request), request.Previous, request.Previous == nil)
	return j.crdAnswers.Get(ctx, key, func() (cachedAnswer, error) { return j.askForCache(ctx, resource, request) })
}

func (j *judge) askForCache(ctx context.Context, resource *dryrun.Resource, request dryrun.Request) (cachedAnswer, error) {
	answer, err := resource.Judge(ctx, request)
	answer.Causes, answer.Warnings = slices.Clip(answer.Causes), slices.Clip(answer.Warnings)
	cached := cachedAnswer{answer: answer}
	if len(answer.Causes)+len(answer.FollowOn)+len(answer.Warnings)+len(answer.Pods) > 0 || len(j.clusters.warnings[j.source.Key()]) > 0 {
		cached.content = j.source.Content
	}
	return cached, cmp.Or(err, ctx.Err()) // a rule that was interrupted looks like one that failed
}
