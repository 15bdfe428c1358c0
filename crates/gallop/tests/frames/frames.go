// Reaches one leaf through every kind of frame, and there does what its argument says: callers, panic, cpu, heap or
// trace. The profiles go to standard output.
package main

import (
	"fmt"
	"iter"
	"os"
	"runtime"
	"runtime/pprof"
	"runtime/trace"
	"syscall"
)

var (
	mode = os.Args[1]
	sink []byte
)

//go:noinline
func leaf(n int) int {
	switch mode {
	case "callers":
		pcs := make([]uintptr, 100)
		frames := runtime.CallersFrames(pcs[:runtime.Callers(1, pcs)])
		for frame, more := frames.Next(); more; frame, more = frames.Next() {
			fmt.Printf("%s\n\t%s:%d\n", frame.Function, frame.File, frame.Line)
		}
	case "panic":
		panic("boom")
	case "heap":
		sink = make([]byte, 64<<20)
	case "trace":
		syscall.Nanosleep(&syscall.Timespec{Nsec: 1e6}, nil)
	case "cpu":
		for used := (syscall.Rusage{}); used.Utime.Nano() < 2e8; syscall.Getrusage(0, &used) {
			n = spin(n)
		}
	}
	return n
}

//go:noinline
func spin(n int) int {
	for i := range 1 << 20 {
		n = n*31 + i
	}
	return n
}

func inner(n int) int {
	return leaf(n) + 1
}

func outer(n int) int {
	return inner(n) + 1
}

type counting interface{ count() int }

type counter struct{ n int }

//go:noinline
func (c counter) count() int {
	return outer(c.n) + 1
}

type box[T any] struct{ value T }

//go:noinline
func (b *box[T]) open(use func(T) int) int {
	return use(b.value) + 1
}

func small[T any](b *box[T], use func(T) int) int {
	return b.open(use) + 1
}

//go:noinline
func generic[T counting](value T) int {
	return small(&box[T]{value}, func(v T) int {
		return v.count() + 1
	}) + 1
}

//go:noinline
func opaque(yield func(int) bool) {
	yield(1)
}

func once(n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		yield(n)
	}
}

type walker struct{ total int }

//go:noinline
func (w *walker) walk() {
	for a := range opaque {
		w.add(a)
	}
}

//go:noinline
func (w *walker) add(a int) {
	for b := range once(a) {
		w.total += generic(counter{b})
	}
}

//go:noinline
func call(f func()) {
	defer f()
}

func main() {
	switch mode {
	case "cpu":
		pprof.StartCPUProfile(os.Stdout)
		defer pprof.StopCPUProfile()
	case "heap":
		defer pprof.WriteHeapProfile(os.Stdout)
		defer runtime.GC()
	case "trace":
		trace.Start(os.Stdout)
		defer trace.Stop()
	}
	walk := new(walker).walk
	call(func() {
		call(walk)
	})
}
