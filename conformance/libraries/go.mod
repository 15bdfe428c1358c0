// Pins the libraries whose tests `cargo xtask conformance` runs: each direct requirement is one.
// Nothing here imports them, so `go mod tidy` would drop them. After changing a version, complete
// go.sum with `go list -mod=mod -deps -test MODULE/...`.
module conformance

go 1.26.0

require (
	github.com/bytedance/sonic v1.15.5
	github.com/json-iterator/go v1.1.12
	github.com/klauspost/compress v1.20.5
	github.com/samber/lo v1.33.0
	github.com/spf13/cobra v1.10.2
	github.com/stretchr/testify v1.12.1
	github.com/tetratelabs/wazero v1.12.0
	github.com/yuin/goldmark v1.8.7
	go.etcd.io/bbolt v1.5.0
	golang.org/x/crypto v0.60.0
	golang.org/x/sys v0.50.0
	golang.org/x/text v0.44.0
	gonum.org/v1/gonum v0.17.0
	google.golang.org/protobuf v1.36.12
	modernc.org/sqlite v1.63.0
)

require github.com/bytedance/sonic/loader v0.5.3 // indirect
