// Order of evaluation and of assignment, where the spec fixes it and where programs rely on gc's choice.
package main

var trace string

func note(s string, v int) int {
	trace += s
	return v
}

func expect(what string, got, want any) {
	if got != want {
		println(what, "is wrong")
	}
}

func panics(f func()) (failed bool) {
	defer func() { failed = recover() != nil }()
	f()
	return
}

var first, second = note("x", second2), note("y", 2)
var second2 = note("z", 3)

func swap(a, b [3]string) (x, y [3]string) {
	x, y = a, b
	return y, x
}

func main() {
	expect("initialisation", trace, "yzx")
	expect("initial values", first+second, 5)

	trace = ""
	s, m := []int{0, 0}, map[int]int{}
	s[note("a", 0)], m[note("b", 1)] = note("c", 7), note("d", 8)
	expect("calls", trace, "abcd")

	n := 1
	bump := func() int { n++; return n }
	expect("variables are read after calls", [2]int{n, bump()}, [2]int{2, 2})

	i := 0
	i, s[i] = 1, 9
	expect("operands before assignment", [2]int(s), [2]int{9, 0})

	var p *struct{ x int }
	expect("nil target", panics(func() { i, p.x = 5, 6 }), true)
	expect("earlier target", i, 5)

	zero := 0
	expect("division", panics(func() { m[5] /= zero }), true)
	expect("no key added", len(m), 1)

	x, y := swap([3]string{"a"}, [3]string{"b"})
	expect("results", x[0]+y[0], "ba")

	words := []int{1, 2, 3, 4, 5}
	*(*[4]int)(words[1:]) = [4]int(words)
	expect("overlap", [5]int(words), [5]int{1, 1, 2, 3, 4})

	array := [3]int{1, 2, 3}
	for i, v := range array {
		array[2] = 100
		expect("range copies an array", v, i+1)
	}
}
