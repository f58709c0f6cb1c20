package console

import (
	"errors"
	"strconv"
	"time"

	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/admin"
)

type tokenList struct {
	Tokens []admin.Token
	Now    time.Time
	// Fresh is the value of a token that was just made. It is in this one response and nowhere else.
	Fresh string
	// Warnings are by the token's name. FreshName is that of the fresh one.
	Warnings  map[string][]string
	FreshName string
}

func (req *request) tokens() error { return req.showTokens("", "") }

func (req *request) showTokens(name, fresh string) error {
	tokens, err := req.admin.Tokens(req.ctx)
	if err != nil {
		return err
	}
	list := tokenList{Tokens: tokens, Now: time.Now(), Fresh: fresh, FreshName: name, Warnings: map[string][]string{}}
	for _, token := range tokens {
		list.Warnings[token.Name] = req.admin.ScopeWarnings(req.ctx, token)
	}
	return req.show("tokens", "Tokens", list)
}

func (req *request) createToken() error {
	token := admin.Token{Name: req.field("name"), Person: req.field("person"), Scope: toolsproxy.Scope{
		Patterns: words(req.field("scope")), When: req.field("when"),
		ReadOnly: req.field("readOnly") != "", AddSources: req.field("addSources") != "", SaveRules: req.field("saveRules") != "",
	}}
	if text := req.field("days"); text != "" {
		days, err := strconv.Atoi(text)
		if err != nil || days < 1 || days > 3650 {
			return req.retry(errors.New("a token lasts from 1 to 3650 days. Leave the days empty for one that doesn't expire"), (*request).tokens)
		}
		token.Expires = time.Now().UTC().AddDate(0, 0, days)
	}
	fresh, err := req.admin.CreateToken(req.ctx, token)
	if err != nil {
		return req.retry(err, (*request).tokens)
	}
	req.r.PostForm = nil // so that the form is empty again
	return req.showTokens(token.Name, fresh)
}

func (req *request) rotateToken() error {
	fresh, err := req.admin.RotateToken(req.ctx, req.field("which"))
	if err != nil {
		return req.retry(err, (*request).tokens)
	}
	return req.showTokens(req.field("which"), fresh)
}

func (req *request) revokeToken() error {
	if err := req.admin.RevokeToken(req.ctx, req.field("which")); err != nil {
		return req.retry(err, (*request).tokens)
	}
	return req.done("/tokens", "Revoked `%s`, and stopped its runs.", req.field("which"))
}
