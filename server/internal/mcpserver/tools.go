package mcpserver

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/toolsproxy"
)

// The names, descriptions and input schemas together must stay within 4,000
// bytes, of which the list of sources may take sourcesBudget.
const sourcesBudget = 550

const searchText = `Find API operations to call with execute. Search first: never guess an id.
- {queries}: look up the whole task in one call, up to 20 steps in a few plain words each, like ["create a project", "close a ticket"]. Each hit's signature is enough to write the script; an argument with no type is a string.
- {query}: more hits for one step, or "GET /path".
- {ids}: full TypeScript types, only if a signature lacks something.
- {source} alone lists its tools; no input lists the sources.
- {source, code}: read-only JavaScript over spec, the source's document, like "return Object.keys(spec.paths)".
`

const executeText = `Run JavaScript (or TypeScript) that calls APIs, and get back what it returns. Write the body of an async function:
  const orders = await tools.shop.orders.list({status: "open"}, {all: true});
  await tools.shop.orders.refund({id: orders[0].id, body: {reason: "damaged"}});
  return orders.map(o => o.id);
- Call tools.<id>(args, options?) with an id from search. Path, query and header parameters go flat in args; the request body goes under body.
- A call resolves to the response body. A failure throws; HttpError has status and body.
- options: where a signature says "one page", {all: true} follows the pages and gives one bare array of the items, with no envelope (cap it with maxItems); {response: true} gives {status, headers, body}; select picks GraphQL fields.
- Do the whole job in one script, use Promise.all for independent calls, and return only what you need: long results are cut. console.log comes back in logs. Read any warnings before you trust the result.
- No fetch or require. CSV.parse and CSV.stringify exist. Credentials are added for you.
- Add an API: await tools.executor.openapi.addSource({namespace, spec: urlOrText}), or tools.executor.mcp / .graphql / .http .addSource({namespace, url}). It gives groups and a few ids; tools.search works in scripts.
- Keep a job: tools.executor.scripts.save({name, description, code}), with its arguments in input. Run it with tools.executor.saved.NAME(input).
- plan: true lists a script's writes and sends none.
- Writes wait for a person's approval. If status is "paused" or "running", do what next says; never run the script again. After a failure, mend the code and pass from: runId, so that finished writes aren't sent again.`

const resumeText = `Collect a run that answered "paused" or "running". Waits until the run moves on, and is safe to repeat.`

const (
	searchInput = `{"type":"object","properties":{"queries":{"type":"array","items":{"type":"string"}},"query":{"type":"string"},"source":{"type":"string"},` +
		`"method":{"type":"string","description":"HTTP method, like GET"},"limit":{"type":"integer"},"offset":{"type":"integer"},` +
		`"ids":{"type":"array","items":{"type":"string"}},"code":{"type":"string"}}}`
	executeInput = `{"type":"object","properties":{"code":{"type":"string"},"timeoutMs":{"type":"integer","description":"Lowers the time limit"},` +
		`"dryRun":{"type":"boolean","description":"Read, but only list the writes"},` +
		`"plan":{"type":"boolean","description":"A dryRun in which writes give stand-in answers"},` +
		`"from":{"type":"string","description":"An ended run to continue; code defaults to its code"}}}`
	resumeInput = `{"type":"object","properties":{"runId":{"type":"string"},` +
		`"approve":{"type":"array","items":{"type":"string"},"description":"Approval ids; only if next says so"}},"required":["runId"]}`

	anyValue     = `{"description":"Any JSON value"}`
	errorSchema  = `{"type":"object","properties":{"name":{"type":"string"},"message":{"type":"string"},"line":{"type":"integer"}},"required":["name","message"]}`
	cutsSchema   = `{"type":"array","items":{"type":"object","properties":{"path":{"type":"string"},"omitted":{"type":"integer"}},"required":["path","omitted"]}}`
	searchOutput = `{"type":"object","properties":{"items":{"type":"array","items":{"type":"object","properties":{"query":{"type":"integer"},"id":{"type":"string"},` +
		`"method":{"type":"string"},"path":{"type":"string"},"summary":{"type":"string"},"signature":{"type":"string"},` +
		`"description":{"type":"string"},"types":{"type":"string"}},"required":["id","summary","signature"]}},` +
		`"total":{"type":"integer"},"nextOffset":{"type":"integer"},"sources":{"type":"array","items":{"type":"object"}},"groups":{"type":"object"},` +
		`"result":` + anyValue + `,"truncated":` + cutsSchema + `,"hint":{"type":"string"},"error":` + errorSchema + `},"required":["items","total"]}`
	runOutput = `{"type":"object","properties":{"status":{"type":"string","enum":["completed","failed","paused","running"]},"runId":{"type":"string"},` +
		`"result":` + anyValue + `,"logs":{"type":"array","items":{"type":"string"}},"warnings":{"type":"array","items":{"type":"string"}},"error":` + errorSchema + `,` +
		`"approvals":{"type":"array","items":{"type":"object","properties":{"id":{"type":"string"},"tool":{"type":"string"},"method":{"type":"string"},` +
		`"url":{"type":"string"},"arguments":` + anyValue + `},"required":["id","tool"]}},"truncated":` + cutsSchema + `,` +
		`"writes":{"type":"array","items":{"type":"object","properties":{"tool":{"type":"string"},"arguments":` + anyValue + `,` +
		`"outcome":{"type":"string","enum":["done","failed","unknown","skipped"]},"reused":{"type":"string"}},"required":["tool","outcome"]}},` +
		`"next":{"type":"string"}},"required":["status","runId"]}`
)

func searchTool() *mcp.Tool {
	return &mcp.Tool{
		Name: "search", Description: searchText, InputSchema: json.RawMessage(searchInput), OutputSchema: json.RawMessage(searchOutput),
		Annotations: &mcp.ToolAnnotations{Title: "Search the APIs", ReadOnlyHint: true, OpenWorldHint: new(false)},
	}
}

func executeTool() *mcp.Tool {
	return &mcp.Tool{
		Name: "execute", Description: executeText, InputSchema: json.RawMessage(executeInput), OutputSchema: json.RawMessage(runOutput),
		Annotations: &mcp.ToolAnnotations{Title: "Run a script"},
	}
}

func resumeTool() *mcp.Tool {
	return &mcp.Tool{
		Name: "resume", Description: resumeText, InputSchema: json.RawMessage(resumeInput), OutputSchema: json.RawMessage(runOutput),
		Annotations: &mcp.ToolAnnotations{Title: "Collect a run"},
	}
}

// fitTools adapts the list of tools to its client, and adds the caller's sources to the description of search.
func (s *Server) fitTools(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, req)
		list, ok := result.(*mcp.ListToolsResult)
		if err != nil || !ok {
			return result, err
		}
		caller, err := callerOf(req)
		if err != nil {
			return nil, err
		}
		infos, err := s.opts.Proxy.Sources(ctx, caller)
		for i, shared := range list.Tools {
			tool := *shared
			if tool.Name == "search" && err == nil {
				tool.Description += sourceList(infos)
			}
			if listing, ok := req.(*mcp.ListToolsRequest); ok && tool.Name != "search" && hidesContent(listing.ClientInfo()) {
				tool.OutputSchema = nil
			}
			list.Tools[i] = &tool
		}
		return list, nil // without the store, the tools are still worth having
	}
}

// sourceList holds only namespaces and counts. A document's title could carry instructions.
func sourceList(infos []toolsproxy.SourceInfo) string {
	if len(infos) == 0 {
		return "There were no sources when this was listed. execute can add one."
	}
	var names []string
	for size := 0; len(names) < len(infos); {
		info := infos[len(names)]
		name := fmt.Sprintf("%s (%d)", info.Namespace, info.Tools)
		if size += len(name) + len(", "); size > sourcesBudget {
			names = append(names, fmt.Sprintf("and %d more", len(infos)-len(names)))
			break
		}
		names = append(names, name)
	}
	return "Sources (tools): " + strings.Join(names, ", ") + "."
}
