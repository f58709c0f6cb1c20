package evals

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/param"
)

const (
	tokensPerTurn = 8192 // reasoning counts against it
	timePerTurn   = 5 * time.Minute
)

// Cost is what a model used, by its provider's count.
type Cost struct{ Turns, TokensIn, TokensOut int64 }

func (c *Cost) add(more Cost) {
	c.Turns += more.Turns
	c.TokensIn += more.TokensIn
	c.TokensOut += more.TokensOut
}

// A chat is one conversation with a model.
type chat struct {
	model   Model
	service openai.ChatCompletionService
	params  openai.ChatCompletionNewParams
	cost    Cost
}

func newChat(model Model, tools []*mcp.Tool, system, prompt string) *chat {
	options := []option.RequestOption{
		option.WithBaseURL(model.BaseURL), option.WithAPIKey(model.Key), option.WithJSONSet(model.tokenLimit, tokensPerTurn),
		option.WithRequestTimeout(timePerTurn), option.WithMaxRetries(4),
	}
	if model.GatewayToken != "" {
		options = append(options, option.WithHeader("cf-aig-authorization", "Bearer "+model.GatewayToken))
	}
	// openai.NewClient would read OPENAI_* variables, and send their values to every provider.
	c := &chat{model: model, service: openai.NewChatCompletionService(options...)}
	c.params.Model = model.Name
	c.params.Messages = []openai.ChatCompletionMessageParamUnion{openai.SystemMessage(system), openai.UserMessage(prompt)}
	for _, tool := range tools {
		c.params.Tools = append(c.params.Tools, openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{
			Name: tool.Name, Description: openai.String(tool.Description), Parameters: tool.InputSchema.(map[string]any),
		}))
	}
	return c
}

// next gives the model a turn.
func (c *chat) next(ctx context.Context) (*openai.ChatCompletionMessage, error) {
	completion, err := c.service.New(ctx, c.params)
	if err != nil {
		return nil, c.explain(err)
	}
	if len(completion.Choices) == 0 {
		return nil, fmt.Errorf("%s sent no message: %.500s", c.model, completion.RawJSON())
	}
	// Reasoning may be counted in the total alone.
	usage := completion.Usage
	c.cost.add(Cost{Turns: 1, TokensIn: usage.PromptTokens, TokensOut: max(usage.CompletionTokens, usage.TotalTokens-usage.PromptTokens)})
	message := &completion.Choices[0].Message
	return message, c.remember(message)
}

// remember keeps a message with the fields that the library doesn't know:
// Gemini refuses a tool call that comes back without its thought signature.
func (c *chat) remember(message *openai.ChatCompletionMessage) error {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal([]byte(message.RawJSON()), &fields); err != nil || fields == nil {
		return fmt.Errorf("%s sent a message that is not an object: %.500s", c.model, message.RawJSON())
	}
	maps.DeleteFunc(fields, func(_ string, value json.RawMessage) bool { return string(value) == "null" || string(value) == `""` })
	if c.model.needsContent && fields["content"] == nil {
		fields["content"] = json.RawMessage(`""`)
	}
	kept := param.Override[openai.ChatCompletionAssistantMessageParam](fields)
	c.params.Messages = append(c.params.Messages, openai.ChatCompletionMessageParamUnion{OfAssistant: &kept})
	return nil
}

func (c *chat) reply(callID, text string) {
	c.params.Messages = append(c.params.Messages, openai.ToolMessage(text, callID))
}

// explain adds the provider's own words, which the library's error leaves out, and hides the keys.
func (c *chat) explain(err error) error {
	text := err.Error()
	if refusal, ok := errors.AsType[*openai.Error](err); ok && refusal.Response != nil {
		body, _ := io.ReadAll(refusal.Response.Body) // it is in memory
		text = refusal.Response.Status + ": " + string(body)
	}
	for _, secret := range []string{c.model.Key, c.model.GatewayToken} {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "[key]")
		}
	}
	return fmt.Errorf("%s: %.1000s", c.model, text)
}
