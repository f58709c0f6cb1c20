package server_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/outbound/outboundtest"
	"github.com/dotcall/dotcall/sandbox"
	"github.com/dotcall/dotcall/server"
)

func TestMain(m *testing.M) {
	sandbox.RunWorker() // scripts run in copies of this binary
	os.Exit(m.Run())
}

// The server with the Spy as its Fetcher: a script adds an API and writes to it, and nothing touches the network.
func Example() {
	ctx, spy := context.Background(), &outboundtest.Spy{}
	spy.JSON("POST api.example.com/notes", 201, map[string]int{"id": 7})
	srv := must(server.New(server.Options{Fetcher: spy}))
	defer srv.Close()

	serverEnd, clientEnd := mcp.NewInMemoryTransports()
	must(srv.MCP().Connect(ctx, serverEnd, nil))
	approve := func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		return &mcp.ElicitResult{Action: "accept"}, nil
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "example"}, &mcp.ClientOptions{ElicitationHandler: approve})
	session := must(client.Connect(ctx, clientEnd, nil))
	defer session.Close()

	reply := must(session.CallTool(ctx, &mcp.CallToolParams{Name: "execute", Arguments: map[string]string{"code": `
		await tools.executor.openapi.addSource({namespace: "app", spec: {
			openapi: "3.0.3", servers: [{url: "https://api.example.com"}],
			paths: {"/notes": {post: {operationId: "create", requestBody: {content: {"application/json": {}}}}}}}});
		return await tools.app.notes.create({body: {text: "hello"}});`}}))

	sent := spy.Requests()[0]
	fmt.Println(sent.Method, sent.URL, string(sent.Body))
	fmt.Println(reply.StructuredContent.(map[string]any)["result"])
	// Output:
	// POST https://api.example.com/notes {"text":"hello"}
	// map[id:7]
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
