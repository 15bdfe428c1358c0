package main

import (
	"math"
	"math/bits"
	"reflect"
	"runtime"
	"unsafe"
)

var (
	sum    uint64
	fuel   int // calls that the program may still make
	upsets int // collections and stack moves that it may still force
	sink   any
)

var _, _ = math.Abs, bits.Len

// run prints a program's checksum. It repeats the program, so that it meets the collector in every phase.
func run(seed int, program func()) {
	sum, upsets = 0, 6
	for range 10 {
		fuel = 200
		apart(program)
	}
	println(seed, sum)
}

// apart runs f on a new, small stack, and waits for it.
func apart(f func()) {
	done := make(chan bool)
	go func() {
		defer func() { caught(recover()); done <- true }()
		f()
	}()
	<-done
}

// solve calls f with many small and extreme numbers.
func solve[T int | int8 | int16 | int32 | int64 | uint | uint8 | uint16 | uint32 | uint64 | uintptr](
	f func(a, b, c T, s, t []byte, p *[12]byte), x, y, z T,
) {
	top := T(1) << (8*unsafe.Sizeof(x) - 1)
	values := [16]T{0, 0, 1, 1, 2, 3, 4, 7, 11, 12, ^T(0), top, top - 1, x, y, z}
	data := new([16]byte)
	for range 20 {
		for i := range data {
			data[i] = byte(sum>>i) + byte(i)
		}
		func() {
			defer func() { caught(recover()) }()
			n := sum >> 20
			f(values[n&15], values[n>>4&15], values[n>>8&15], data[:n>>12&15], data[n>>16&3:], (*[12]byte)(data[2:]))
		}()
		mix(hashString(string(data[:])))
	}
}

func join(a, b uint64) uint64 { return (a<<7|a>>57)*0x9e3779b97f4a7c15 + b + 1 }
func mix(x uint64)            { sum = join(sum, x) }
func spend() bool             { fuel--; return fuel > 0 }

// caught leaves out a run-time error's text: which of two faults in one statement comes first is not specified.
func caught(r any) {
	switch r := r.(type) {
	case nil:
		mix(1)
	case int:
		mix(uint64(r))
	case runtime.Error:
		mix(2)
	}
}

func hashBool(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

func hashFloat(f float64) uint64 {
	if f != f {
		return 1
	}
	return *(*uint64)(unsafe.Pointer(&f))
}

func hashComplex(c complex128) uint64 { return join(hashFloat(real(c)), hashFloat(imag(c))) }

func hashString(s string) (h uint64) {
	for i := range len(s) {
		h = join(h, uint64(s[i]))
	}
	return
}

// grow moves the stack, and writes over dead frames.
//
//go:noinline
func grow(n int) int {
	var junk [64]int
	for i := range junk {
		junk[i] = n + i
	}
	if n > 0 {
		return grow(n-1) + junk[n%64]
	}
	return 0
}

func upset() {
	if upsets--; upsets < 0 {
		grow(-upsets % 16)
	} else if upsets%3 == 2 {
		runtime.GC()
	} else {
		grow(200 >> upsets)
	}
}

//go:noinline
func opaque[T any](x T) T { return x }

//go:noinline
func shaken[T any](x T) T { upset(); return x }

// reflected sends a function's arguments and results through reflect, which follows the ABI by itself.
func reflected[F any](f F) F {
	v := reflect.ValueOf(f)
	return reflect.MakeFunc(v.Type(), v.Call).Interface().(F)
}

func same[T any](x T) T               { return x }
func boxed[T any](x T) *T             { return &x }
func swap[A, B any](a A, b B) (B, A)  { return b, a }
func second[A, B any](_ A, b B) (r B) { r = b; return }
func last[T any](xs ...T) T           { return xs[len(xs)-1] }
func cut(s string) string             { return s[:min(len(s), 40)] }

func clip[T any](s []T) []T {
	n := min(len(s), 5)
	return s[:n:n]
}

func choose[T any](c bool, a, b T) T {
	if c {
		return a
	}
	return b
}

func within[F float32 | float64](f, low, high F) F {
	if f >= low && f <= high {
		return f
	}
	return 1
}

func each[T any](s []T) func(func(int, T) bool) {
	return func(yield func(int, T) bool) {
		for i, x := range s {
			if !yield(i, x) {
				return
			}
		}
	}
}

//go:noinline
func twice[T any](x T) func(func(int, T) bool) {
	return func(yield func(int, T) bool) {
		defer mix(3)
		_ = yield(0, x) && yield(1, x)
	}
}

type Holder[T any] struct {
	tag  byte
	held T
}

func (h Holder[T]) Get() T   { return h.held }
func (h *Holder[T]) Set(x T) { h.held = x }

// Counter has an implementation for each way that a receiver reaches a method.
type Counter interface {
	Get() int
	Add(int)
}

type (
	Small int8
	Empty struct{}
	Cell  struct{ n int }
	Thin  struct{ *Cell }
	Inner struct {
		pad string
		Cell
	}
	Wide struct {
		pad [11]int
		p   *int
	}
	Nested struct {
		tag int16
		Counter
	}
)

func (s Small) Get() int  { return int(s) }
func (s Small) Add(n int) { s += Small(n); mix(uint64(s)) }
func (Empty) Get() int    { return 7 }
func (Empty) Add(n int)   { mix(uint64(n)) }
func (c Cell) Get() int   { return c.n }
func (c *Cell) Add(n int) { c.n += n }
func (w Wide) Get() int   { return w.pad[10] + *w.p }
func (w Wide) Add(n int)  { w.pad[10]++; *w.p ^= n }
