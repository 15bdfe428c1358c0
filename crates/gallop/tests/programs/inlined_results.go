// What is known about the results of an inlined call holds only after the call.
package main

//go:noinline
func now(f func() int) int { return f() }

var early int

func constant() (n int) {
	early = now(func() int { return n })
	return 5
}

//go:noinline
func keep(f func() int) func() int { return f }

// These return closures over a variable that outlasts the loop that it was declared in.
func counter() (func(), func() int) {
	for {
		n := 0
		return func() { n++ }, func() int { return n }
	}
}

func cell() func(*int) *int {
	for {
		var held *int
		return func(p *int) *int { held, p = p, held; return p }
	}
}

func cellAfterLabel(tries int) func(*int) *int {
again:
	var held *int
	if tries--; tries > 0 {
		goto again
	}
	return func(p *int) *int { held, p = p, held; return p }
}

func expect(what string, got, want int) {
	if got != want {
		println(what, "gave", got, "and not", want)
	}
}

func main() {
	expect("the result", constant(), 5)
	expect("the result before the return", early, 0)

	step, read := counter()
	var readers []func() int
	for range 3 {
		step()
		readers = append(readers, keep(func() int { return read() }))
	}
	expect("a shared variable", readers[0](), 3)

	first := cell()
	for i := range 3 {
		x := i
		if old := first(&x); old != nil {
			expect("a variable of the last iteration", *old, i-1)
		}
	}
	second := cellAfterLabel(2)
	for i := range 3 {
		x := i
		if old := second(&x); old != nil {
			expect("a variable of the last iteration, after a label", *old, i-1)
		}
	}
}
