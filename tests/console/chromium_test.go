package console

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

// A browser is a tab in Chromium. It says yes to a confirmation, and fails the
// test on any other dialog, on an exception and on a breach of the content policy.
type browser struct {
	t    *testing.T
	ctx  context.Context
	base string
}

func findChromium(t *testing.T) string {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Skip("this test needs chromium on PATH")
	return ""
}

func (s *site) browser() *browser {
	t := s.t
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(findChromium(t)), chromedp.DisableGPU, chromedp.WindowSize(1280, 1400),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"), chromedp.StartTimeout(time.Minute))
	ctx, stop := context.WithTimeout(context.Background(), 5*time.Minute)
	ctx, stopAllocator := chromedp.NewExecAllocator(ctx, options...)
	ctx, stopTab := chromedp.NewContext(ctx)
	b := &browser{t: t, ctx: ctx, base: s.URL}
	var answering sync.WaitGroup
	t.Cleanup(func() {
		stopTab()
		stopAllocator()
		stop()
		answering.Wait()
	})
	b.must(chromedp.Listen(ctx, func(event any) {
		switch e := event.(type) {
		case *runtime.EventExceptionThrown:
			t.Errorf("the page threw %s", harness.JSON(e.ExceptionDetails))
		case *log.EventEntryAdded:
			if e.Entry.Source == "security" {
				t.Errorf("the browser says: %s", e.Entry.Text)
			}
		case *page.EventJavascriptDialogOpening:
			if e.Type != "confirm" {
				t.Errorf("the page opened a dialog: %s", e.Message)
			}
			answering.Go(func() {
				_, _ = chromedp.Call(ctx, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: true}) // or the next step fails
			})
		}
	}))
	return b
}

func (s *site) signedInBrowser() *browser {
	b := s.browser()
	b.signIn(s.link())
	b.sees("Sign out")
	return b
}

func (b *browser) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	b.must(chromedp.Do(b.ctx, steps...))
}

func (b *browser) open(path string) {
	b.t.Helper()
	b.do(chromedp.Navigate(b.base + path))
}

func (b *browser) signIn(link string) {
	b.t.Helper()
	b.do(chromedp.Navigate(link))
	b.click("button")
}

func eval[T any](b *browser, expression string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression))
	b.must(err)
	return value
}

// until waits for an expression to be true, across navigations.
func (b *browser) until(expression string) {
	b.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		if holds, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool](`document.readyState == "complete" && Boolean(`+expression+`)`)); holds {
			return
		}
		if time.Now().After(deadline) {
			b.t.Fatalf("gave up waiting for %s in:\n%s", expression, eval[string](b, `location.href + "\n" + document.body.innerText`))
		}
	}
}

func (b *browser) sees(words ...string) {
	b.t.Helper()
	for _, word := range words {
		b.until(`document.body.innerText.includes(` + harness.JSON(word) + `)`)
	}
}

func element(selector string) string { return `document.querySelector(` + harness.JSON(selector) + `)` }

type point struct{ X, Y float64 }

// aim waits until a click on the middle of an element would reach it, and returns that point.
func (b *browser) aim(selector string) point {
	b.t.Helper()
	middle := fmt.Sprintf(`((e) => { e.scrollIntoView({block: "nearest"}); const r = e.getBoundingClientRect(); return [r.x + r.width / 2, r.y + r.height / 2] })(%s)`, element(selector))
	b.until(fmt.Sprintf(`%s.contains(document.elementFromPoint(...%s))`, element(selector), middle))
	xy := eval[[2]float64](b, middle)
	return point{xy[0], xy[1]}
}

func (b *browser) clickAt(p point) {
	b.t.Helper()
	b.do(chromedp.MouseClickXY(p.X, p.Y))
}

func (b *browser) click(selector string) {
	b.t.Helper()
	b.clickAt(b.aim(selector))
}

// fill sets the fields of the page's forms by name. They must be in sight.
func (b *browser) fill(namesAndValues ...string) {
	b.t.Helper()
	for i := 0; i < len(namesAndValues); i += 2 {
		field := element("[name=" + namesAndValues[i] + "]")
		b.until(field + `.checkVisibility()`)
		eval[string](b, field+`.value = `+harness.JSON(strings.ToValidUTF8(namesAndValues[i+1], "")))
	}
}
