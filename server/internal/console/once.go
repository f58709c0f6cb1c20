package console

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"sync"
	"time"
)

// This file makes every form safe to send twice. Each page gives its forms a random mark. The first
// request with a mark and a set of values does the work, and any other gets a copy of its answer.
//
// An answer may hold a new token or a session's cookie. So it is sealed with a key
// that is made from the form, which only the browser has: the store sees a hash of it.

const (
	// answerLife is how long an answer is kept, and so how long a second request waits for one.
	answerLife = 5 * time.Minute
	answerPoll = 50 * time.Millisecond
)

var postForms = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`<form [^>]*method="post"[^>]*>`) })

// markForms works on the whole of a page, so that no template can forget to. Text from outside is escaped by then.
func markForms(html string) string {
	return postForms().ReplaceAllString(html, `${0}<input type="hidden" name="once" value="`+rand.Text()+`">`)
}

// A savedAnswer is a response, as an [http.ResponseWriter] that keeps it.
type savedAnswer struct {
	Status  int         `json:"status"`
	Headers http.Header `json:"headers"`
	Body    []byte      `json:"body"`
}

func (a *savedAnswer) Header() http.Header    { return a.Headers }
func (a *savedAnswer) WriteHeader(status int) { a.Status = status }

func (a *savedAnswer) Write(data []byte) (int, error) {
	a.Body = append(a.Body, data...)
	return len(data), nil
}

func (a *savedAnswer) send(w http.ResponseWriter) {
	maps.Copy(w.Header(), a.Headers)
	w.WriteHeader(a.Status)
	_, _ = w.Write(a.Body) // the browser has gone
}

// A submission is a form with its mark and values.
type submission struct {
	ticket string
	key    cipher.AEAD
}

func submissionOf(r *http.Request) (submission, error) {
	digest := sha256.New()
	fmt.Fprintln(digest, r.URL.RequestURI(), r.PostForm.Encode())
	if r.MultipartForm != nil {
		for _, name := range slices.Sorted(maps.Keys(r.MultipartForm.File)) {
			file, err := r.MultipartForm.File[name][0].Open() // it is in memory
			if err != nil {
				return submission{}, err
			}
			if _, err := io.Copy(digest, file); err != nil {
				return submission{}, err
			}
		}
	}
	key := digest.Sum(nil)
	ticket := sha256.Sum256(key)
	block, err := aes.NewCipher(key)
	if err != nil {
		return submission{}, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return submission{hex.EncodeToString(ticket[:]), aead}, err
}

// once serves a form that has been read, unless the same one was sent before, to any replica.
func (req *request) once(serve handler) error {
	if req.field("once") == "" { // it didn't come from a page
		return serve(req)
	}
	form, err := submissionOf(req.r)
	if err != nil {
		return err
	}
	for failures := 0; ; {
		var began time.Time
		found, err := req.Store.ReadTicket(req.ctx, forForm, form.ticket, &began)
		if err != nil {
			return err
		}
		if !found {
			// Only one request can store the ticket. The others find it the next time round.
			if err = req.Store.PutTicket(req.ctx, forForm, form.ticket, time.Now(), sessionLife); err == nil {
				req.serveFirst(form, serve)
				return nil
			}
			if failures++; failures == 3 {
				return err
			}
			continue
		}
		if sent, err := req.sendSaved(form); sent || err != nil {
			return err
		}
		if time.Since(began) > answerLife {
			return refuse(http.StatusConflict, "This form was sent before, so it was not carried out again. Reload its page to see how things stand.")
		}
		time.Sleep(answerPoll)
	}
}

// serveFirst goes on if the browser hangs up, which is what it does at the second click.
func (req *request) serveFirst(form submission, serve handler) {
	w, answer := req.w, &savedAnswer{Status: http.StatusOK, Headers: http.Header{}}
	req.w, req.ctx = answer, context.WithoutCancel(req.ctx)
	if err := serve(req); err != nil {
		req.showError(err)
	}
	var err error
	if answer.Status/100 == 4 { // it was refused, so it may be tried again
		_, err = req.Store.TakeTicket(req.ctx, forForm, form.ticket, new(time.Time))
	} else {
		plain, _ := json.Marshal(answer) // it holds only text and bytes
		err = req.Store.PutTicket(req.ctx, forAnswer, form.ticket, form.key.Seal(nil, nil, plain, nil), answerLife)
	}
	if err != nil {
		req.Logger.Warn("the answer to a form couldn't be kept", "page", req.r.Pattern, "error", err)
	}
	answer.send(w)
}

func (req *request) sendSaved(form submission) (sent bool, err error) {
	var sealed []byte
	if found, err := req.Store.ReadTicket(req.ctx, forAnswer, form.ticket, &sealed); !found {
		return false, err
	}
	var answer savedAnswer
	plain, err := form.key.Open(nil, nil, sealed, nil)
	if err == nil {
		err = json.Unmarshal(plain, &answer)
	}
	if err == nil {
		answer.send(req.w)
	}
	return err == nil, err
}
