// As with gc, every variable of size zero outside a frame has one address.
package main

var (
	first  struct{}
	middle int64
	last   [0]*int
	fresh  any
)

//go:noinline
func same[T any](p *T) bool {
	fresh = new(T)
	return fresh.(*T) == p
}

func main() {
	if !same(&first) || same(&middle) || !same(&last) {
		panic("a variable is in the wrong place")
	}
}
