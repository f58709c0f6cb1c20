package outboundtest_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"testing"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/outbound/outboundtest"
)

func ExampleSpy() {
	spy := &outboundtest.Spy{}
	spy.JSON("GET shop.example/orders/{id}", http.StatusOK, map[string]int{"total": 12})

	u, _ := url.Parse("https://shop.example/orders/7")
	resp, _ := (&outbound.Client{Fetcher: spy}).Do(context.Background(), outbound.Request{Method: http.MethodGet, URL: u})
	fmt.Println(spy.Requests()[0].URL, string(resp.Body))
	// Output: https://shop.example/orders/7 {"total":12}
}

func TestSpyRecordsReplacesAndResets(t *testing.T) {
	spy := &outboundtest.Spy{}
	u, _ := url.Parse("https://shop.example")
	expect := func(body string, requests int) {
		t.Helper()
		resp, err := (&outbound.Client{Fetcher: spy}).Do(t.Context(), outbound.Request{Method: http.MethodPost, URL: u, Body: []byte("sent")})
		if seen := spy.Requests(); err != nil || string(resp.Body) != body || len(seen) != requests || string(seen[0].Body) != "sent" {
			t.Fatalf("got %v, %v after %v", resp, err, seen)
		}
	}
	expect(`{"ok":true}`, 1)
	spy.JSON("POST /", http.StatusOK, 1)
	expect("1", 2)
	spy.Handle("POST /", func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) })
	expect("sent", 3)
	spy.Reset()
	expect(`{"ok":true}`, 1)
}
