package model

import "testing"

func TestProductWithoutAVX512(t *testing.T) {
	defer func(had bool) { hasAVX512 = had }(hasAVX512)
	hasAVX512 = false
	TestProduct(t)
}
