//! `gallop list`.

use crate::builder::thread_pool;
use crate::flags::{self, BUILD, Flags, LIST};
use crate::options::Options;
use crate::report::{self, Failure};
use crate::settings::Settings;
use gallop_list::Format;
use std::ffi::OsString;

pub fn list(settings: &Settings, args: &[OsString]) -> Result<(), Failure> {
    let mut flags = Flags::with_defaults(settings, &[BUILD, LIST])?;
    let patterns = flags::texts(flags.parse(args)?)?;
    flags.refuse("compiled export m retracted reuse u versions")?;
    let options = Options::new(settings, &flags, false)?;
    let [deps, test, find] = ["deps", "test", "find"].map(|name| flags.on(name));
    let listing = gallop_list::Options {
        format: format(&flags)?,
        deps,
        test,
        find,
        keep_errors: flags.on("e"),
        cgo_possible: settings.cgo_possible(),
        bin_dir: settings.bin_dir().unwrap_or_default().display().to_string(),
        gopath: settings.get("GOPATH"),
    };
    let mut output = Vec::new();
    let outcome = thread_pool(options.threads)?
        .install(|| gallop_list::run(&options.config, &patterns, &listing, &mut output))?;
    report::warn(&outcome.warnings);
    outcome.errors.iter().for_each(|error| report::note(&format!("{error}\n")));
    report::print(output)?;
    if outcome.errors.is_empty() { Ok(()) } else { Err(Failure::Reported) }
}

fn format(flags: &Flags) -> Result<Format, String> {
    // Each -json adds fields, and -json alone asks for all.
    let lists = flags.given.iter().filter(|flag| flag.0 == "json").map(|flag| flag.1.as_str());
    let mut fields: Vec<String> = lists.flat_map(|list| list.split(',')).map(str::to_owned).collect();
    let json = !fields.is_empty();
    if fields.iter().any(|field| field == "true") {
        fields.clear();
    }
    match (flags.text("f"), json, flags.on("embedcfg")) {
        (None, false, false) => Ok(Format::default()),
        (Some(template), false, false) => Ok(Format::Template(template.to_owned())),
        (None, true, false) => Ok(Format::Json(fields)),
        (None, false, true) => Ok(Format::EmbedConfig),
        (_, _, false) => Err("list -f cannot be used with -json".into()),
        (_, _, true) => Err("list -embedcfg cannot be used with -f or -json".into()),
    }
}
