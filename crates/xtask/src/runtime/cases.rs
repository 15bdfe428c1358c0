//! What is timed. These were chosen before any tuning: do not add or drop one because of its result.

/// Benchmarks of the standard library, by package. `text/template` has none, so its parser and the package that executes
/// it stand in; most of `strconv`'s are in `internal/strconv`.
pub const LIBRARY: &[(&str, &str)] = &[
    ("encoding/json", "CodeEncoder CodeDecoder CodeUnmarshal UnmarshalMap MarshalMap"),
    ("regexp", "Match/Easy1/32K Match/Medium/32K Match/Hard/1K OnePassShortA ReplaceAll Compile/Medium"),
    ("compress/flate", "Decode/Newton/Default/1e5 Encode/Newton/Default/1e5 Encode/Digits/Speed/1e5"),
    ("sort", "SortInt64K StableString1K SlicesSortInts SortString1K_Slice"),
    ("slices", "SortFuncStruct/Size1024 BinarySearchFloats/Size1024 Compact_Large/no_dup"),
    ("strconv", "Quote UnquoteHard"),
    ("internal/strconv", "Atof64RandomFloats AppendFloat/LongExp ParseInt/Pos/56bit AppendInt"),
    ("strings", "Fields/Mixed/4096 GenericMatch2 EqualFold/Tests SplitSingleByteSeparator ByteStringMatch"),
    ("math/big", "Hilbert GCD1000x1000/WithXY FloatString/1000 ScanPi"),
    ("image/png", "DecodeRGB DecodeNRGBAGradient EncodeNRGBA Paeth"),
    ("go/parser", "Parse ParseOnly"),
    ("text/template/parse", "ParseLarge ListString"),
    ("html/template", "EscapedExecute"),
    ("net/http", "ReadRequestChrome ServerFakeConnWithKeepAlive ServeMux HeaderWriteSubset ClientServer/h1"),
    ("runtime", "MapAccessHit/Key=int64/Elem=int64/len=65536 MapAccessHit/Key=string/Elem=string/len=64"),
    ("runtime", "MapAssignFillNoHint/Key=int32/Elem=int32/len=64 MapIter/Key=int64/Elem=int64/len=64"),
    ("runtime", "ChanProdCons100 ChanSync SelectUncontended Malloc16 MallocTypeInfo16 MallocLargeStruct"),
];

/// Chosen after tuning, to see whether it carries over.
pub const HELD_OUT: &[(&str, &str)] = &[
    ("compress/bzip2", "DecodeNewton"),
    ("crypto/mlkem", "KeyGen"),
    ("encoding/base64", "DecodeString/8192"),
    ("encoding/gob", "EndToEndByteBuffer"),
    ("encoding/xml", "Unmarshal"),
    ("fmt", "ManyArgs"),
    ("go/printer", "PrintFile"),
    ("image/jpeg", "DecodeBaseline"),
    ("index/suffixarray", "New/text=opticks/size=100K/bits=32"),
    ("time", "Parse"),
];

/// Our own, in `benchmarks/`.
pub const GENERICS: &[(&str, &str)] = &[("./generics", "Heap Sum HashSet Tree Iterators SortedKeys")];

/// Whole programs: the name, the package, and the arguments in `$GOROOT/src`.
pub const PROGRAMS: &[(&str, &str, &str)] = &[
    ("gofmt", "cmd/gofmt", "-l net crypto/tls go/types"),
    (
        "esbuild",
        "github.com/evanw/esbuild/cmd/esbuild",
        "--minify --sourcemap=inline --target=es2017 --log-level=error",
    ),
    ("gopher-lua", "./lua", ""),
    ("sqlite", "./sqlite", ""),
];
