package model

import "slices"

// A product is worked out in tiles of a size that fits the vector registers of amd64 and arm64.
const (
	tileRows    = 6
	tileColumns = 16
)

// A matrix has its rows stride numbers apart, so that it can be a part of a wider one.
type matrix struct {
	data                  []float32
	rows, columns, stride int
}

// reset makes it a matrix of zeros, in the memory that it has.
func (m *matrix) reset(rows, columns int) {
	*m = matrix{slices.Grow(m.data[:0], rows*columns)[:rows*columns], rows, columns, columns}
	clear(m.data)
}

func (m matrix) row(i int) []float32 { return m.data[i*m.stride:][:m.columns] }

// part panics unless all of the part is in the data. The assembly relies on that.
func (m matrix) part(row, rows, column, columns int) matrix {
	return matrix{m.data[row*m.stride+column : (row+rows-1)*m.stride+column+columns], rows, columns, m.stride}
}

func roundUp(n, step int) int { return (n + step - 1) / step * step }

func transpose(to, from matrix) {
	for i := range from.rows {
		for j, x := range from.row(i) {
			to.data[j*to.stride+i] = x
		}
	}
}

// addProduct adds a times b to sum, which is a whole number of tiles.
func addProduct(sum, a, b matrix) {
	for column := 0; column < sum.columns; column += tileColumns {
		right := b.part(0, a.columns, column, tileColumns)
		for row := 0; row < sum.rows; row += tileRows {
			tile, left := sum.part(row, tileRows, column, tileColumns), a.part(row, tileRows, 0, a.columns)
			if hasVectorUnit {
				addTileVectorised(&tile.data[0], &left.data[0], &right.data[0], tile.stride, left.stride, right.stride, left.columns)
			} else {
				addTile(tile, left, right)
			}
		}
	}
}

// addTile is for processors that the assembly doesn't cover.
func addTile(sum, a, b matrix) {
	for i := range tileRows {
		for j := 0; j < tileColumns; j += 4 {
			var s0, s1, s2, s3 float32
			for k, x := range a.row(i) {
				y := b.data[k*b.stride+j:][:4]
				s0, s1, s2, s3 = s0+x*y[0], s1+x*y[1], s2+x*y[2], s3+x*y[3]
			}
			add(sum.row(i)[j:j+4], []float32{s0, s1, s2, s3})
		}
	}
}
