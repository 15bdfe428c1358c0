package probe

import (
	"flag"
	"os"
	"strings"
	"testing"
)

var stamp = "unset"

func TestMain(m *testing.M) {
	flag.String("name", "", "")
	flag.String("other", "", "")
	m.Run()
}

func TestArguments(t *testing.T) {
	for _, arg := range os.Args[1:] {
		if !strings.HasPrefix(arg, "-test.testlogfile=") {
			t.Log(arg)
		}
	}
	t.Log("stamp", stamp, testing.Testing(), os.Getenv("PWD"), os.Getenv("PATH"), os.Getenv("VIA"))
}

func TestInputs(t *testing.T) {
	input, _ := os.ReadFile("input")
	_, err := os.Stat("looked-for")
	t.Log(string(input), err, os.Getenv("READ"), stamp)
}
