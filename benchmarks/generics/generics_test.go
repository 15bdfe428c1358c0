// Package generics measures common kinds of generic code. gc shares one body among type arguments of the same shape, and
// calls their methods through a dictionary; gallop compiles a body for each.
package generics

import (
	"cmp"
	"iter"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

const size = 1000

type task struct{ due, id int }

func (t *task) Less(other *task) bool { return t.due < other.due }

type point struct{ x, y float64 }

func (p point) Add(q point) point { return point{p.x + q.x, p.y + q.y} }

type id uint64

func (i id) Hash() uint64 { return uint64(i) * 0x9e3779b97f4a7c15 >> 32 }

func numbers() []int { return rand.New(rand.NewPCG(1, 2)).Perm(size) }

func expect[T comparable](b *testing.B, got, want T) {
	if got != want {
		b.Fatalf("got %v, want %v", got, want)
	}
}

type heap[T interface{ Less(T) bool }] []T

func (h *heap[T]) push(item T) {
	s := append(*h, item)
	for i := len(s) - 1; i > 0 && s[i].Less(s[(i-1)/2]); i = (i - 1) / 2 {
		s[i], s[(i-1)/2] = s[(i-1)/2], s[i]
	}
	*h = s
}

func (h *heap[T]) pop() T {
	s, top := *h, (*h)[0]
	s[0], s = s[len(s)-1], s[:len(s)-1]
	for i, child := 0, 1; child < len(s); i, child = child, 2*child+1 {
		if child+1 < len(s) && s[child+1].Less(s[child]) {
			child++
		}
		if !s[child].Less(s[i]) {
			break
		}
		s[i], s[child] = s[child], s[i]
	}
	*h = s
	return top
}

func BenchmarkHeap(b *testing.B) {
	var tasks []*task
	for i, due := range numbers() {
		tasks = append(tasks, &task{due, i})
	}
	var h heap[*task]
	for b.Loop() {
		for _, t := range tasks {
			h.push(t)
		}
		for due := range size {
			expect(b, h.pop().due, due)
		}
	}
}

func sum[T interface{ Add(T) T }](items []T) (total T) {
	for _, item := range items {
		total = total.Add(item)
	}
	return total
}

func BenchmarkSum(b *testing.B) {
	points := slices.Repeat([]point{{1, 2}}, size)
	for b.Loop() {
		expect(b, sum(points), point{size, 2 * size})
	}
}

type hashable interface {
	comparable
	Hash() uint64
}

// A set is an open hash table that never holds the zero key.
type set[K hashable] [4 * size]K

func (s *set[K]) add(key K) (added bool) {
	var free K
	for i := key.Hash(); ; i++ {
		switch slot := &s[i%uint64(len(s))]; *slot {
		case key:
			return false
		case free:
			*slot = key
			return true
		}
	}
}

func BenchmarkHashSet(b *testing.B) {
	keys, s := numbers(), new(set[id])
	for b.Loop() {
		clear(s[:])
		distinct := 0
		for _, key := range keys {
			if s.add(id(key/2 + 1)) {
				distinct++
			}
		}
		expect(b, distinct, size/2)
	}
}

type tree[K cmp.Ordered, V any] struct {
	key         K
	value       V
	left, right *tree[K, V]
}

func find[K cmp.Ordered, V any](at **tree[K, V], key K) **tree[K, V] {
	for *at != nil {
		switch cmp.Compare(key, (*at).key) {
		case -1:
			at = &(*at).left
		case 1:
			at = &(*at).right
		default:
			return at
		}
	}
	return at
}

func BenchmarkTree(b *testing.B) {
	var root *tree[int, int]
	keys := numbers()
	for i, key := range keys {
		*find(&root, key) = &tree[int, int]{key: key, value: i}
	}
	for b.Loop() {
		for i, key := range keys {
			expect(b, (*find(&root, key)).value, i)
		}
	}
}

func filter[T any](items iter.Seq[T], keep func(T) bool) iter.Seq[T] {
	return func(yield func(T) bool) {
		for item := range items {
			if keep(item) && !yield(item) {
				return
			}
		}
	}
}

func transform[T, U any](items iter.Seq[T], change func(T) U) iter.Seq[U] {
	return func(yield func(U) bool) {
		for item := range items {
			if !yield(change(item)) {
				return
			}
		}
	}
}

func BenchmarkIterators(b *testing.B) {
	items := numbers()
	for b.Loop() {
		total := 0
		small := filter(slices.Values(items), func(n int) bool { return n < 100 })
		for n := range transform(small, func(n int) int { return 2 * n }) {
			total += n
		}
		expect(b, total, 9900)
	}
}

func BenchmarkSortedKeys(b *testing.B) {
	positions := maps.Collect(slices.All(numbers()))
	for b.Loop() {
		expect(b, slices.Sorted(maps.Keys(positions))[size-1], size-1)
	}
}
