package mcp_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/sources/mcp"
)

func ExampleConnect() {
	server := httptest.NewServer(calculator())
	defer server.Close()
	ctx := context.Background()

	client, err := mcp.Connect(ctx, mcp.Server{URL: server.URL}, mcp.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	tools, err := client.Tools(ctx)
	if err != nil {
		log.Fatal(err)
	}
	result, err := client.Call(ctx, "divide", map[string]int{"a": 12, "b": 4})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(tools[0].Name, string(result.JSON))

	_, err = client.Call(ctx, "divide", map[string]int{"a": 12, "b": 0})
	if failure, ok := errors.AsType[*mcp.Error](err); ok {
		fmt.Println(failure.Name, "-", failure)
	}
	// Output:
	// divide {"quotient":3}
	// ToolError - divide failed: b is zero
}

func calculator() http.Handler {
	type operands struct {
		A int `json:"a"`
		B int `json:"b"`
	}
	server := sdk.NewServer(&sdk.Implementation{Name: "calculator", Version: "1"}, nil)
	sdk.AddTool(server, &sdk.Tool{Name: "divide"}, func(_ context.Context, _ *sdk.CallToolRequest, in operands) (*sdk.CallToolResult, map[string]int, error) {
		if in.B == 0 {
			return nil, nil, errors.New("b is zero")
		}
		return nil, map[string]int{"quotient": in.A / in.B}, nil
	})
	return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil)
}
