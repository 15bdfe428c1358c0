//! What `make demo` shows: gallop builds the example site, and the site serves a page.

use crate::site::{Client, Site};
use crate::subject::Subject;
use crate::tools::{self, Compiler, Tools};
use anyhow::{Context, Result, ensure};
use pico_args::Arguments;
use std::fs;
use std::time::Instant;

pub fn main(mut args: Arguments) -> Result<bool> {
    let tools = Tools::find(&mut args)?;
    ensure!(args.finish().is_empty(), "demo takes no option but --gallop");
    tools.build_gallop()?;

    println!("Building examples/site, with the runtime and standard library of {}, from source", tools.go_version);
    let start = Instant::now();
    let program = Subject::Site.build(&tools, Compiler::Gallop, &tools::state_dir()?)?;
    let seconds = start.elapsed().as_secs_f64();

    let site = Site::start(&mut tools.command(&program))?;
    let page = Client::connect(site.address)?.get("/")?;
    ensure!(page.status == "200 OK", "the site answered {}", page.status);
    let html = String::from_utf8(page.body)?;
    let title = html.split_once("<title>").and_then(|(_, rest)| rest.split_once("</title>"));
    let (title, _) = title.context("the page has no title")?;
    println!("GET http://{}/ gave {}, {} bytes, titled {title:?}", site.address, page.status, html.len());
    site.stop()?;

    let megabytes = fs::metadata(&program)?.len() as f64 / 1e6;
    println!("Build time: {seconds:.2} s, for {} ({megabytes:.1} MB)", program.display());
    Ok(true)
}
