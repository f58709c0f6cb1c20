package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxInput is above every limit that applies later, and stops an endless pipe.
const maxInput = 1 << 30

// readInput reads a file, or standard input for "-".
func (a *app) readInput(path string) ([]byte, error) { return a.readUpTo(path, maxInput) }

func (a *app) readUpTo(path string, limit int64) ([]byte, error) {
	return interruptible(a.interrupted, func() ([]byte, error) {
		in := a.Stdin
		if path != "-" {
			f, err := os.Open(path)
			if err != nil {
				return nil, err
			}
			defer f.Close()
			in = f
		}
		data, err := io.ReadAll(io.LimitReader(in, limit+1))
		if int64(len(data)) > limit {
			return nil, fmt.Errorf("%s is larger than %s", inputName(path), humanize.IBytes(uint64(limit)))
		}
		return data, err
	})
}

func inputName(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}

// decodeText returns UTF-8 with no byte order mark, however an editor or a shell saved it.
func decodeText(data []byte) []byte {
	fallback := transform.Transformer(transform.Nop)
	switch {
	case len(data) >= 2 && data[0] != 0 && data[1] == 0:
		fallback = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	case len(data) >= 2 && data[0] == 0 && data[1] != 0:
		fallback = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	case !utf8.Valid(data):
		fallback = charmap.Windows1252.NewDecoder()
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(fallback), data)
	if err != nil {
		return data
	}
	return text
}

func terminalOf(stream any) (fd int, ok bool) {
	f, ok := stream.(*os.File)
	if !ok {
		return 0, false
	}
	return int(f.Fd()), term.IsTerminal(int(f.Fd()))
}

func (a *app) interactive() bool {
	_, ok := terminalOf(a.Stdin)
	return ok
}

// prompt asks on the terminal, and returns the answer.
func (a *app) prompt(ctx context.Context, question string) (string, error) {
	if a.answers == nil {
		a.answers = bufio.NewReader(a.Stdin)
	}
	a.notef("%s ", question)
	line, err := interruptible(ctx.Done(), func() (string, error) { return a.answers.ReadString('\n') })
	if err != nil {
		if a.notef("\n"); errors.Is(err, io.EOF) {
			err = exitError{exitNotApproved, errors.New("no answer was given")}
		}
		return "", err
	}
	return strings.TrimSpace(line), nil
}

// interruptible gives up on a read when done is closed, since a read of a terminal or a pipe can't be cancelled.
func interruptible[T any](done <-chan struct{}, read func() (T, error)) (none T, _ error) {
	type outcome struct {
		value T
		err   error
	}
	finished := make(chan outcome, 1)
	go func() {
		value, err := read()
		finished <- outcome{value, err}
	}()
	select {
	case o := <-finished:
		return o.value, o.err
	case <-done:
		return none, context.Canceled
	}
}
