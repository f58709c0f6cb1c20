package model

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"os"
	"slices"
)

// A tensorFile is a file in the safetensors format: the length of a JSON header, the header, and the numbers.
type tensorFile struct {
	*os.File
	tensorList
}

type tensorList struct {
	byName      map[string]tensor
	start, size int64 // of the numbers
}

type tensor struct {
	Type    string   `json:"dtype"`
	Shape   []int    `json:"shape"`
	Offsets [2]int64 `json:"data_offsets"`
}

func openTensors(path string) (*tensorFile, error) {
	file, size, err := openFile(path)
	if err != nil {
		return nil, err
	}
	list, err := readHeader(file, size)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("model.safetensors: %w", err), file.Close())
	}
	return &tensorFile{file, list}, nil
}

func readHeader(r io.Reader, size int64) (list tensorList, err error) {
	var length int64
	if binary.Read(r, binary.LittleEndian, &length) != nil || length < 0 || length > min(size-8, maxTextFile) {
		return list, errors.New("it is not in the safetensors format. A clone made without Git LFS has only a pointer there")
	}
	if err := json.NewDecoder(io.LimitReader(r, length)).Decode(&list.byName); err != nil {
		return list, fmt.Errorf("its header can't be read: %w", err)
	}
	list.start, list.size = 8+length, size-8-length
	return list, nil
}

// find checks a tensor, and gives the place in the file where it starts.
func (l tensorList) find(name string, shape ...int) (offset int64, err error) {
	length := int64(4)
	for _, n := range shape {
		length *= int64(n)
	}
	t, ok := l.byName[name]
	switch {
	case !ok:
		return 0, fmt.Errorf("it has no tensor %s", name)
	case t.Type != "F32" || !slices.Equal(t.Shape, shape):
		return 0, fmt.Errorf("%s is %q %v, and config.json calls for F32 %v", name, t.Type, t.Shape, shape)
	case t.Offsets[0] < 0 || t.Offsets[0] > l.size-length || t.Offsets[1] != t.Offsets[0]+length:
		return 0, fmt.Errorf("it is cut short, in %s", name)
	}
	return l.start + t.Offsets[0], nil
}

// readAt fills numbers from the file, and adds their bytes to a checksum.
func (f *tensorFile) readAt(numbers []float32, offset int64, sum uint32) (uint32, error) {
	buffer := make([]byte, 4*min(len(numbers), 1<<12))
	for chunk := range slices.Chunk(numbers, len(buffer)/4) {
		data := buffer[:4*len(chunk)]
		if _, err := f.ReadAt(data, offset); err != nil {
			return 0, fmt.Errorf("model.safetensors can't be read: %w", err)
		}
		for i := range chunk {
			chunk[i] = math.Float32frombits(binary.LittleEndian.Uint32(data[4*i:]))
		}
		offset, sum = offset+int64(len(data)), crc32.Update(sum, crc32.IEEETable, data)
	}
	return sum, nil
}
