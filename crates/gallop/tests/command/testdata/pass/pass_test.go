package pass

import "testing"

func TestNested(t *testing.T) {
	t.Attr("key", "a <value>")
	t.Log("two\nlines")
	t.Run("outer", func(t *testing.T) {
		t.Run("inner 語", func(t *testing.T) { t.Log(Double(2)) })
		t.Run("skipped", func(t *testing.T) { t.Skip("why") })
	})
}

func TestParallel(t *testing.T) {
	if testing.Short() {
		t.Skip()
	}
	t.Run("sub", func(t *testing.T) { t.Parallel() })
}

func FuzzDouble(f *testing.F) {
	f.Add(3)
	f.Fuzz(func(t *testing.T, n int) { t.Log(Double(n)) })
}

func BenchmarkDouble(b *testing.B) {
	for b.Loop() {
		Double(1)
	}
	b.ReportMetric(1, "ns/op")
}
