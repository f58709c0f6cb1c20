package console

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

var screenshots = flag.String("screenshots", "", "a folder to save a picture of every page in")

const refunds = `// Refund the open orders that arrived damaged.
const open = await tools.shop.orders.list({ status: "open" });
const orders = await Promise.all(
  open.map(({ id }) => tools.shop.orders.get({ id })));

const damaged = orders.filter((o) => o.note === "damaged");
console.log(damaged.length, "of", orders.length);
for (const { id, total } of damaged) {
  await tools.shop.orders.update({
    id, body: { status: "refunded", amount: total } });
}
return damaged.map((o) => o.id);`

// busySite has something on every page. It returns their paths by name.
func busySite(t *testing.T) (*site, map[string]string) {
	s := newSite(t, "--demo")
	s.home.Pipe("the-shop-token", "secret", "set", "shop_token")
	s.home.Run("source", "add", "shop", s.api.ShopURL(), "--bearer", "shop_token", "--exclude", "nothing.*")
	s.home.Run("policy", "set", "shop.orders.delete", "deny")
	s.home.Run("policy", "set", "github.*", "allow")
	s.home.Run("token", "create", "ci", "--scope", "shop.*", "--read-only", "--expires", "30d")
	s.api.JSON("GET /orders", http.StatusOK, []map[string]string{{"id": "1041"}, {"id": "1042"}, {"id": "1047"}, {"id": "1053"}})
	s.api.Handle("GET /orders/{id}", func(w http.ResponseWriter, r *http.Request) {
		id := r.PathValue("id")
		time.Sleep(time.Duration(id[len(id)-1]-'0') * 8 * time.Millisecond) // so that the waterfall has a shape
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"id": %q, "total": 49.9, "note": %q, "history": %q}`, id, map[string]string{"1042": "damaged"}[id], strings.Repeat("x", 900))
	})
	s.api.JSON("GET /orders/9", http.StatusNotFound, map[string]string{"message": "no such order"})
	s.pastDay()
	s.agent.Value(`return (await tools.demo.books.list({}, {all: true})).map((b) => b.title)`)
	failed := s.agent.Execute("await tools.shop.orders.list();\nreturn await tools.shop.orders.get({ id: 9 });")
	done, decided := s.pause(refunds)
	s.home.Run("approve", decided, "--yes")
	s.agent.Resume(done)
	paused, _ := s.pause(refunds)
	s.pause(`await tools.executor.openapi.addSource({namespace: "billing", spec: "` + s.api.ShopURL() + `?` + strings.Repeat("long", 40) + `"}).catch(() => {});
		await tools.demo.orders.create({body: {bookId: 6, quantity: 2}})`)
	s.home.Pipe(refunds, "script", "add", "refundDamaged", "-", "--description", "Refund the damaged orders", "--allow", `shop.orders.update when args.body.amount <= 50`, "--max-writes", "20")
	s.home.Run("schedule", "add", "nightly", "refundDamaged", "--cron", "0 3 1 1 *", "--timezone", "Europe/Berlin")
	return s, map[string]string{
		"people": "/people", "changes": "/changes", "accounts": "/connections", "account": "/connections/helpdesk", "overview-hour": "/?period=hour",
		"scripts": "/scripts", "script": "/scripts/refundDamaged",
		"overview": "/", "approvals": "/approvals", "approval": "/approvals/" + decided,
		"runs": "/runs", "run": "/runs/" + done, "run-failed": "/runs/" + failed.RunID, "run-paused": "/runs/" + paused, "playground": "/playground?run=" + done,
		"sources": "/sources", "source": "/sources/shop", "source-search": "/sources/demo?q=order+a+book", "source-add": "/sources/add-new", "tool": "/tools/demo.orders.create",
		"policy": "/policy?check=shop.orders.delete", "secrets": "/secrets", "tokens": "/tokens", "connect": "/connect", "missing": "/nothing",
	}
}

// pastDay adds people and sources, and some hours of their runs.
func (s *site) pastDay() {
	s.home.Run("source", "add", "warehouse_europe", s.api.ShopURL(), "--description", "Stock and shipments of the European warehouses")
	s.home.Run("source", "add", "helpdesk", s.api.ShopURL(), "--bearer", "helpdesk_key", "--per-caller")
	s.home.Run("policy", "set", "warehouse_europe.orders.update", "allow", "--when", `args.body.status == "packed"`)
	s.home.Run("person", "role", "person:christina.lindqvist@example.com", "approver")
	agents := []*harness.Client{s.agent, s.agentOf(s.invited("person:ann"), "claude-on-laptop")}
	for hour := range 12 {
		for i := range 1 + hour*5%8 {
			agents[i%2].Execute(fmt.Sprintf([]string{
				`const orders = await tools.shop.orders.list({status: "open"}); return orders.slice(0, %d).map((o) => o.id)`,
				`const {id, total} = await tools.shop.orders.get({id: 10%d}); await tools.warehouse_europe.orders.update({id, body: {status: "packed"}}); return total`,
				`return (await tools.demo.books.list()).length + %d`,
				`return (await tools.shop.orders.get({id: %d %% 3 ? 1041 : 9})).total`,
			}[(hour+i)%4], 10+hour+i))
		}
		s.person().get("/runs") // which stores them
		s.home.Age(time.Duration(1+hour%2) * time.Hour)
	}
}

type look struct {
	name, scheme  string
	width, height int64
}

func (b *browser) inspect(name, path string) {
	b.open(path)
	b.capture(name)
}

// capture checks the page as it stands, in each look.
func (b *browser) capture(name string) {
	for _, l := range []look{{"light", "light", 1280, 800}, {"dark", "dark", 1280, 800}, {"phone", "light", 375, 740}} {
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: l.scheme}}})
		b.must(err)
		b.do(chromedp.EmulateViewport(l.width, l.height))
		if over := eval[int](b, `document.documentElement.scrollWidth - document.documentElement.clientWidth`); over > 0 {
			b.t.Errorf("%s (%s) is %d pixels too wide", name, l.name, over)
		}
		if *screenshots != "" {
			b.until(`document.getAnimations().length == 0`)
			picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			b.must(err)
			b.must(os.MkdirAll(*screenshots, 0o755))
			b.must(os.WriteFile(filepath.Join(*screenshots, name+"."+l.name+".png"), picture, 0o644))
		}
	}
	const unlabelled = `[...document.querySelectorAll("input:not([type=hidden]), select, textarea")].filter((e) => !e.labels.length && !e.ariaLabel).map((e) => e.name)`
	if names := eval[[]string](b, unlabelled); len(names) > 0 || eval[int](b, `document.querySelectorAll("h1").length`) != 1 {
		b.t.Errorf("%s needs one heading, and labels for %v", name, names)
	}
	b.do(chromedp.EmulateViewport(1280, 1400))
}

func TestEveryPageFitsAndHasLabels(t *testing.T) {
	t.Parallel()
	s, pages := busySite(t)
	b := s.browser()
	b.inspect("signed-out", "/approvals")
	b.inspect("sign-in", strings.TrimPrefix(s.link(), s.URL))
	b.click("button")
	b.sees("Sign out")
	for name, path := range pages {
		b.inspect(name, path)
	}
}

func TestEmptyPagesSayWhatToDo(t *testing.T) {
	t.Parallel()
	b := newSite(t).signedInBrowser()
	for name, advice := range map[string]string{
		"": "Connect an agent", "approvals": "its request appears here", "runs": "try a script", "sources": "Add a source",
		"policy": "Add one above", "secrets": "Store one below", "tokens": "Make one for each agent", "scripts": "Save one from",
	} {
		b.inspect("empty-"+name, "/"+name)
		b.sees(advice)
	}
}
