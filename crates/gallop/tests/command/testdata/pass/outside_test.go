package pass_test

import (
	"fmt"
	"m/pass"
)

func ExampleDouble() {
	fmt.Println(pass.Double(4))
	// Output: 8
}
