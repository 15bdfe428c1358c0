// Pointers in frames, closures, maps and channels stay right while the collector runs and stacks move.
package main

import (
	"runtime"
	"runtime/debug"
	"strconv"
	"sync"
	"testing"
)

type node struct {
	left, right *node
	label       string
	extra       any
}

func grow(depth int) *node {
	if depth == 0 {
		return nil
	}
	return &node{grow(depth - 1), grow(depth - 1), strconv.Itoa(depth * 1000), []int{depth}}
}

func (n *node) sum() int {
	if n == nil {
		return 0
	}
	value, _ := strconv.Atoi(n.label)
	return value/1000 + n.extra.([]int)[0] + n.left.sum() + n.right.sum()
}

// descend keeps pointers into its own frames while the stack is copied under it.
func descend(depth int, parent *[3]*int) int {
	local := depth
	frame := [3]*int{&local, new(depth), parent[0]}
	if depth == 0 {
		runtime.GC()
		return 0
	}
	return descend(depth-1, &frame) + *frame[0] - *frame[1] + *frame[2] - depth
}

func main() {
	debug.SetGCPercent(1)
	var group sync.WaitGroup
	results := make(chan [2]int, 8)
	for range cap(results) {
		group.Go(func() {
			trees, total := map[string]*node{}, 0
			for i := range 200 {
				trees[strconv.Itoa(i%7)] = grow(8)
				total += trees[strconv.Itoa(i%7)].sum()
			}
			results <- [2]int{total, descend(3000, &[3]*int{new(3001)})}
		})
	}
	group.Wait()
	close(results)
	for result := range results {
		if result != [2]int{200 * 1004, 3000} {
			println("wrong totals", result[0], result[1])
		}
	}

	key, table := []byte("key"), map[string]int{"key": 1}
	allocations := testing.AllocsPerRun(10, func() {
		buffer := make([]byte, 0, 64)
		buffer = strconv.AppendInt(buffer, int64(table[string(key)]), 10)
		leaf := &node{label: "1" + string(buffer)}
		defer func() { table["key"] = len(leaf.label) }()
	})
	if allocations != 0 {
		println("values that stay in the function were allocated")
	}
}
