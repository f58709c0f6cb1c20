package toolsproxy

import (
	"context"

	"github.com/dotcall/dotcall/toolsproxy/internal/typescript"
)

// WholeTypes gives the types of a tool, or a named type, with nothing cut. It is for a person, who has no budget of tokens.
//
// Deprecated: for use inside dotcall only.
func (p *Proxy) WholeTypes(ctx context.Context, caller Caller, id string) (string, error) {
	v, err := p.current(ctx)
	if err != nil {
		return "", err
	}
	_, subject, err := p.subject(ctx, v, caller, id, 1)
	if err != nil {
		return "", err
	}
	return typescript.Whole(subject), nil
}

// Cuts reports whether an item's types were cut, and gives the ids of those that they name as cut.
//
// Deprecated: for use inside dotcall only.
func (i Item) Cuts() (isCut bool, ids []string) { return typescript.Cuts(i.Types) }
