// Package wire defines the messages between a pool and its workers, and the
// limits that both enforce.
//
// A frame is a kind, a number and a few parts, each of them bytes:
//
//	kind uint8 | parts uint8 | number int32 | length uint32 for each part | the parts
//
// JSON and blobs are parts of their own, so they are never escaped or copied
// into an envelope.
package wire

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"time"
)

// A Kind says what a frame means.
type Kind uint8

// Frames from the parent. Resolve, Reject, Wake, Delay, Nest, Live, Abandon and Launch
// wake the worker, and both sides count those.
const (
	Setup   Kind = iota + 1 // Limits as JSON
	Run                     // number: Replaying or 0; code, spec, a seed, the Readings to replay, the input as a Value
	Resolve                 // number: the call; a Value; a third part if that is the shape of a stand-in
	Reject                  // number: the call; a Failure
	Wake                    // a timer is due
	Delay                   // a duration spent parked, by which timers are delayed
	Keys                    // answers ListKeys: names as JSON
	Nest                    // number: an id; code, spec. Starts a script inside the current run
	Live                    // the time used so far, and the CPU time left. Ends a replay
	Abandon                 // ends a run that is idle, and spares its worker
	Launch                  // number: a call, which a script of its own answers; code, label, and input and previous as Values
)

// Frames from the worker. In Idle, Return and Fail the number counts the waking
// frames that it has handled in this run.
const (
	Ready        Kind = iota + 64 // layers of confinement as JSON
	Call                          // number: the Launch whose script makes it, or 0; id, then two Values. Calls are numbered from 1 by their order
	ListKeys                      // a dotted prefix
	Log                           // a line
	Idle                          // the duration until the next timer, or 0; the CPU time left
	Return                        // a Value; ends the run
	Fail                          // a Failure; ends the run
	NestedReturn                  // number: the id from Nest; a Value
	NestedFail                    // number: the id from Nest; a Failure
	Readings                      // what the script read from its clocks since the last frame
	StandInUsed                   // which one; sent for the first use only
	Landed                        // number: a Launch, whose script has ended
)

// Replaying, as the number of a Run, says that the frames up to Live are those of an earlier run.
const Replaying = 1

// ReplayWindow is how many frames of a replay may be sent ahead of the worker, which must be able to read them all.
const ReplayWindow = 64

// SeedSize is the bytes of the seed behind a script's random numbers.
const SeedSize = 32

// Retire, as the number of a Return or a Fail, asks the pool not to reuse the worker.
const Retire = -1

const (
	maxParts   = 6
	headerSize = 6
	bufferSize = 32 << 10
)

// A Frame is one message.
type Frame struct {
	Kind   Kind
	Number int
	Parts  [][]byte
}

// JSONFrame returns a frame whose one part is v as JSON.
func JSONFrame[T Limits | []string](kind Kind, number int, v T) Frame {
	part, _ := json.Marshal(v) // these types always marshal
	return Frame{kind, number, [][]byte{part}}
}

// DurationFrame returns a frame with a part for each duration.
func DurationFrame(kind Kind, number int, durations ...time.Duration) Frame {
	parts := make([][]byte, len(durations))
	for i, d := range durations {
		parts[i] = binary.AppendVarint(nil, int64(d))
	}
	return Frame{kind, number, parts}
}

// Part returns part i, or nil if it is empty or missing.
func (f Frame) Part(i int) []byte {
	if i >= len(f.Parts) || len(f.Parts[i]) == 0 {
		return nil
	}
	return f.Parts[i]
}

// Duration returns part i as a duration, or 0 if it isn't one.
func (f Frame) Duration(i int) time.Duration {
	d, _ := binary.Varint(f.Part(i))
	return time.Duration(d)
}

// Size returns the bytes in all parts.
func (f Frame) Size() (size int) {
	for _, part := range f.Parts {
		size += len(part)
	}
	return size
}

// A Reader reads frames from a peer that may be hostile.
type Reader struct {
	in      *bufio.Reader
	maxSize int64
	header  [headerSize + 4*maxParts]byte
}

// NewReader returns a Reader that refuses frames of more than maxSize bytes.
func NewReader(in io.Reader, maxSize int64) *Reader {
	return &Reader{in: bufio.NewReaderSize(in, bufferSize), maxSize: maxSize}
}

// Read returns the next frame, which shares no memory with any other.
func (r *Reader) Read() (Frame, error) {
	if _, err := io.ReadFull(r.in, r.header[:headerSize]); err != nil {
		return Frame{}, err
	}
	count := int(r.header[1])
	if count > maxParts {
		return Frame{}, fmt.Errorf("a frame has %d parts", count)
	}
	lengths := r.header[headerSize : headerSize+4*count]
	if _, err := io.ReadFull(r.in, lengths); err != nil {
		return Frame{}, err
	}
	var size int64
	for i := range count {
		size += int64(binary.LittleEndian.Uint32(lengths[4*i:]))
	}
	if size > r.maxSize {
		return Frame{}, fmt.Errorf("a frame has %d bytes, and the most is %d", size, r.maxSize)
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(r.in, body); err != nil {
		return Frame{}, err
	}
	f := Frame{Kind(r.header[0]), int(int32(binary.LittleEndian.Uint32(r.header[2:]))), make([][]byte, count)}
	for i := range count {
		n := binary.LittleEndian.Uint32(lengths[4*i:])
		f.Parts[i], body = body[:n:n], body[n:]
	}
	return f, nil
}

// A Writer writes frames. It isn't safe for concurrent use.
type Writer struct{ out *bufio.Writer }

// NewWriter returns a Writer to out.
func NewWriter(out io.Writer) *Writer { return &Writer{bufio.NewWriterSize(out, bufferSize)} }

// Buffer writes a frame that may wait for the next Send, which reports any error.
func (w *Writer) Buffer(f Frame) {
	header := append(w.out.AvailableBuffer(), byte(f.Kind), byte(len(f.Parts)))
	header = binary.LittleEndian.AppendUint32(header, uint32(f.Number))
	for _, part := range f.Parts {
		header = binary.LittleEndian.AppendUint32(header, uint32(len(part)))
	}
	_, _ = w.out.Write(header)
	for _, part := range f.Parts {
		_, _ = w.out.Write(part)
	}
}

// Send writes frames now, after any that are buffered.
func (w *Writer) Send(frames ...Frame) error {
	for _, f := range frames {
		w.Buffer(f)
	}
	return w.out.Flush()
}
