// Captures, per-iteration variables, defer and recover, and loops over functions.
package main

import (
	"fmt"
	"iter"
	"maps"
	"runtime"
	"slices"
)

func expect(got any, want string) {
	if text := fmt.Sprint(got); text != want {
		_, _, line, _ := runtime.Caller(1)
		fmt.Printf("line %d: got %s, want %s\n", line, text, want)
	}
}

func count(n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := range n {
			if !yield(i) {
				return
			}
		}
	}
}

func find() (log []int) {
	defer func() { log = append(log, -1) }()
outer:
	for i := range count(5) {
		defer func() { log = append(log, i) }()
		for j := range count(5) {
			switch {
			case j > i:
				continue outer
			case i == 2:
				return []int{9}
			}
		}
	}
	return nil
}

func recovered() (result string, big [4]*int) {
	defer func() { result += fmt.Sprint(recover()) }()
	result = "kept "
	var s []int
	return "lost", [4]*int{&s[3]}
}

func name() string {
	pc, _, _, _ := runtime.Caller(1)
	return runtime.FuncForPC(pc).Name()
}

type counter[T any] struct{ n T }

func (c *counter[T]) where() string { return name() }

var sink func() string

func main() {
	var fs []func() int
	for i := 0; i < 3; i++ {
		fs = append(fs, func() int { i += 10; return i })
	}
	expect([]int{fs[0](), fs[0](), fs[2]()}, "[10 20 12]")

	for i, p := 0, new(-1); i < 3; i++ {
		expect(*p, fmt.Sprint(i-1))
		p = &i
	}

	make := func() func() int { n := 0; return func() int { n++; return n } }
	a, b := make(), make()
	expect([]int{a(), a(), b()}, "[1 2 1]")

	expect(find(), "[9 2 1 0 -1]")
	result, big := recovered()
	expect(result, "kept runtime error: index out of range [3] with length 0")
	expect(big, "[<nil> <nil> <nil> <nil>]")
	expect(slices.Sorted(maps.Keys(map[string]int{"b": 1, "a": 2})), "[a b]")

	next, stop := iter.Pull(count(2))
	defer stop()
	expect(fmt.Sprint(next()), "0 true")

	sink = new(counter[int]).where
	expect(sink(), "main.(*counter[...]).where")

	defer func() {
		expect(recover(), "runtime error: range function continued iteration after function for loop body returned false")
	}()
	for range func(yield func() bool) { yield(); yield() } {
		break
	}
}
