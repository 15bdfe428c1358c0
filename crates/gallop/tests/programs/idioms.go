// Code that has a faster form means the same in it.
package main

import (
	"fmt"
	"math"
	"math/bits"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func check(what string, got any, want string) {
	if fmt.Sprint(got) != want {
		fmt.Println(what, "is", got, "not", want)
	}
}

func failure(f func()) (message any) {
	defer func() { message = recover() }()
	f()
	return
}

//go:noinline
func id[T any](value T) T { return value }

//go:noinline
func collect(n int) []*int {
	var all []*int
	for i := range n {
		all = append(all, new(i))
		runtime.GC()
	}
	return all
}

//go:noinline
func groups(sizes ...int) (all [][]byte) {
	var group []byte
	for _, size := range sizes {
		group = nil
		for range size {
			group = append(group, byte(size))
		}
		whole := group
		all = append(all, whole)
	}
	return all
}

//go:noinline
func bothWays(n int) ([]int, []int) {
	var all []int
	for i := range n {
		all = append(all, i)
	}
	return all, append(all, 9)
}

//go:noinline
func addressed(n int) ([]int, int) {
	var all []int
	var first *int
	for i := range n {
		all = append(all, i)
		first = &all[0]
	}
	whole := all
	*first = 7
	return whole, whole[0]
}

type counter struct {
	total, rounds int
	last          *int
	spare         [3]string
}

func (c *counter) add(n int) { c.total, c.rounds, c.last = c.total+n, c.rounds+1, new(n) }

func half(n int) (int, bool) {
	if n%2 != 0 {
		return -n, false
	}
	return n / 2, true
}

//go:noinline
func tally(numbers ...int) (int, int, int) {
	var c counter
	for _, n := range numbers {
		part, ok := half(n)
		if ok {
			c.add(part)
			runtime.GC()
		}
		c.total += 100 * part
	}
	return c.total, c.rounds, *c.last
}

//go:noinline
func find(list, prefix string) string {
	for item := range strings.SplitSeq(list, ",") {
		if strings.HasPrefix(item, prefix) {
			return item
		}
	}
	return ""
}

func uncopied() {
	check("found", find("a1,b2,c3", "b")+find("a", "z"), "b2")
	check("allocations in a range", testing.AllocsPerRun(5, func() { find("a1,b2,c3", "c") }), "0")
	once := strings.SplitSeq(id("a,b"), ",")
	check("an iterator used twice", [][]string{slices.Collect(once), slices.Collect(once)}, "[[a b] [b]]")

	type key struct{ names [2]string }
	long, table := []byte(strings.Repeat("x", 64)), map[key]int{}
	table[key{[2]string{"a", string(long)}}] = 1
	look := func() int { return table[key{[2]string{"a", string(long)}}] }
	check("allocations in a lookup", testing.AllocsPerRun(5, func() { look() }), "0")
	before := look()
	long[0] = 'y'
	check("keys", []int{before, look()}, "[1 0]")

	large := [100]int{99: 5}
	boxed := id(any(large))
	large[99] = 6
	check("boxed", boxed.([100]int)[99], "5")
	check("extended", append([]int{1, 2, 3, 4}[:1], make([]int, 2)...)[:4], "[1 0 0 4]")
}

func clearing() {
	names, grid := []string{"a", "b", "c"}, &[2][3]int{{1, 2, 3}, {4, 5, 6}}
	index := -1
	for index = range names[:2] {
		names[:2][index] = ""
	}
	check("names", names, "[  c]")
	for index = range names {
		names[index] = ""
	}
	check("last index", []any{index, names}, "[2 [  ]]")
	for i := range grid[1] {
		grid[1][i] = 0
	}
	for i := range 2 {
		grid[0][i] = 0
	}
	check("grid", *grid, "[[0 0 3] [0 0 0]]")
	signs := []float64{1}
	for i := range signs {
		signs[i] = math.Copysign(0, -1)
	}
	check("signs", signs, "[-0]")

	plain, odd := map[string]int{"a": 1}, map[float64]int{math.NaN(): 1, 2: 2}
	for key := range plain {
		delete(plain, key)
	}
	for key := range odd {
		delete(odd, key)
	}
	check("emptied maps", []int{len(plain), len(odd)}, "[0 1]")
}

func main() {
	for n := range 7 {
		all := collect(n)
		id(collect(3))
		for i, p := range all {
			check("collected", *p, fmt.Sprint(i))
		}
	}
	check("groups", groups(1, 2, 0, 3), "[[1] [2 2] [] [3 3 3]]")
	_, longer := bothWays(0)
	bothWays(3)
	check("longer", longer, "[9]")
	_, first := addressed(2)
	check("addressed", first, "7")
	check("allocations", testing.AllocsPerRun(5, func() { id(groups(30)) }), "2")

	total, rounds, last := tally(2, 3, 8)
	check("tally", []int{total, rounds, last}, "[205 2 4]")
	clearing()
	uncopied()

	lists, key := map[int][]int{}, id(1)
	lists[key] = append(lists[key], len(lists))
	lists[key] = append(lists[key], len(lists), lists[key][0])
	key = 2
	check("panic", failure(func() { lists[key] = append(lists[key], lists[key][0]) }) != nil, "true")
	check("lists", lists, "map[1:[0 1 0]]")

	text := id("añb\xff")
	check("lengths", []int{len([]rune(text)), len([]byte(text))}, "[4 5]")
	source := id([]string{"a", "b"})
	for _, size := range []int{0, 1, 3} {
		copied := make([]string, size)
		copy(copied, source)
		check("copy", slices.Equal(id(copied), []string{"a", "b", ""}[:size]), "true")
	}
	letters := []byte("abcdefghijklmnop")
	check("overlap", string(append(letters[:1], letters[:11]...)), "aabcdefghijk")

	quotient, remainder := bits.Div64(id[uint64](1), 5, 4)
	check("wide division", []uint64{quotient, remainder}, "[4611686018427387905 1]")
	check("overflow", failure(func() { bits.Div64(id[uint64](4), 0, 4) }), "runtime error: integer overflow")
	check("zero", failure(func() { bits.Div64(1, 0, id[uint64](0)) }), "runtime error: integer divide by zero")
	check("scans", []int{bits.TrailingZeros64(id[uint64](0)), bits.Len64(id[uint64](0))}, "[64 0]")
	near := id(1 + 0x1p-30)
	check("fused", math.FMA(near, near, -1-0x1p-29), fmt.Sprint(0x1p-60))
	nan := id(float32(math.NaN()))
	check("extremes", []float32{min(nan, 1), min(1, nan), max(nan, 1), max(id[float32](-2), -3)}, "[NaN NaN NaN -2]")
}
