// What the back end must keep true when stacks move, the collector runs, or a fault stands for a check.
package main

import (
	"math"
	"runtime"
	"unsafe"
)

func check(ok bool, what string) {
	if !ok {
		println("wrong:", what)
	}
}

func panics(f func()) (did bool) {
	defer func() { did = recover() != nil }()
	f()
	return
}

var offsets = map[[2]string]uintptr{{"a", "b"}: 8}

// The lookup is a call that the source does not show. It may move the stack, so the address must not be a number yet.
//
//go:noinline
func storeAtOffset() int {
	var pair [2]int
	*(*int)(unsafe.Pointer(uintptr(unsafe.Pointer(&pair)) + offsets[[2]string{"a", "b"}])) = 7
	return pair[1]
}

// At some depth, the stack of a new goroutine runs out in each call that f makes.
//
//go:noinline
func atDepth(depth int, f func() int) int {
	if depth > 0 {
		return atDepth(depth-1, f)
	}
	return f()
}

type far struct {
	_    [1 << 30]byte
	last int
}

//go:noinline
func progress(p *far, q *int) (steps int) {
	defer func() { recover() }()
	steps = 1
	value := *q
	steps = 2
	value += p.last
	steps = 3
	return value
}

//go:noinline
func rotate(a, b, c *int, x, y float64, rounds int) (int, float64) {
	for i := range rounds {
		a, b, c, x, y = b, c, a, y, x
		if i%3 == 1 {
			runtime.GC()
		}
	}
	return *a*100 + *b*10 + *c, x - y
}

//go:noinline
func compare(x, y float64) (mask int) {
	if x == y {
		mask |= 1
	}
	if x != y {
		mask |= 2
	}
	if !(x < y) {
		mask |= 4
	}
	if math.Signbit(min(x, y)) {
		mask |= 8
	}
	if math.Signbit(max(x, y)) {
		mask |= 16
	}
	return mask
}

//go:noinline
func narrow(x uint64, table *[256]int) int {
	return table[uint8(x)+200] + int(int8(x>>8)/-1) + int(uint32(x)+1<<31)
}

func main() {
	results := make(chan int)
	for depth := range 400 {
		go func() { results <- atDepth(depth, storeAtOffset) }()
		check(<-results == 7, "pointer arithmetic around a map lookup")
	}

	check(progress(nil, nil) == 1 && progress(nil, new(int)) == 2, "results at a fault")
	var none *far
	check(panics(func() { println(&none.last) }), "the address of a far field")

	digits, difference := rotate(new(1), new(2), new(3), 5, 3, 7)
	check(digits == 231 && difference == -2, "a cycle of moves")

	minusZero := math.Copysign(0, -1)
	check(compare(0, minusZero) == 1|4|8 && compare(minusZero, 0) == 1|4|8, "zeroes")
	check(compare(minusZero, minusZero) == 1|4|8|16 && compare(1, 2) == 2, "numbers")
	check(compare(math.NaN(), 1)&7 == 2|4 && compare(math.NaN(), math.NaN())&7 == 2|4, "NaN")

	check(narrow(0xffff_ffff_8000_8040, &[256]int{8: 1000}) == 1000-128+0x8040, "narrow integers")
}
