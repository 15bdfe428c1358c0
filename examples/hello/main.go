// Hello is the smallest program that uses fmt.
package main

import "fmt"

func main() {
	fmt.Println("Hello, world!")
}
