// Type descriptors, itabs and pruned methods, as reflection and assertions see them.
package main

import (
	"fmt"
	"io"
	"reflect"
	"strings"
	"text/template"
)

func expect(got any, want string) {
	if text := fmt.Sprint(got); text != want {
		fmt.Printf("got %s, want %s\n", text, want)
	}
}

type Pair[K comparable, V any] struct {
	Key   K `json:"key"`
	value V
}

type Set[T comparable] = map[T]struct{}

type base struct{ id int }

func (b base) ID() int       { return b.id }
func (b *base) Set(id int)   { b.id = id }
func (b base) hidden() error { return nil }

type derived struct {
	*base
	io.Reader
}

func local[T any]() any {
	type inner struct{}
	return inner{}
}

func describe[T any](value T) string {
	switch any(value).(type) {
	case nil:
		return "nil"
	case int, int8, int16, int32, int64:
		return "integer"
	case interface{ hidden() error }:
		return "hidden"
	case T:
		return "itself"
	}
	return "other"
}

func main() {
	expect(reflect.TypeOf(Pair[string, *template.Template]{}), "main.Pair[string,*text/template.Template]")
	expect(reflect.TypeOf(Pair[int, int]{}).Field(0).Tag, `json:"key"`)
	expect(reflect.TypeOf(Set[byte]{}), "map[uint8]struct {}")
	expect(reflect.TypeOf(func(chan<- int, ...any) (a, b error) { return }), "func(chan<- int, ...interface {}) (error, error)")
	expect(reflect.SliceOf(reflect.TypeOf(base{})) == reflect.TypeOf([]base{}), "true")
	expect(local[int]() == local[string](), "false")
	expect([]string{describe[any](nil), describe(int8(1)), describe(derived{}), describe("")}, "[nil integer hidden itself]")

	value := derived{&base{1}, strings.NewReader("text")}
	reflect.ValueOf(value).MethodByName("Set").Call([]reflect.Value{reflect.ValueOf(7)})
	var out strings.Builder
	template.Must(template.New("").Parse("{{.ID}}")).Execute(&out, value)
	expect(out.String(), "7")
	text, _ := io.ReadAll(value)
	expect(string(text), "text")

	type key struct {
		name string
		_    int
		any
		at [2]float32
	}
	table := map[key]int{{name: "a", any: 1}: 1}
	expect(reflect.ValueOf(table).MapIndex(reflect.ValueOf(key{name: "a", any: 1})), "1")
	defer func() { expect(recover(), "runtime error: hash of unhashable type []int") }()
	table[key{any: []int{}}]++
}
