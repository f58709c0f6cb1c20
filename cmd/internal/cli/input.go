package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxInput is above every limit that applies later, and stops an endless pipe.
const maxInput = 1 << 30

// readInput reads a file, or standard input for "-".
func (a *app) readInput(path string) ([]byte, error) {
	in := a.Stdin
	if path != "-" {
		f, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer f.Close()
		in = f
	}
	data, err := io.ReadAll(io.LimitReader(in, maxInput+1))
	if len(data) > maxInput {
		return nil, fmt.Errorf("%s is larger than 1 GiB", path)
	}
	return data, err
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
	line, err := interruptible(ctx, func() (string, error) { return a.answers.ReadString('\n') })
	if err != nil {
		a.notef("\n")
		return "", fmt.Errorf("no answer was given: %w", err)
	}
	return strings.TrimSpace(line), nil
}

// interruptible gives up on a read when ctx ends, since a terminal read can't be cancelled.
func interruptible(ctx context.Context, read func() (string, error)) (string, error) {
	type outcome struct {
		text string
		err  error
	}
	done := make(chan outcome, 1)
	go func() {
		text, err := read()
		done <- outcome{text, err}
	}()
	select {
	case o := <-done:
		return o.text, o.err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
