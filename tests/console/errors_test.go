package console

import (
	"net/http"
	"strings"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

func TestAnErrorQuotesWhatWasTypedAndASlowFormShowsProgress(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	answer := make(chan struct{})
	s.api.Handle("GET /slow.yaml", func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-answer:
			harness.ServeText(harness.Shop(s.api.URL))(w, r)
		case <-t.Context().Done():
		}
	})
	b := s.signedInBrowser()
	b.open(addSource)
	b.fill("name", "my-shop", "location", s.api.URL+"/slow.yaml")
	b.click("[value=add]")
	b.sees(`"my-shop" can't be a namespace`)
	b.until(`getComputedStyle(` + element(".note.bad") + `, "::first-letter").textTransform == "none"`)

	b.fill("name", "shop")
	b.click("[value=add]")
	b.sees("Add the source: working for 1 s")
	close(answer)
	b.sees("Added shop")

	b.open("/playground")
	b.fill("code", `return "x".repeat(4e7)`)
	b.click(".editor .primary")
	b.sees("LimitError", "Whoever runs the server")
	b.until(`!/ --[a-z]/.test(document.body.innerText)`)
}

func TestAnErrorNamesTheFormsOwnFieldsInPlainWords(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.home.Pipe("return 1", "script", "add", "job", "-")
	b := s.signedInBrowser()
	source := []string{"name", "outlet", "location", s.api.ShopURL()}
	for _, c := range []struct {
		path, button string
		fields       []string
		words        string
	}{
		{addSource, "[value=add]", append(source, "auth", "bearer"), "bearer needs “Secret name”"},
		{addSource, "[value=add]", append(source, "auth", "apiKey", "value", "a-key"), "Add “Under the name”, and “It goes in”"},
		{addSource, "[value=add]", append(source, "auth", "oauth2", "flow", "clientCredentials"), "needs “Client id” and “Secret name”, and “Token URL”"},
		{"/secrets", ".stack .primary", []string{"name", "my key", "value", "a-key"}, "goes in the field for its value"},
		{"/people", "[value=invite]", []string{"name", "ann lee"}, `person or token "ann lee": not found`},
		{"/scripts", "#schedule .primary", []string{"name", "nightly", "cron", "@daily", "input", "{days: 7}"}, `a JSON object, like {"days": 7}`},
		{"/policy", ".stack .primary", []string{"pattern", "shop.*", "when", "args.id > )"}, "')' can't stand there"},
		{"/policy", ".stack .primary", []string{"pattern", "shop.*", "when", "args.id >"}, "it ends too soon"},
	} {
		b.open(c.path)
		b.until(`(localStorage.clear(), document.querySelectorAll("details").forEach((part) => part.open = true), true)`)
		b.fill(c.fields...)
		b.click(c.button)
		b.until(element(".note.bad") + `.innerText.includes(` + harness.JSON(c.words) + `)`)
		b.holds(c.fields[0], c.fields[1])
		if text := eval[string](b, element(".note.bad")+`.innerText`); strings.Contains(text, " --") || strings.Contains(text, "dotcall ") {
			t.Errorf("%s names a flag or a command: %s", c.path, text)
		}
	}
	b.until(element(".pointed") + `.innerText == "  args.id >\n           ^"`)
	b.capture("policy-mistake")
}

func TestNextWorksAfterARunsFormHasFailed(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	run := s.agent.Execute(`for (let id = 0; id < 201; id++) await tools.shop.orders.get({id})`)
	b := s.signedInBrowser()
	b.open("/runs/" + run.RunID)
	b.click("#save summary")
	b.fill("name", "my-job", "description", "Read the orders")
	b.click("#save button")
	b.sees(`"my-job" can't name a script`)
	b.click(".pager a")
	b.sees("201 to 201 of 201")

	b.holds("description", "Read the orders") // as a draft
	b.fill("name", "job", "allow", "shpo.*")
	b.click("#save button")
	b.warns("Saved", "shpo.* matches no tool")
}
