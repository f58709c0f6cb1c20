package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"
	"github.com/tailscale/hujson"

	"github.com/dotcall/dotcall/sandbox"
	"github.com/dotcall/dotcall/sources"
)

func (a *app) callCommand() *cobra.Command {
	flags := runFlags{generated: true}
	var all, noValidate bool
	cmd := &cobra.Command{
		Use:   "call ID [JSON | @FILE | -]",
		Short: "Call one tool, and print its result",
		Example: `  dotcall call --demo demo.books.list --all
  dotcall call demo.books.get '{"id": 1}'
  dotcall call demo.orders.create '{"body": {"bookId": 1, "quantity": 2}}' --yes`,
		Args: cobra.RangeArgs(1, 2),
		RunE: a.withServer(func(ctx context.Context, args []string) error {
			if len(args) > 1 && flags.input != "" {
				return usageErrorf("give the arguments after the id or with --input, not both")
			}
			arguments, input, err := a.callArguments(append(args, cmp.Or(flags.input, "{}"))[1], flags.files)
			if err != nil {
				return err
			}
			options := ""
			if all || noValidate {
				options = fmt.Sprintf(", {all: %t, validate: %t}", all, !noValidate)
			}
			id := sources.Value{Kind: sources.String, Text: strings.TrimPrefix(args[0], "tools.")}
			return a.runScript(ctx, fmt.Sprintf("return await tools[%s](%s%s);", id.JSON(), arguments, options), input, flags)
		}),
	}
	flags.addTo(cmd, "the arguments")
	cmd.Flags().BoolVar(&all, "all", false, "follow the pages, and print one array")
	cmd.Flags().BoolVar(&noValidate, "no-validate", false, "send the arguments unchecked, as a script's {validate: false} does")
	return cmd
}

// callArguments returns the code for a call's arguments. Code can't hold files, so with them the arguments are the script's input.
func (a *app) callArguments(given string, files []string) (code string, input sandbox.Value, err error) {
	if err := checkStdin(false, given, files); err != nil {
		return "", input, err
	}
	value, err := a.readArguments(given)
	if err != nil {
		return "", input, err
	}
	if len(files) == 0 {
		a.warnOfRounding(value)
		return literal(value), input, nil
	}
	input, err = a.withFiles(value, files)
	return "input", input, err
}

func (a *app) readArguments(given string) (sources.Value, error) {
	return a.readJSON("the arguments", given, true)
}

// readJSON takes JSON as people keep it: with comments and trailing commas. Errors call it by name, which is a plural.
func (a *app) readJSON(name, given string, needsObject bool) (sources.Value, error) {
	advice := `. Quote them, like '{"id": 1}'`
	text, err := decodeText(name, []byte(given))
	if path, isFile := strings.CutPrefix(given, "@"); isFile || given == "-" {
		advice = ""
		text, err = a.readText(path, a.maxScript())
	}
	if err != nil {
		return sources.Value{}, err
	}
	value, err := sources.ParseValue(text)
	if err != nil && bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) < 10_000 { // hujson has no limit on depth
		if text, err = hujson.Standardize(append(text, '\n')); err == nil {
			value, err = sources.ParseValue(text)
		}
	}
	switch {
	case errors.Is(err, jsontext.ErrDuplicateName):
		return value, usageErrorf("%s have a %s. Keep one", name, strings.TrimPrefix(err.Error(), "jsontext: "))
	case err != nil:
		return value, usageErrorf("%s are not JSON: %s%s", name, strings.TrimPrefix(err.Error(), "hujson: "), advice)
	case needsObject && value.Kind != sources.Object:
		return value, usageErrorf("%s must be one JSON object%s", name, advice)
	}
	return value, nil
}

// literal writes JSON as JavaScript. The two differ where JavaScript would
// round a number, or take "__proto__" for the prototype.
func literal(v sources.Value) string {
	var parts []string
	switch v.Kind {
	case sources.Number:
		if isBigInt(v.Text) {
			return v.Text + "n"
		}
	case sources.Array:
		for _, item := range v.Items {
			parts = append(parts, literal(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case sources.Object:
		for _, member := range v.Members {
			key := string(sources.Value{Kind: sources.String, Text: member.Name}.JSON())
			if member.Name == "__proto__" {
				key = "[" + key + "]"
			}
			parts = append(parts, key+": "+literal(member.Value))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return string(v.JSON())
}

func isBigInt(number string) bool {
	n, err := strconv.ParseInt(number, 10, 64)
	return !strings.ContainsAny(number, ".eE") && (err != nil || n >= 1<<53 || n <= -1<<53)
}

func (a *app) warnOfRounding(v sources.Value) {
	if v.Kind == sources.Number && !isBigInt(v.Text) {
		if rounded, differs := roundedDecimal(v.Text); differs {
			a.warnf("%s has more digits than a script's numbers hold, so it is sent as %s. If the API takes it as a string, quote it", v.Text, rounded)
		}
	}
	for _, item := range v.Items {
		a.warnOfRounding(item)
	}
	for _, member := range v.Members {
		a.warnOfRounding(member.Value)
	}
}

func roundedDecimal(text string) (rounded string, differs bool) {
	float, _ := strconv.ParseFloat(text, 64) // one that is out of range comes back as infinity
	rounded = strconv.FormatFloat(float, 'g', -1, 64)
	before, okBefore := new(big.Rat).SetString(text)
	after, okAfter := new(big.Rat).SetString(rounded)
	return rounded, !okBefore || !okAfter || before.Cmp(after) != 0
}
