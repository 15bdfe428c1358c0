// A value that is too large for registers is still a value: it does not change once it has been evaluated.
package main

type Node struct {
	kids []Node
	pad  [12]int
}

type Big [12]int

var leaked *Big

func leak() (r Big) {
	leaked = &r
	r[0] = 1
	return
}

//go:noinline
func change() int {
	leaked[0] = 99
	return 0
}

//go:noinline
func first(b Big, _ int) int { return b[0] }

func fails() (b Big) {
	defer func() { recover() }()
	b[0] = 1
	var p *int
	return Big{5, *p}
}

func expect(what string, got, want int) {
	if got != want {
		println(what, "gave", got, "and not", want)
	}
}

func main() {
	n := new(Node)
	for i := range 4 {
		n.kids = append(n.kids, *n)
		expect("appending a node to itself", len(n.kids[i].kids), i)
	}
	var local Node
	local.kids = append(local.kids, local)
	expect("appending a variable to itself", len(local.kids[0].kids), 0)

	nodes := make([]Node, 1)
	nodes[0].kids = nodes[:0]
	nodes[0].kids = append(nodes[0].kids, Node{})
	expect("appending over the slice itself", len(nodes[0].kids), 1)

	expect("a named result that changes after the return", first(leak(), change()), 1)
	expect("a literal that panics half way", fails()[0], 1)
}
