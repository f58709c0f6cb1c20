package exchange

import (
	"context"
	"net/url"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/sources"
)

// A Bare is a call that no document describes. Its query and headers are in its options.
type Bare struct {
	Tool sources.Tool
	Base *url.URL
	// Path follows the path of Base. It and Query are escaped already.
	Path, Query string
	// Body is null if there is none.
	Body    sources.Value
	Options sources.Options

	// Check is asked about the first request, each further page, and each redirect to the origin of Base.
	Check func(outbound.Request) error
	// Arguments gives one of those requests as conditions see it.
	Arguments func(outbound.Request) sources.Value
}

// A BarePreparer builds a [Bare] call for a source, and sends nothing.
type BarePreparer func(sources.OpenInput, Bare) (*sources.Call, error)

// A RedirectJudge is a [sources.Observer] that applies policy to a redirect before it is followed.
type RedirectJudge interface {
	JudgeRedirect(ctx context.Context, method, url string, arguments func() sources.Value) error
}
