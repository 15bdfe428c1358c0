package fail

import (
	"flag"
	"fmt"
	"os"
	"syscall"
	"testing"
	"time"
)

var how = flag.String("how", "", "how TestEnds ends the process")

func TestFails(t *testing.T) {
	fmt.Fprintln(os.Stderr, "--- PASS: TestImagined (0.00s)")
	fmt.Print("an open line \xff")
	t.Run("sub", func(t *testing.T) { t.Error("wrong") })
}

func TestEnds(t *testing.T) {
	switch *how {
	case "exit0":
		os.Exit(0)
	case "silent":
		os.Exit(3)
	case "open":
		fmt.Print("last words")
		os.Exit(3)
	case "kill":
		fmt.Println("killed next")
		syscall.Kill(os.Getpid(), syscall.SIGKILL)
		fallthrough
	case "hang":
		time.Sleep(time.Hour)
	}
}

func Example() {
	fmt.Println("got")
	// Output: wanted
}
