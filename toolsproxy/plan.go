package toolsproxy

import (
	"context"
	"strings"

	"github.com/dotcall/dotcall/sandbox"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy/internal/standin"
)

const dryRun = "dry run"

// pretend stands for a write in a dry run.
func (c *call) pretend(ctx context.Context, v *view) (*sources.Result, error) {
	if _, err := c.admit(ctx, v); err != nil {
		return nil, err
	}
	c.record.Decision, c.record.DecidedBy = dryRun, ""
	if c.session.Plan == nil {
		return &sources.Result{JSON: []byte("null")}, nil
	}
	return c.standIn()
}

func (c *call) restsOnStandIn() bool {
	plan := c.session.Plan
	if plan == nil || !plan.In(c.from.Args.JSON) && !plan.In(c.from.Options.JSON) {
		return false
	}
	// A saved script's writes belong in the plan, so it runs if the stand-ins pass for its input.
	return !isSaved(c.target.namespace, c.target.tool.Name) || c.prepare() != nil
}

// pretendWithStandIns stands for a call whose request can't be known yet, so no condition can judge it either.
func (c *call) pretendWithStandIns() (*sources.Result, error) {
	r, plan := &c.record, c.session.Plan
	r.Arguments, r.Options, r.Method = plan.SpellJSON(r.Arguments), plan.SpellJSON(r.Options), c.target.tool.Method
	err := c.describing(func(description *sources.Description) error {
		args, opts, validate, err := parseCall(sandbox.Value{JSON: plan.SpellJSON(c.from.Args.JSON), Blobs: c.from.Args.Blobs}, c.from.Options)
		c.options = opts
		if err != nil || !validate {
			return err
		}
		_, err = c.checkArguments(description, args, standin.Is)
		return err
	})
	if err != nil {
		return nil, err
	}
	r.Decision, r.DecidedBy = dryRun, ""
	if c.verdict.Note != "" || c.session.Caller.When != "" {
		c.warn(strings.TrimSpace("no condition could judge this call, since it holds a stand-in, and a real run may be denied. " + c.verdict.Note))
	}
	if r.Write {
		c.session.remember(func() { c.session.Memory.Writes++ })
	} else if isSaved(c.target.namespace, c.target.tool.Name) {
		c.warn("this script was not run, since its input holds a stand-in that doesn't fit its schema. Its writes are missing from the plan")
	} else {
		c.warn("this read was not sent, since it depends on a write that wasn't made. Its answer is a stand-in too")
	}
	return c.standIn()
}

func (c *call) standIn() (*sources.Result, error) {
	description, err := c.target.source.Describe(c.target.tool)
	if err != nil {
		return nil, err
	}
	schema := description.Output
	if c.options.All || c.options.Select != "" {
		schema = nil
	}
	if c.record.Write {
		c.session.Plan.Called(c.from.Seq, c.target.namespace, c.target.id, true)
	}
	c.isStandIn = true
	shape := c.session.Plan.Make(c.from.Seq, schema, c.target.source.Type)
	if c.options.Response {
		shape = []byte(`{"status":200,"headers":{"⟦":null},"body":` + string(shape) + `}`)
	}
	return &sources.Result{JSON: shape}, nil
}
