package mcp

import (
	"context"
	"encoding/base64"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/semaphore"

	"github.com/dotcall/dotcall/outbound/flow"
)

// backlogBytes is how much a backlog holds before it stops the stream, which delays every caller.
const backlogBytes = 64 << 20

// A backlog bounds the answers of a server that sends them all on one stream: a local
// program, or the older transport. Whose an answer is shows only once it has been read,
// so it waits for room here, and the stream isn't read while too many do.
type backlog struct{ bytes *semaphore.Weighted }

func newBacklog() *backlog { return &backlog{semaphore.NewWeighted(backlogBytes)} }

// hold is a middleware that keeps each answer until its call has room for it.
func (b *backlog) hold(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
		result, err := next(ctx, method, req)
		call := flow.From(ctx)
		if err != nil || result == nil || call == nil {
			return result, err
		}
		text, _ := result.GetMeta()[rawKey].(string)
		size := int64(base64.StdEncoding.DecodedLen(len(text)))
		if counted := min(size, backlogBytes); size > flow.FreeBytes && b.bytes.Acquire(ctx, counted) == nil {
			defer b.bytes.Release(counted)
			_ = call.Grow(ctx, size) // if the call has ended, its outcome is still worth having
		}
		return result, nil
	}
}

// await returns once the stream may be read. The semaphore serves in order, so this queues behind any answer that doesn't fit.
func (b *backlog) await() { _ = b.bytes.Acquire(context.Background(), 0) } // those leave when their calls end
