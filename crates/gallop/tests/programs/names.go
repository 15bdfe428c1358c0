// Different functions have different symbols, even when a declared name looks like a closure's.
package main

//go:noinline
func once(yield func() bool) { yield() }

//go:noinline
func call(f func()) { f() }

var sum int

func func1() {
	for range once {
		sum += 100
	}
}

func main() {
	call(func() {
		for range once {
			sum++
		}
		for range once {
			sum += 10
		}
	})
	func1()
	if sum != 111 {
		panic(sum)
	}
}
