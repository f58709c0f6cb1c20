package model

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
)

// The parts have strides wider than their rows, as in attention.
func TestProduct(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	filled := func(rows, columns int) matrix {
		var m matrix
		m.reset(rows+1, columns+3)
		for i := range m.data {
			m.data[i] = float32(random.IntN(19) - 9) // whole numbers, whose sums are exact
		}
		return m.part(1, rows, 3, columns)
	}
	for name, multiply := range map[string]func(sum, a, b matrix){"the fastest": addProduct, "portable": addTile} {
		for depth := 1; depth < 40; depth++ {
			rows, columns := tileRows, tileColumns
			if name != "portable" {
				rows, columns = rows*(1+depth%3), columns*(1+depth%2)
			}
			sum, a, b := filled(rows, columns), filled(rows, depth), filled(depth, columns)
			want := slices.Clone(sum.data)
			for i := range rows {
				for j := range columns {
					for k := range depth {
						want[i*sum.stride+j] += a.row(i)[k] * b.row(k)[j]
					}
				}
			}
			multiply(sum, a, b)
			if !slices.Equal(sum.data, want) {
				t.Fatalf("%s, at depth %d: got %v, want %v", name, depth, sum.data, want)
			}
		}
	}
}

func TestGELU(t *testing.T) {
	for x := -12.0; x < 12; x += 0.013 {
		got := []float32{float32(x)}
		gelu(got)
		if want := x * (1 + math.Erf(x/math.Sqrt2)) / 2; math.Abs(float64(got[0])-want) > 1e-4 {
			t.Fatalf("gelu(%v) is %v, want %v", x, got[0], want)
		}
	}
}

var pieces = strings.Fields("[UNK] [CLS] [SEP] un ##pin ##p ##s cafe , $ 5 書 д")

func TestTokenize(t *testing.T) {
	v := newVocabulary([]byte(strings.Join(pieces, "\r\n") + "\r\n"))
	for text, want := range map[string]string{
		"Unpins,CAFÉ\t$5":         "[CLS] un ##pin ##s , cafe $ 5 [SEP]",
		"un\u200bpin unzip 書書":    "[CLS] un ##pin [UNK] 書 書 [SEP]",
		strings.Repeat("un ", 99): "[CLS] un un un un un un un un [SEP]",
		"zebra, 5":                "",
		"書 д":                     "",
	} {
		var got []string
		for _, token := range v.tokenize(text, 10) {
			got = append(got, pieces[token])
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q: got %v, want %s", text, got, want)
		}
	}
}

func FuzzTokenize(f *testing.F) {
	f.Add(strings.Join(pieces, "\n"), "Unpins \xff書é")
	f.Fuzz(func(t *testing.T, list, text string) {
		const size = 20
		if checkVocabulary([]byte(list), size) != nil {
			return
		}
		if tokens := newVocabulary([]byte(list)).tokenize(text, 10); len(tokens) > 10 || len(tokens) > 0 && slices.Max(tokens) >= size {
			t.Errorf("got %v", tokens)
		}
	})
}

func FuzzHeader(f *testing.F) {
	const header = `{"a":{"dtype":"F32","shape":[2],"data_offsets":[0,8]},"__metadata__":{"format":"pt"}}`
	f.Add(append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header+"12345678"...))
	f.Fuzz(func(t *testing.T, data []byte) {
		list, err := readHeader(bytes.NewReader(data), int64(len(data)))
		if err != nil {
			return
		}
		if offset, err := list.find("a", 2); err == nil && (offset < 8 || offset+8 > int64(len(data))) {
			t.Errorf("a tensor at %d, in %d bytes", offset, len(data))
		}
	})
}

func realEncoder(t testing.TB) *Encoder {
	t.Helper()
	folder := os.Getenv("DOTCALL_TEST_MODEL")
	if folder == "" {
		t.Skip("DOTCALL_TEST_MODEL doesn't name the folder that `dotcall model pull` prints")
	}
	m, err := Open(folder)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { m.Close() })
	encoder, err := m.Encoder()
	if err != nil {
		t.Fatal(err)
	}
	return encoder
}

// The figures are ONNX Runtime's, for the same model with Hugging Face's tokenizer.
func TestAgreesWithAnotherRuntime(t *testing.T) {
	encoder := realEncoder(t)
	for _, c := range []struct {
		a, b string
		want float64
	}{
		{"Will it rain in Zürich tomorrow?", "Get the weather forecast for a city.", 0.4002},
		{"Will it rain in Zürich tomorrow?", "Merge a pull request", 0.0216},
		{"reimburse a shopper", "Refunds an order, in full or in part (e.g. $5.00 of order #17), and tells the customer by e-mail", 0.5278},
		{"cat", "kitten", 0.7882},
	} {
		a, errA := encoder.Encode(c.a, maxTokens)
		b, errB := encoder.Encode(c.b, maxTokens)
		if got := float64(a.Similarity(b)); errA != nil || errB != nil || math.Abs(got-c.want) > 0.003 {
			t.Errorf("%q and %q: got %v (%v, %v), want %v", c.a, c.b, got, errA, errB, c.want)
		}
	}
}

func BenchmarkEncode(b *testing.B) {
	encoder := realEncoder(b)
	for name, words := range map[string]int{"short query": 6, "longest query": 22, "longest tool": 46} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := encoder.Encode(strings.Repeat("word ", words), maxTokens); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
