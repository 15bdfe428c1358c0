// Command lua runs a script of common workloads in gopher-lua, and prints their results.
package main

import (
	_ "embed"
	"log"

	lua "github.com/yuin/gopher-lua"
)

//go:embed work.lua
var script string

func main() {
	state := lua.NewState(lua.Options{RegistrySize: 1 << 17})
	defer state.Close()
	if err := state.DoString(script); err != nil {
		log.Fatal(err)
	}
}
