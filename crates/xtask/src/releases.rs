//! Builds the programs that `benchmarks/go.mod` pins, each with the flags of its own releases, and puts them to work.
//!
//! These run in a network namespace of their own, so fixed ports are free. The collector runs often, to find faults.

use crate::process;
use crate::server::{PATIENCE, Server};
use crate::subject::Subject;
use crate::tools::{Compiler, Tools};
use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

/// From esbuild's `Makefile`.
const ESBUILD_FLAGS: &[&str] = &["-ldflags=-s -w -buildid=", "-buildvcs=false", "-trimpath"];
/// From each one's `.goreleaser.yml`.
const NATS_FLAGS: &[&str] = &[
    "-trimpath",
    "-ldflags=-w -X 'github.com/nats-io/nats-server/v2/server.gitCommit=c0ffee1' \
     -X 'github.com/nats-io/nats-server/v2/server.serverVersion=v2.15.3'",
];
const CADDY_FLAGS: &[&str] = &["-trimpath", "-mod=readonly", "-ldflags=-s -w", "-tags=nobadger,nomysql,nopgx"];
/// From `.promu.yml`, without the tag `builtinassets`: it needs a web interface that npm builds, which the module lacks.
const PROMETHEUS_FLAGS: &[&str] = &[
    "-tags=netgo",
    "-ldflags=-X github.com/prometheus/common/version.Version=3.16.0 \
     -X github.com/prometheus/common/version.Revision=c0ffee1 -X github.com/prometheus/common/version.Branch=main \
     -X github.com/prometheus/common/version.BuildUser=user@host \
     -X github.com/prometheus/common/version.BuildDate=20270101-00:00:00",
];

fn build_command(
    tools: &Tools,
    compiler: Compiler,
    subject: Subject,
    flags: &[&str],
    program: &Path,
) -> Result<Command> {
    let mut command = tools.toolchain(compiler);
    subject.complete(tools, command.arg("build").args(flags).env("GALLOP_CACHE", "off"), program)?;
    Ok(command)
}

/// Builds with gallop, and checks the build information against what `go` plans to link. Gives a report too.
fn build(tools: &Tools, subject: Subject, flags: &[&str], dir: &Path) -> Result<(PathBuf, String)> {
    let (program, start) = (dir.join(format!("gallop-{}", subject.name())), Instant::now());
    process::run_shown(&mut build_command(tools, Compiler::Gallop, subject, flags, &program)?)?;
    let seconds = start.elapsed().as_secs_f64();
    subject.ensure_starts(tools, &program)?;

    let dry_run = build_command(tools, Compiler::Go, subject, &[flags, &["-n"]].concat(), &dir.join("planned"))?;
    let plan = process::output(&dry_run, 120)?.stderr;
    let quoted = plan.split(|&byte| byte == b'\n').find_map(|line| line.strip_prefix(b"modinfo "));
    let info = quoted.and_then(gallop_go_syntax::unquote).context("go plans no build information")?.as_bytes();
    let bytes = fs::read(&program)?;
    ensure!(bytes.windows(info.len()).any(|window| window == info), "the build information is not go's");
    Ok((program, format!("built in {seconds:.1} s ({} MB) with go's build information", bytes.len() >> 20)))
}

fn serve(tools: &Tools, program: &Path, args: &str, dir: &Path) -> Result<Server> {
    let mut command = tools.command(program);
    let homes = ["HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"].map(|name| (name, dir));
    Server::start(command.args(args.split(' ')).envs(homes).env("GOGC", "20").current_dir(dir))
}

fn connect(port: u16) -> Result<TcpStream> {
    let stream = TcpStream::connect(("127.0.0.1", port))?;
    stream.set_read_timeout(Some(PATIENCE))?;
    Ok(stream)
}

/// The body of a page that must be there.
fn get(port: u16, path: &str) -> Result<String> {
    let (mut stream, mut answer) = (connect(port)?, String::new());
    stream.write_all(format!("GET {path} HTTP/1.0\r\nHost: localhost\r\n\r\n").as_bytes())?;
    stream.read_to_string(&mut answer)?;
    let (head, body) = answer.split_once("\r\n\r\n").context("no body")?;
    ensure!(head.starts_with("HTTP/1.0 200"), "{path}: {}", process::shorten(answer.as_bytes()));
    Ok(body.to_owned())
}

pub fn esbuild(tools: &Tools, dir: &Path) -> Result<String> {
    let (ours, built) = build(tools, Subject::Esbuild, ESBUILD_FLAGS, dir)?;
    let theirs = dir.join("gc-esbuild");
    process::run_shown(&mut build_command(tools, Compiler::Go, Subject::Esbuild, ESBUILD_FLAGS, &theirs)?)?;
    let folder_of = |module: &str| {
        let mut list = tools.real("go");
        list.args(["list", "-m", "-f", "{{.Dir}}", module]).current_dir(Subject::Esbuild.source(tools).0);
        anyhow::Ok(PathBuf::from(process::stdout(&list, 60)?.trim_end()))
    };
    // esbuild's own TypeScript library, and Prometheus's web interface, in TypeScript, JSX and CSS.
    let projects = [
        (folder_of("github.com/evanw/esbuild")?, "lib/npm/node.ts --platform=node --target=es2017"),
        (folder_of("github.com/prometheus/prometheus")?, "web/ui/mantine-ui/src/main.tsx --format=esm --splitting"),
    ];
    let (mut files, mut size) = (0, 0);
    for (index, (project, args)) in projects.iter().enumerate() {
        let bundle = |program: &Path| {
            let (out, mut command) = (dir.join(format!("out{index}")), tools.command(program));
            command.args(args.split(' ')).args(["--bundle", "--minify", "--sourcemap", "--packages=external"]);
            command.args(["--loader:.svg=dataurl", "--loader:.ttf=file"]).arg(format!("--outdir={}", out.display()));
            process::stdout(command.env("GOGC", "20").current_dir(project), 120)?;
            let read = |entry: std::io::Result<fs::DirEntry>| {
                entry.and_then(|entry| Ok((entry.file_name(), fs::read(entry.path())?)))
            };
            let written: std::collections::BTreeMap<_, _> = fs::read_dir(&out)?.map(read).collect::<Result<_, _>>()?;
            fs::remove_dir_all(out)?;
            anyhow::Ok(written)
        };
        let (got, want) = (bundle(&ours)?, bundle(&theirs)?);
        ensure!(got == want && !want.is_empty(), "the bundles of {args} differ");
        files += want.len();
        size += want.values().map(Vec::len).sum::<usize>();
    }
    Ok(format!("{built}; bundles two projects to the same {files} files ({size} bytes) as gc's build"))
}

/// A client of NATS's text protocol, subscribed to `inbox`.
struct Nats(BufReader<TcpStream>);

impl Nats {
    const PORT: u16 = 4222;

    fn connect() -> Result<Nats> {
        let mut nats = Nats(BufReader::new(connect(Nats::PORT)?));
        ensure!(nats.line()?.contains(r#""git_commit":"c0ffee1""#), "the commit of -X is not announced");
        nats.send("CONNECT {\"verbose\":false}\r\nSUB inbox 1")?;
        Ok(nats)
    }

    fn send(&mut self, text: &str) -> Result<()> {
        Ok(self.0.get_mut().write_all(format!("{text}\r\n").as_bytes())?)
    }

    fn line(&mut self) -> Result<String> {
        let mut line = String::new();
        ensure!(self.0.read_line(&mut line)? > 0, "the server closed the connection");
        Ok(line.trim_end().into())
    }

    /// The next message, which must be one line.
    fn receive(&mut self) -> Result<String> {
        loop {
            match self.line()? {
                line if line.starts_with("MSG ") => return self.line(),
                line if line == "PING" => self.send("PONG")?,
                line => ensure!(line.starts_with("INFO "), "unexpected {line}"),
            }
        }
    }

    fn request(&mut self, subject: &str, body: &str) -> Result<String> {
        self.send(&format!("PUB {subject} inbox {}\r\n{body}", body.len()))?;
        let answer = self.receive()?;
        ensure!(!answer.contains(r#""error""#), "{subject}: {answer}");
        Ok(answer)
    }
}

pub fn nats(tools: &Tools, dir: &Path) -> Result<String> {
    const MESSAGES: usize = 20_000;
    const STORED: usize = 2_000;
    let (program, built) = build(tools, Subject::Nats, NATS_FLAGS, dir)?;
    let start = || {
        let mut server = serve(tools, &program, &format!("-a 127.0.0.1 -p {} -js -sd store", Nats::PORT), dir)?;
        let client = server.wait_for("listen", |_| Nats::connect())?;
        anyhow::Ok((server, client))
    };
    let (server, mut client) = start()?;
    let mut publisher = Nats(BufReader::new(connect(Nats::PORT)?));
    publisher.send("CONNECT {\"verbose\":false}")?;
    client.send("SUB news.* 2")?;
    let stream = r#"{"name":"S","subjects":["orders.>"],"storage":"file","compression":"s2"}"#;
    client.request("$JS.API.STREAM.CREATE.S", stream)?;
    for number in 0..MESSAGES {
        publisher.send(&format!("PUB news.{} {}\r\n{number}", number % 7, number.to_string().len()))?;
    }
    for number in 0..MESSAGES {
        ensure!(client.receive()? == number.to_string(), "message {number} is wrong");
    }
    for number in 1..=STORED {
        let receipt: Value =
            serde_json::from_str(&client.request(&format!("orders.{}", number % 9), &format!("order {number}"))?)?;
        ensure!(receipt["seq"] == number, "order {number}: {receipt}");
    }
    server.stop()?;

    let (server, mut client) = start()?;
    let consumer = r#"{"stream_name":"S","config":{"durable_name":"C","ack_policy":"none"}}"#;
    client.request("$JS.API.CONSUMER.CREATE.S.C", consumer)?;
    for number in 1..=STORED {
        ensure!(
            client.request("$JS.API.CONSUMER.MSG.NEXT.S.C", "1")? == format!("order {number}"),
            "order {number} is lost"
        );
    }
    server.stop()?;
    Ok(format!("{built}; relays {MESSAGES} messages in order, and JetStream keeps {STORED} across a restart"))
}

const CADDYFILE: &str = "{
	admin off
	default_bind 127.0.0.1
	auto_https disable_redirects
	skip_install_trust
}
https://localhost:8443 {
	tls internal
	encode gzip
	@sum expression `{query.n} != '' && int({query.n}) + 2 == 42`
	respond @sum \"forty-two over {http.request.proto}\"
	file_server {
		root files
	}
}
http://:8080 {
	handle_path /proxied/* {
		reverse_proxy 127.0.0.1:8443 {
			header_up Host localhost
			transport http {
				tls_server_name localhost
				tls_insecure_skip_verify
			}
		}
	}
	handle {
		templates
		file_server {
			root files
		}
	}
}
";

pub fn caddy(tools: &Tools, dir: &Path) -> Result<String> {
    const ROUNDS: usize = 200;
    let (program, built) = build(tools, Subject::Caddy, CADDY_FLAGS, dir)?;
    let text = String::from_iter((0..20_000).map(|number| format!("line {}\n", number * number)));
    fs::create_dir(dir.join("files"))?;
    fs::write(dir.join("files/big.txt"), &text)?;
    fs::write(dir.join("files/page.html"), r#"{{markdown "*hi*"}}{{add 1 2}}"#)?;
    fs::write(dir.join("Caddyfile"), CADDYFILE)?;
    let mut server = serve(tools, &program, "run --config Caddyfile", dir)?;
    server.wait_for("proxy", |_| get(8080, "/proxied/big.txt"))?;
    let pages = [
        ("/big.txt", text.as_str()),
        ("/proxied/big.txt", &text),
        ("/page.html", "<p><em>hi</em></p>\n3"),
        ("/proxied/?n=40", "forty-two over HTTP/2.0"),
    ];
    for (path, want) in pages.iter().cycle().take(pages.len() * ROUNDS) {
        let difference = process::first_difference(get(8080, path)?.as_bytes(), want.as_bytes());
        ensure!(difference.is_none(), "{path}: {}", difference.unwrap_or_default());
    }
    server.stop()?;
    Ok(format!(
        "{built}; serves files and templates, and proxies over TLS and HTTP/2, {} requests",
        pages.len() * ROUNDS
    ))
}

const PROMETHEUS_CONFIG: &str = "
global: {scrape_interval: 200ms}
scrape_configs: [{job_name: self, static_configs: [{targets: ['127.0.0.1:9090']}]}]
";

/// The value of a query that gives one sample.
fn query(expression: &str) -> Result<f64> {
    let answer: Value = serde_json::from_str(&get(9090, &format!("/api/v1/query?query={expression}"))?)?;
    Ok(answer["data"]["result"][0]["value"][1].as_str().with_context(|| format!("{expression}: {answer}"))?.parse()?)
}

pub fn prometheus(tools: &Tools, dir: &Path) -> Result<String> {
    const SCRAPES: &str = "sum_over_time(up[1h])";
    let (program, built) = build(tools, Subject::Prometheus, PROMETHEUS_FLAGS, dir)?;
    fs::write(dir.join("prometheus.yml"), PROMETHEUS_CONFIG)?;
    let start = || serve(tools, &program, "--web.listen-address=127.0.0.1:9090", dir);
    let mut server = start()?;
    let scrapes = server
        .wait_for("scrape itself", |_| Some(query(SCRAPES)?).filter(|count| *count >= 10.0).context("too few"))?;
    let series = query("count({job='self'})")?;
    ensure!(series > 200.0, "only {series} series");
    ensure!(query("prometheus_build_info{version='3.16.0',revision='c0ffee1'}")? == 1.0, "the version of -X is wrong");
    ensure!(query("sum(rate(prometheus_http_requests_total{handler='/metrics'}[1m]))")? > 0.0, "no rate of scrapes");
    ensure!(query("sqrt(vector(2^10))*1.5-max(up)")? == 47.0, "the arithmetic is wrong");
    server.stop()?;

    let mut server = start()?;
    ensure!(server.wait_for("answer", |_| query(SCRAPES))? >= scrapes, "samples are lost after a restart");
    server.stop()?;
    Ok(format!("{built}; scrapes {series} series from itself, answers queries, and replays its log after a restart"))
}
