package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dotcall/dotcall/server"
	"github.com/dotcall/dotcall/toolsproxy"
)

func (a *app) searchCommand() *cobra.Command {
	var search toolsproxy.Search
	cmd := &cobra.Command{
		Use:   "search [QUERY...]",
		Short: "Find tools by words",
		Example: `  dotcall search --demo order a book
  dotcall search --demo --query 'find a book' --query 'order a book'
  dotcall search --source demo --method POST
  dotcall search --source demo --code 'return Object.keys(spec.paths)'`,
		RunE: a.withServer(func(ctx context.Context, words []string) error {
			search.Query = strings.Join(words, " ")
			found, err := a.srv.Runs().Search(ctx, server.LocalCaller(), search)
			if err != nil {
				return err
			}
			return a.printFound(found, append(search.Queries, search.Query))
		}),
	}
	f := cmd.Flags()
	f.StringArrayVar(&search.Queries, "query", nil, "one step of a job, which gets its best few hits; repeat it for up to 20")
	f.StringVar(&search.Source, "source", "", "only this source")
	f.StringVar(&search.Method, "method", "", "only this HTTP method")
	f.IntVar(&search.Limit, "limit", 0, "how many hits (default 10)")
	f.IntVar(&search.Offset, "offset", 0, "skip this many hits")
	f.StringVar(&search.Code, "code", "", "run JavaScript over spec, the document of --source")
	return cmd
}

func (a *app) printHeading(item toolsproxy.Item) {
	fmt.Fprintln(a.Stdout, strings.TrimSpace(a.paint(a.Stdout, bold, item.ID)+"  "+toolsproxy.Visible(item.Method+" "+item.Path)))
}

func (a *app) printFound(found *toolsproxy.Found, queries []string) error {
	switch {
	case a.json:
		return a.printJSON(found)
	case found.Result != nil:
		return a.printJSON(found.Result)
	case found.Sources != nil && len(found.Items) == 0:
		if found.Hint != "" && len(found.Sources) > 0 {
			defer a.notef("%s\n", found.Hint)
		}
		return printList(a, found.Sources, noSources, "SOURCE\tKIND\tTOOLS\tTITLE", func(s toolsproxy.SourceInfo) []string {
			return []string{s.Namespace, s.Kind, strconv.Itoa(s.Tools), s.Title}
		})
	}
	heading := -1
	for _, item := range found.Items {
		if item.Query != nil && *item.Query != heading {
			heading = *item.Query
			a.printf("# %s\n", toolsproxy.Visible(queries[heading]))
		}
		a.printHeading(item)
		if item.Summary != "" {
			a.printf("  %s\n", toolsproxy.Visible(item.Summary))
		}
		a.printf("  %s\n", toolsproxy.Visible(item.Signature))
	}
	if found.NextOffset > 0 {
		a.notef("%d more: pass --offset %d\n", found.Total-found.NextOffset, found.NextOffset)
	}
	if len(found.Items) == 0 {
		found.Hint = "No tool matches. " + found.Hint
	}
	var groups []string
	for _, name := range slices.Sorted(maps.Keys(found.Groups)) {
		groups = append(groups, fmt.Sprintf("%s (%d)", name, found.Groups[name]))
	}
	if len(groups) > 0 {
		a.notef("Groups: %s\n", strings.Join(groups, ", "))
	}
	if found.Hint != "" {
		a.notef("%s\n", found.Hint)
	}
	return nil
}
