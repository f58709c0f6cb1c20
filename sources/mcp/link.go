package mcp

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	whatwg "github.com/nlnwa/whatwg-url/url"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/internal/exchange"
	"github.com/dotcall/dotcall/sources/internal/rawjson"
)

// A server can ask that a person open a link, as to log in or to pay: in a question, or by
// refusing a request with the error -32042. dotcall shows the link, and never fetches it.

const (
	maxLinkLength = 8000
	// maxLinks bounds the links in one refusal, and maxLinkRounds the refusals that are put to a person in one call.
	maxLinks, maxLinkRounds = 5, 3
)

// checkLink returns a link as it is shown, which is in plain ASCII, so that it reads as a browser will read it.
func checkLink(link string) (string, error) {
	if len(link) <= maxLinkLength && strings.ContainsFunc(link, func(r rune) bool { return r <= ' ' || r > '~' || r == '\\' }) {
		parsed, err := whatwg.Parse(link)
		if err != nil {
			return "", errors.New("it is not a valid URL")
		}
		link = strings.ReplaceAll(parsed.Href(false), `\`, "%5C")
	}
	switch parsed, err := url.Parse(link); {
	case len(link) > maxLinkLength:
		return "", fmt.Errorf("it is longer than %d characters", maxLinkLength)
	case err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "":
		return "", errors.New("it is not an http or https URL")
	case parsed.User != nil:
		return "", errors.New("it has a user name, which can pass for its host")
	}
	return link, nil
}

// askToOpen puts a link to the person behind a call. Unless they agree, it says what became of it.
func (f *pendingCall) askToOpen(ctx context.Context, q question) (action, trouble string) {
	link, err := checkLink(q.URL)
	if err != nil {
		return "cancel", fmt.Sprintf("the server asked a person to open a link, which was not shown because %v", err)
	}
	action = "cancel"
	if asker, ok := f.observer.(sources.LinkAsker); ok {
		action = f.await(ctx, func(ctx context.Context) error { return asker.AskToOpen(ctx, q.Message, link) })
	}
	switch action {
	case "accept":
		return action, ""
	case "decline":
		return action, "the server asked a person to open " + link + " and that was declined"
	}
	return action, "the server asked a person to open " + link + " and got no answer"
}

// followLinks puts the links in a refusal to the person behind the call. It returns
// nil if the request should be sent again. round counts the call's earlier refusals.
func (f *pendingCall) followLinks(refusal *failure, round int) *failure {
	var data struct {
		Elicitations []question `json:"elicitations"`
	}
	if rawjson.Unmarshal(refusal.wire.Data, &data) != nil || len(data.Elicitations) == 0 || len(data.Elicitations) > maxLinks {
		return refusal
	}
	giveUp := func(trouble string) *failure {
		err := sources.Errorf(sources.ToolError, "%s refused the request until a person has done something in a browser: %s. Tell the user, and call again once they have", f.server, trouble)
		err.Details = encode(refusal.wire)
		return &failure{err: err, arrived: refusal.arrived}
	}
	for _, q := range data.Elicitations {
		if link, err := checkLink(q.URL); err == nil && round == maxLinkRounds {
			return giveUp(fmt.Sprintf("after %d answers it still asks them to open %s first", round, link))
		}
		if round > 0 {
			q.Message += "\n\n(dotcall: the server refused the call again. Finish on the page before you answer.)"
		}
		if _, trouble := f.askToOpen(f.ctx, q); trouble != "" {
			return giveUp(trouble)
		}
	}
	// A yes says only that the page was opened. This is time enough for one that needs no more than a visit.
	f.timer.Pause()
	defer f.timer.Resume()
	if !exchange.Sleep(f.ctx, time.Duration(round+1)*firstPause) {
		return f.server.interruption(f.ctx)
	}
	return nil
}
