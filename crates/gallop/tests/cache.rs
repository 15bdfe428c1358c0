//! Whatever has happened to the cache, a build from it equals a cold build byte for byte.
//!
//! `CACHE_ROUNDS` sets the number of edits, and a quarter of it that of kills and of damaged caches; `CACHE_SEED` picks
//! others.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant, SystemTime};
use tempfile::TempDir;

/// After this long, a file may be known by its size and times.
const SETTLING: Duration = Duration::from_millis(2100);

/// The fixture. `«name»` stands for the current choice of that knob.
const FILES: [(&str, &str); 8] = [
    ("go.mod", "module fixture\n\ngo «go line»\n"),
    ("base/data/a.txt", "«embedded text»"),
    ("base/mode_on.go", "//go:build special\n\npackage base\n\nconst Mode = 1\n"),
    ("base/mode_off.go", "//go:build !special\n\npackage base\n\nconst Mode = 2\n"),
    (
        "base/sum_amd64.s",
        "#include \"go_asm.h\"\n#include \"sum.h\"\nTEXT ·Sum(SB), 4, $0-8\n\tMOVQ $(const_Limit+Item_Count+BIAS), AX\n\tMOVQ AX, ret+0(FP)\n\tRET\n",
    ),
    ("base/sum.h", "#define BIAS «header»\n"),
    (
        "base/base.go",
        r#"package base

import "embed"

//go:embed data
var Data embed.FS

const Limit = «constant»

func Sum() int

//go:noinline
func Large(p *Item) int {
	// This comment makes the body too long to be evaluated in an initialiser, so that nothing but what escapes from it
	// matters to the packages that import this one, as long as it keeps its number of lines.
	«large body»
	return p.Count
}

var Sink *Item

type Item struct {
	«layout»
	Count int `«tag»`
}

func (i Item) Weight() int { return i.Count * «method» }
«more methods»

func Small(n int) int { return n + «inlined body» }

func Make(n int) *Item { return &Item{Count: n + «static call»} }

func Best[T interface{ Weight() int }](items []T) any {
	type box struct{ value T }
	best := items[0]
	for _, item := range items {
		if item.Weight() «generic body» best.Weight() {
			best = item
		}
	}
	return box{best}
}

func Loops() int {
	var last func() int
	for i := 0; i < 1; i++ {
		last = func() int { return i }
	}
	return last()
}
"#,
    ),
    (
        "mid/mid.go",
        r#"package mid

import "fixture/base"

type Key struct {
	base.Item
	«type argument»
}

var First = base.Make(1)

var Fresh = func() any { return new([77]*Key) }

func Work(n int) int {
	item := base.Item{Count: base.Small(n)}
	return base.Large(&item) + base.Limit + base.Mode + «importer body»
}
"#,
    ),
];

const MAIN: &str = r#"package main

import (
	"fixture/base"
	"fixture/mid"
	"slices"
)

type local struct{ «own type» }

func (local) Weight() int { return 1 }

var kept []any

func main() {
	keys := make([]mid.Key, 3)
	slices.SortFunc(keys, func(a, b mid.Key) int { return a.Count - b.Count })
	kept = append(kept, base.Best(keys), base.Best([]local{{}}), &keys[0], map[mid.Key]local{}, mid.Fresh(), keys[0].Weight)
	entries, _ := base.Data.ReadDir("data")
	total := mid.Work(len(entries)) + mid.First.Count + base.Sum() + base.Loops()
	«main body»
	println(total)
}
"#;

const KNOBS: [(&str, &[&str]); 17] = [
    ("go line", &["1.26", "1.21"]),
    ("embedded text", &["one", "two", ""]),
    ("embedded file", &["", "b.txt", "c.txt"]),
    ("build tags", &["", "special"]),
    ("header", &["1", "2"]),
    ("constant", &["10", "11", "1 << 40"]),
    ("large body", &["p.Count++", "p.Count--", "Sink = p", "p.Count++\n\tp.Count *= 2", "type t int; Sink = nil"]),
    ("layout", &["", "Name string", "Next *Item", "Pad [40]byte"]),
    ("tag", &["a", "b"]),
    ("method", &["2", "3"]),
    ("more methods", &["", "func (i *Item) Reset() int { return 0 }", "func (i Item) Reset() int { return 7 }"]),
    ("inlined body", &["1", "2", "Large(Sink0())*0 }\n\nfunc Sink0() *Item { return new(Item)"]),
    ("static call", &["1", "2"]),
    ("generic body", &["<", ">"]),
    ("type argument", &["", "Label string", "Ratio float64"]),
    ("importer body", &["1", "2"]),
    ("own type", &["", "p *int"]),
];

const MAIN_BODIES: [&str; 4] = [
    "total++",
    "total--",
    "if r, ok := kept[2].(interface{ Reset() int }); ok { total += r.Reset() }",
    "total += kept[2].(interface{ Weight() int }).Weight()",
];

struct Fixture {
    dir: TempDir,
    /// One for each knob, and one for the body of `main`.
    choices: Vec<usize>,
    random: u64,
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

fn rounds() -> u64 {
    setting("CACHE_ROUNDS", 32)
}

impl Fixture {
    fn new() -> Fixture {
        let fixture = Fixture {
            dir: TempDir::new().unwrap(),
            choices: vec![0; KNOBS.len() + 1],
            random: setting("CACHE_SEED", 1),
        };
        fixture.write();
        fixture
    }

    fn below(&mut self, limit: usize) -> usize {
        self.random = self.random.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.random >> 33) as usize % limit
    }

    fn knobs() -> impl Iterator<Item = (&'static str, &'static [&'static str])> {
        KNOBS.into_iter().chain([("main body", &MAIN_BODIES[..])])
    }

    fn choice(&self, knob: &str) -> &'static str {
        Fixture::knobs()
            .zip(&self.choices)
            .find(|((name, _), _)| *name == knob)
            .map(|((_, values), &at)| values[at])
            .unwrap()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    /// Every file always has the same time of modification, and many edits keep its size.
    fn write(&self) {
        _ = fs::remove_dir_all(self.path("src/base/data"));
        let extra = format!("base/data/{}", self.choice("embedded file"));
        for (name, template) in
            FILES.into_iter().chain([("main.go", MAIN), (&extra, "extra")]).filter(|file| !file.0.ends_with('/'))
        {
            let text = Fixture::knobs()
                .fold(template.to_owned(), |text, (knob, _)| text.replace(&format!("«{knob}»"), self.choice(knob)));
            let path = self.path("src").join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(&path, text).unwrap();
            File::open(path).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        }
    }

    fn edit(&mut self) -> &'static str {
        let knob = self.below(self.choices.len());
        let (name, values) = Fixture::knobs().nth(knob).unwrap();
        self.choices[knob] = (self.choices[knob] + 1 + self.below(values.len() - 1)) % values.len();
        self.write();
        name
    }

    fn command(&self, cache: &str, output: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_gallop"));
        command.args(["build", "-v", "-tags", self.choice("build tags"), "-o"]).arg(self.path(output));
        command
            .current_dir(self.path("src"))
            .env("GALLOP_CACHE", self.path(cache))
            .env("GALLOP_FALLBACK", "off")
            .stderr(Stdio::piped());
        command
    }

    /// The executable, and the packages that were compiled.
    fn build(&self, cache: &str) -> (Vec<u8>, String) {
        let output = self.command(cache, "out").output().unwrap();
        let printed = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "{printed}");
        (fs::read(self.path("out")).unwrap(), printed)
    }

    fn cold(&self) -> Vec<u8> {
        _ = fs::remove_dir_all(self.path("empty"));
        assert!(self.command("empty", "cold").output().unwrap().status.success());
        fs::read(self.path("cold")).unwrap()
    }

    fn assert_fresh(&self, after: &str) {
        assert!(self.cold() == self.build("cache").0, "stale after {after}, with choices {:?}", self.choices);
        assert!(Command::new(self.path("out")).output().unwrap().status.success());
    }

    fn entries(&self) -> Vec<PathBuf> {
        let mut entries: Vec<_> =
            fs::read_dir(self.path("cache")).unwrap().map(|entry| entry.unwrap().path()).collect();
        entries.sort();
        entries
    }
}

#[test]
fn after_random_edits() {
    let mut fixture = Fixture::new();
    fixture.assert_fresh("nothing");
    for _ in 0..rounds() {
        let edit = fixture.edit();
        fixture.assert_fresh(edit);
    }
}

#[test]
fn an_edit_stops_at_its_package_unless_importers_can_tell() {
    let mut fixture = Fixture::new();
    fixture.build("cache");
    assert_eq!(fixture.build("cache").1, "");
    let large_body = KNOBS.iter().position(|knob| knob.0 == "large body").unwrap();
    for (choice, compiled) in [(1, "fixture/base\n"), (2, "fixture/base\nfixture/mid\nfixture\n")] {
        fixture.choices[large_body] = choice;
        fixture.write();
        assert_eq!(fixture.build("cache").1, compiled);
        fixture.assert_fresh("a change of body");
    }
}

#[test]
fn an_output_is_written_again_only_if_something_has_changed() {
    let fixture = Fixture::new();
    // Until then an embedded file cannot be known by its times.
    std::thread::sleep(SETTLING);
    let (whole, inode) = (fixture.build("cache").0, || fs::metadata(fixture.path("out")).unwrap().ino());
    let first = inode();
    for _ in 0..2 {
        fixture.build("cache");
        assert_eq!(inode(), first);
    }
    fs::write(fixture.path("out"), &whole[..whole.len() / 2]).unwrap();
    assert!(fixture.build("cache").0 == whole);
    fs::write(fixture.path("src/base/data/a.txt"), "two").unwrap();
    std::thread::sleep(SETTLING);
    fixture.assert_fresh("a change of an embedded file");
    assert!(fixture.command("cache", "out").arg("-trimpath").output().unwrap().status.success());
    assert!(fs::read(fixture.path("out")).unwrap() != fixture.cold());
}

#[test]
fn after_an_edit_of_a_vendored_file_that_keeps_its_size_and_time() {
    let fixture = Fixture::new();
    let write = |name: &str, text: &str| {
        let path = fixture.path("src").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        File::open(path).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    };
    write("go.mod", "module fixture\n\ngo 1.26\n\nrequire x.test/dep v1.0.0\n");
    write("vendor/modules.txt", "# x.test/dep v1.0.0\n## explicit; go 1.26\nx.test/dep\n");
    write("vendor/x.test/dep/dep.go", "package dep\n\nfunc F() int { return 1 }\n");
    write("dep.go", "package main\n\nimport \"x.test/dep\"\n\nfunc init() { println(dep.F()) }\n");
    std::thread::sleep(SETTLING);
    fixture.build("cache");
    write("dep.go", "package main\n\nimport \"x.test/dep\"\n\nfunc init() { println(dep.F(), 0) }\n");
    fixture.assert_fresh("an edit of its importer");
    write("vendor/x.test/dep/dep.go", "package dep\n\nfunc F() int { return 2 }\n");
    fixture.assert_fresh("an edit");
}

#[test]
fn after_kills() {
    let mut fixture = Fixture::new();
    let start = Instant::now();
    fixture.cold();
    let whole = start.elapsed();
    for round in 0..rounds() / 4 {
        fixture.edit();
        if round % 2 == 0 {
            _ = fs::remove_dir_all(fixture.path("cache"));
        }
        _ = fs::remove_file(fixture.path("killed"));
        let mut child = fixture.command("cache", "killed").spawn().unwrap();
        // The cache is written towards the end, and a warm build is short.
        let share = if round % 2 == 0 { 50 + fixture.below(60) } else { fixture.below(40) };
        std::thread::sleep(whole * share as u32 / 100 + Duration::from_micros(fixture.below(1000) as u64));
        child.kill().unwrap();
        child.wait().unwrap();
        fixture.assert_fresh("a kill");
        let whole_or_absent =
            fs::read(fixture.path("killed")).map_or(true, |left| left == fs::read(fixture.path("out")).unwrap());
        assert!(whole_or_absent, "a killed build left half an executable");
    }
}

#[test]
fn after_damage() {
    let mut fixture = Fixture::new();
    fixture.build("cache");
    for _ in 0..rounds() / 4 {
        let entries = fixture.entries();
        for path in &entries {
            let mut bytes = fs::read(path).unwrap();
            let at = fixture.below(bytes.len().max(1));
            match fixture.below(16) {
                0 => bytes.truncate(at),
                1 => bytes.iter_mut().skip(at).take(1).for_each(|byte| *byte ^= 0x10),
                2 => bytes = fs::read(&entries[fixture.below(entries.len())]).unwrap_or_default(),
                3 => {
                    fs::remove_file(path).unwrap();
                    continue;
                }
                _ => continue,
            }
            fs::write(path, bytes).unwrap();
        }
        fixture.assert_fresh("damage");
        fixture.edit();
    }
}

#[test]
fn after_losing_any_one_entry() {
    let fixture = Fixture::new();
    let whole = fixture.build("cache").0;
    for entry in fixture.entries() {
        let kept = fs::read(&entry).unwrap();
        fs::remove_file(&entry).unwrap();
        fs::remove_file(fixture.path("out")).unwrap();
        assert!(fixture.build("cache").0 == whole);
        fs::write(entry, kept).unwrap();
    }
}

#[test]
fn beside_seven_others() {
    let mut fixture = Fixture::new();
    for _ in 0..2 {
        let outputs: Vec<String> = (0..8).map(|number| format!("out{number}")).collect();
        let children: Vec<_> = outputs.iter().map(|output| fixture.command("cache", output).spawn().unwrap()).collect();
        assert!(children.into_iter().all(|child| child.wait_with_output().unwrap().status.success()));
        let cold = fixture.cold();
        assert!(outputs.iter().all(|output| fs::read(fixture.path(output)).unwrap() == cold));
        fixture.assert_fresh("concurrent builds");
        fixture.edit();
    }
}

#[test]
fn with_a_cache_that_cannot_be_written() {
    let fixture = Fixture::new();
    fs::write(fixture.path("file"), "").unwrap();
    assert!(fixture.build("file/cache").0 == fixture.cold());
}
