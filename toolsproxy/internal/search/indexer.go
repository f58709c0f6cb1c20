package search

import (
	"context"
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy/internal/model"
)

const (
	// The time to encode a text grows with its tokens. The rest of a longer one is not read.
	queryTokens = 24
	toolTokens  = 48

	// SmallSource is how many tools take a few seconds to encode.
	SmallSource = 500

	fewTools  = 4   // missing vectors, which take too little time to leave to the background
	saveEvery = 200 // vectors, so that a process which is killed loses little
)

// An Indexer makes indexes that also find tools by meaning. It works out each tool's
// vector in the background, and keeps them in a folder so that this is done once.
// The nil Indexer has no model, and its indexes go by words alone.
type Indexer struct {
	model   *model.Model
	folder  string
	logger  *slog.Logger
	turns   chan struct{} // holds a value for each goroutine that is encoding
	waiting atomic.Int64  // tools
	running sync.WaitGroup

	ctx  context.Context // ends with Close
	stop context.CancelFunc
	mu   sync.Mutex // keeps work from beginning while ctx ends
}

// NewIndexer returns an Indexer that owns the model. It leaves half of the processors to other work.
func NewIndexer(m *model.Model, folder string, logger *slog.Logger) *Indexer {
	n := &Indexer{model: m, folder: folder, logger: logger, turns: make(chan struct{}, max(runtime.GOMAXPROCS(0)/2, 1))}
	n.ctx, n.stop = context.WithCancel(context.Background())
	return n
}

// Index is [NewIndex], and starts on the vectors that the file of that name lacks. The name must suit a file.
func (n *Indexer) Index(name, namespace, title string, tools []sources.Tool) *Index {
	index := NewIndex(namespace, title, tools)
	if n == nil {
		return index
	}
	index.indexer, index.settled = n, make(chan struct{})
	if err := n.begin(); err != nil {
		index.settle(err)
		return index
	}
	var file *vectorFile
	finish := func(err error) {
		if err == nil {
			index.vectors.Store(new(file.inOrder()))
		} else if n.ctx.Err() == nil {
			n.logger.Warn("searches go by words alone, since the model failed", "source", namespace, "error", err)
		}
		index.settle(err)
		n.running.Done()
	}
	encoder, err := n.model.Encoder()
	if err != nil {
		finish(err)
		return index
	}
	file = newVectorFile(n.folder, name, encoder, textsOf(tools))
	file.read()
	if missing := len(file.missing()); missing <= fewTools {
		finish(n.fill(file, file.encode))
	} else {
		n.waiting.Add(int64(missing))
		go func() { finish(n.fillInTurn(file, missing)) }()
	}
	return index
}

// begin counts some work as running, unless the Indexer is closed.
func (n *Indexer) begin() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.ctx.Err() == nil {
		n.running.Add(1)
	}
	return n.ctx.Err()
}

// fillInTurn waits for whoever else works on the file, such as another process, and does what they left.
func (n *Indexer) fillInTurn(file *vectorFile, counted int) error {
	defer func() { n.waiting.Add(int64(-counted)) }()
	defer file.lock(n.ctx)()
	file.read()
	// A small source keeps its turn to the end, and a large one gives way after each tool.
	small := counted <= SmallSource
	if small {
		defer n.takeTurn()()
	}
	return n.fill(file, func(tool int) error {
		if !small {
			defer n.takeTurn()()
		}
		if err := n.ctx.Err(); err != nil {
			return err
		}
		counted--
		defer n.waiting.Add(-1)
		return file.encode(tool)
	})
}

func (n *Indexer) takeTurn() (end func()) {
	n.turns <- struct{}{}
	return func() { <-n.turns }
}

// fill encodes the tools that have no vector, and keeps what it has done even if it fails.
func (n *Indexer) fill(file *vectorFile, encode func(tool int) error) (err error) {
	missing := file.missing()
	for i, tool := range missing {
		err = encode(tool)
		if done := i + 1; done%saveEvery == 0 || done == len(missing) || err != nil && i > 0 {
			if err := file.write(); err != nil {
				n.logger.Warn("the vectors for search by meaning can't be kept, so the next process will work them out again", "error", err)
			}
		}
		if err != nil {
			break
		}
	}
	return err
}

// textsOf gives what the model reads of each tool, in the order of an index.
func textsOf(tools []sources.Tool) []string {
	tools = slices.SortedStableFunc(slices.Values(tools), compareNames)
	texts := make([]string, len(tools))
	for i, tool := range tools {
		var words []string
		eachWord(tool.Name, func(word string) { words = append(words, word) })
		text := strings.Join(words, " ") + ". "
		description := strings.Join(strings.Fields(withoutLinks(tool.Text.Description)), " ")
		if summary := strings.TrimSuffix(tool.Summary, "…"); !strings.Contains(description, summary) {
			text += summary + ". "
		}
		texts[i] = text + description
	}
	return texts
}

// encodeQuery gives the zero Vector if the model fails, which leaves the query to its words.
func (n *Indexer) encodeQuery(text string) (vector model.Vector) {
	encoder, err := n.model.Encoder()
	if err == nil {
		vector, err = encoder.Encode(text, queryTokens)
	}
	if err != nil {
		n.logger.Warn("a search went by words alone, since the model failed", "error", err)
	}
	return vector
}

// Waiting counts the tools whose vectors are still to be worked out.
func (n *Indexer) Waiting() int {
	if n == nil {
		return 0
	}
	return int(n.waiting.Load())
}

// Close stops the background work, keeps what it has done, and closes the model.
func (n *Indexer) Close() error {
	n.mu.Lock()
	n.stop()
	n.mu.Unlock()
	n.running.Wait()
	return n.model.Close()
}

func (x *Index) settle(err error) {
	x.failure = err
	close(x.settled)
}

// Wait returns once an index from an [Indexer] has its vectors, or says why it won't get them.
func (x *Index) Wait(ctx context.Context) error {
	select {
	case <-x.settled:
		return x.failure
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
