//! Checks that real programs built by gallop behave as they do when `go` builds them. Each check reports what it saw.

use crate::site::{Client, Response, Site};
use crate::subject::Subject;
use crate::tools::{self, Compiler, Tools};
use crate::{Filter, isolate, listing, process, releases};
use anyhow::{Context, Result, bail, ensure};
use pico_args::Arguments;
use rayon::prelude::*;
use std::net::SocketAddr;
use std::path::Path;
use std::process::Command;
use std::time::Instant;
use std::{fs, thread};
use walkdir::WalkDir;

/// Is given an empty folder, and returns what it measured.
type Check = fn(&Tools, &Path) -> Result<String>;

const CHECKS: [(&str, Check); 12] = [
    ("site", site_under_load),
    ("gofmt", gofmt_matches),
    ("go-list", go_lists_std),
    ("same-bytes", same_bytes),
    ("bare-goroot", bare_goroot),
    ("list-std", listing::std),
    ("list-cmd", listing::cmd),
    ("pinned-list", listing::pinned),
    ("pinned-esbuild", releases::esbuild),
    ("pinned-nats", releases::nats),
    ("pinned-caddy", releases::caddy),
    ("pinned-prometheus", releases::prometheus),
];

const REQUESTS: usize = 100_000;
const CONNECTIONS: usize = 64;

/// Every route of the site, with the status that it must give.
const ROUTES: [(&str, &str); 10] = [
    ("/", "200 OK"),
    ("/gaits/walk", "200 OK"),
    ("/gaits/gallop", "200 OK"),
    ("/gaits/%3Cpace%3E", "404 Not Found"),
    ("/api/ride?km=12", "200 OK"),
    ("/api/ride?km=42.195", "200 OK"),
    ("/api/ride?km=far", "400 Bad Request"),
    ("/static/site.css", "200 OK"),
    ("/static/horseshoe.svg", "200 OK"),
    ("/robots.txt", "200 OK"),
];

pub fn main(mut args: Arguments) -> Result<bool> {
    let tools = Tools::find(&mut args)?;
    let checks = Filter::from_rest(args)?.select(CHECKS, |check| check.0)?;
    isolate::after(|| {
        if checks.iter().any(|check| check.0.starts_with("pinned-")) {
            Subject::PINNED.iter().try_for_each(|subject| subject.download(&tools))?;
        }
        tools.build_gallop()
    })?;
    let mut passed = 0;
    for (name, check) in &checks {
        match check(&tools, tools::scratch_dir()?.path()) {
            Ok(measured) => {
                println!("ok   {name}: {measured}");
                passed += 1;
            }
            Err(error) => println!("FAIL {name}: {error:#}"),
        }
    }
    println!("{passed} of {} passed", checks.len());
    Ok(passed == checks.len())
}

/// With the collector running all the time, a wrong pointer map or a missing write barrier soon corrupts an answer.
fn site_under_load(tools: &Tools, dir: &Path) -> Result<String> {
    let program = Subject::Site.build(tools, Compiler::Gallop, dir)?;
    let want = answers_of(&mut tools.command(&Subject::Site.build(tools, Compiler::Go, dir)?))?;
    let site = Site::start(tools.command(&program).env("GOGC", "10"))?;
    let (address, want, start) = (site.address, &want[..], Instant::now());
    let loaded: Result<usize> = thread::scope(|scope| {
        let clients: Vec<_> = (0..CONNECTIONS).map(|first| scope.spawn(move || load(address, first, want))).collect();
        clients.into_iter().map(|client| client.join().expect("a client does not panic")).sum()
    });
    let seconds = start.elapsed().as_secs_f64();
    // If the site crashed, its log says more than the broken connections do.
    let logged = site.stop()?.matches(" msg=request ").count();
    let answered = loaded?;
    ensure!(logged == answered, "the site logged {logged} of {answered} requests");
    Ok(format!(
        "{answered} requests over {CONNECTIONS} connections with GOGC=10 in {seconds:.1} s, \
         each answered as by go's build, then a clean shutdown"
    ))
}

/// What a build of the site gives for each of [`ROUTES`].
fn answers_of(program: &mut Command) -> Result<Vec<Response>> {
    let site = Site::start(program)?;
    let mut client = Client::connect(site.address)?;
    let answer = |(path, status)| {
        let response = client.get(path).context(path)?;
        ensure!(response.status == status, "{path}: got {}, want {status}", response.status);
        Ok(response)
    };
    let answers = ROUTES.into_iter().map(answer).collect();
    site.stop()?;
    answers
}

/// Sends one connection's share of the requests, and returns their number.
fn load(address: SocketAddr, first: usize, want: &[Response]) -> Result<usize> {
    let mut client = Client::connect(address)?;
    let share = (first..REQUESTS).step_by(CONNECTIONS).len();
    for ((path, _), want) in ROUTES.iter().zip(want).cycle().skip(first).take(share) {
        let got = client.get(path).context(*path)?;
        let (got_head, want_head) = ((&got.status, &got.content_type), (&want.status, &want.content_type));
        ensure!(got_head == want_head, "{path}: got {got_head:?}, want {want_head:?}");
        if let Some(difference) = process::first_difference(&got.body, &want.body) {
            bail!("{path}: {difference}");
        }
    }
    Ok(share)
}

fn gofmt_matches(tools: &Tools, dir: &Path) -> Result<String> {
    let program = Subject::Gofmt.build(tools, Compiler::Gallop, dir)?;
    let mut files = Vec::new();
    for entry in WalkDir::new(tools.goroot.join("src")).sort_by_file_name() {
        let path = entry?.into_path();
        if path.extension().is_some_and(|extension| extension == "go") && path.is_file() {
            files.push(path);
        }
    }
    let rejected = files.par_iter().map(|file| {
        let want = process::output(tools.real("gofmt").arg(file), 60)?;
        let got = process::output(tools.command(&program).arg(file), 60)?;
        process::ensure_same(&got, &want).with_context(|| file.display().to_string())?;
        Ok(usize::from(!want.status.success()))
    });
    let rejected = rejected.sum::<Result<usize>>()?;
    ensure!(rejected < files.len(), "the real gofmt formats no file");
    Ok(format!("the same stdout, stderr and exit status on {} files, of which both reject {rejected}", files.len()))
}

fn go_lists_std(tools: &Tools, dir: &Path) -> Result<String> {
    let program = Subject::Go.build(tools, Compiler::Gallop, dir)?;
    // Each has its own cache, or one would read the other's index of the standard library.
    let list = |mut go: Command, cache: &str| {
        process::output(go.args(["list", "std"]).env("GOCACHE", dir.join(cache)).current_dir(dir), 120)
    };
    let want = list(tools.real("go"), "real-cache")?;
    ensure!(want.status.success(), "the real go failed: {}", process::shorten(&want.stderr));
    process::ensure_same(&list(tools.command(&program), "cache")?, &want)?;
    Ok(format!("the same {} packages", String::from_utf8_lossy(&want.stdout).lines().count()))
}

fn same_bytes(tools: &Tools, dir: &Path) -> Result<String> {
    let mut sizes = Vec::new();
    for subject in [Subject::Hello, Subject::Site, Subject::Go] {
        let build = |threads: &str| {
            let (program, mut gallop) = (dir.join(threads), tools.build(Compiler::Gallop));
            process::run_shown(subject.complete(tools, gallop.args(["-p", threads]), &program)?)?;
            subject.ensure_starts(tools, &program)?;
            anyhow::Ok(fs::read(program)?)
        };
        let (one, two) = (build("1")?, build("2")?);
        let same = one.iter().zip(&two).take_while(|(one, two)| one == two).count();
        ensure!(one == two, "{}: -p 1 and -p 2 differ from offset {same:#x}", subject.name());
        sizes.push(format!("{} ({} bytes)", subject.name(), one.len()));
    }
    Ok(format!("-p 1 and -p 2 agree on {}", sizes.join(", ")))
}

fn bare_goroot(tools: &Tools, dir: &Path) -> Result<String> {
    let (goroot, program) = (dir.join("goroot"), dir.join("site"));
    fs::create_dir(&goroot)?;
    let mut copy = Command::new("cp");
    copy.args(["-RL", "--no-preserve=mode", "--parents", "VERSION", "src", "pkg/include"]).arg(&goroot);
    process::run_shown(copy.current_dir(&tools.goroot))?;
    let mut gallop = tools.build(Compiler::Gallop);
    process::run_shown(Subject::Site.complete(tools, gallop.env("GOROOT", &goroot).env("PATH", ""), &program)?)?;
    let routes = answers_of(&mut tools.command(&program))?.len();
    Ok(format!("with only VERSION, src and pkg/include, and an empty PATH, the site builds and serves {routes} routes"))
}
