package mcp

import (
	"context"
	"errors"
	"net/http"
	"slices"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/internal/rawjson"
)

const (
	// lastInitializeVersion is the newest protocol version that begins with initialize.
	lastInitializeVersion = "2025-11-25"
	// discoverVersion is the one that we speak of those that begin with server/discover.
	discoverVersion = "2026-07-28"
)

// A probe watches a session's server/discover. The SDK goes on to initialize after any failure,
// so the probe ends the session unless the failure shows that the server is of the older era.
type probe struct {
	session *session
	trace   *requestTrace
	// unsure is the failure, if it only may mean an older server. It stands if initialize fails too.
	unsure *failure
}

func (p *probe) watch(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
		result, err := next(ctx, method, req)
		if method != "server/discover" {
			return result, err
		}
		// Some older servers answer every method that they don't know with a 500. A passing fault doesn't last.
		if err != nil && p.failure(err).status == http.StatusInternalServerError {
			result, err = next(ctx, method, req)
		}
		if fail := p.judge(result, err); fail != nil {
			fail.tryOlder = false
			p.session.end(fail)
		}
		return result, err
	}
}

func (p *probe) failure(err error) *failure { return p.session.toFailure(p.session.ctx, p.trace, err) }

// judge returns the failure that ends the handshake, or nil if it may go on.
func (p *probe) judge(result sdk.Result, err error) *failure {
	if err == nil {
		if found, ok := result.(*sdk.DiscoverResult); ok {
			return p.checkVersions(found.SupportedVersions)
		}
		return nil
	}
	fail := p.failure(err)
	_, answered := errors.AsType[*sources.Error](fail)
	switch code := fail.code(); {
	case !answered, fail.status == http.StatusUnauthorized, isNamed(fail, sources.AuthError):
		return fail
	case code == sdk.CodeUnsupportedProtocolVersion:
		var data struct {
			Supported []string `json:"supported"`
		}
		if rawjson.Unmarshal(fail.wire.Data, &data) != nil || len(data.Supported) == 0 {
			return fail
		}
		return p.checkVersions(data.Supported)
	case code == sdk.CodeHeaderMismatch, code == sdk.CodeMissingRequiredClientCapabilities:
		return fail
	case fail.status == http.StatusInternalServerError:
		p.unsure = fail
	case fail.status != 0 && fail.transient, fail.status > http.StatusNotImplemented:
		return fail
	}
	return nil
}

// checkVersions refuses a server that lists its versions, if we speak none of them.
func (p *probe) checkVersions(versions []string) *failure {
	if len(versions) == 0 || slices.ContainsFunc(versions, func(v string) bool { return v == discoverVersion || v <= lastInitializeVersion }) {
		return nil
	}
	return failf(sources.SourceError, "%s speaks only the MCP versions %.20q, and dotcall none after %s. Upgrade dotcall",
		p.session.server, versions[:min(len(versions), 5)], discoverVersion)
}
