//! `go list` for packages.
//!
//! Fields are worked out when a format asks for them. All output is made before any is written, so whatever gallop
//! cannot do, a template's own errors included, can still be left to the real `go`.

mod cgo;
mod fields;
mod synopsis;
mod template;
mod value;

use fields::View;
use gallop_load::{Config, Error, Listing, Program};
use rayon::prelude::*;
use std::io::{ErrorKind, Write};
use template::Template;

#[derive(Clone, Debug)]
pub enum Format {
    Template(String),
    /// With these fields, or with all if there are none.
    Json(Vec<String>),
    /// What `-embedcfg` reads.
    EmbedConfig,
}

impl Default for Format {
    fn default() -> Format {
        Format::Template("{{.ImportPath}}".into())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub format: Format,
    pub deps: bool,
    pub test: bool,
    /// `-e`
    pub keep_errors: bool,
    pub find: bool,
    /// Whether `go` would enable cgo.
    pub cgo_possible: bool,
    /// Where `install` puts programs.
    pub bin_dir: String,
    pub gopath: String,
}

#[derive(Debug, Default)]
pub struct Outcome {
    pub warnings: Vec<String>,
    /// As `go` prints them. If there are any, the command fails.
    pub errors: Vec<String>,
}

/// Loads the packages and describes them on `out`, on the current thread pool.
pub fn run(config: &Config, patterns: &[String], options: &Options, out: &mut dyn Write) -> Result<Outcome, Error> {
    for (flag, is_set) in [("deps", options.deps), ("test", options.test)] {
        if options.find && is_set {
            let errors = vec![format!("go list -{flag} cannot be used with -find")];
            return Ok(Outcome { errors, ..Outcome::default() });
        }
    }
    let unsupported = |why: String| Error::Unsupported(format!("list: {why}"));
    let (mut template, mut embedded_files) = (None, true);
    match &options.format {
        Format::Template(text) => {
            template =
                Some(Template::parse(if text.is_empty() { "{{.ImportPath}}" } else { text }).map_err(unsupported)?);
        }
        Format::Json(names) => {
            if let Some(name) = names.iter().find(|name| name.starts_with("Stale")) {
                return Err(unsupported(format!("the field {name} is not available")));
            }
            embedded_files = names.is_empty() || names.iter().any(|name| name.ends_with("EmbedFiles"));
        }
        Format::EmbedConfig => {}
    }
    let listing = Some(Listing { imports: !options.find, dependencies: options.deps, embedded_files });
    let config = Config { tests: options.test, listing, ..config.clone() };
    let program = gallop_load::load(&config, patterns)?;
    if let Some(reason) = program.cgo_use.clone().filter(|_| options.cgo_possible) {
        return Err(Error::Unsupported(reason));
    }

    let errors_of = |indices: &[usize]| {
        let errors = indices.iter().filter_map(|&index| program.packages[index].error.as_ref());
        Vec::from_iter(errors.filter(|_| !options.keep_errors).map(|error| error.render(&program.dir)))
    };
    let (warnings, errors) = (program.warnings.clone(), errors_of(&program.roots));
    if !errors.is_empty() {
        return Ok(Outcome { warnings, errors });
    }
    let named = named_packages(&program, options)?;
    let all = program.reached(&named);
    let listed = if options.deps { &all } else { &named };
    // `go` reports the errors of dependencies whenever there could be variants among them.
    let errors = errors_of(if options.test || config.pgo && named.len() > 1 { &all } else { listed });
    let view = View::new(&config, options, &program, patterns, &named);
    let describe = |&index: &usize| {
        let mut text = match (&template, &options.format) {
            (Some(template), _) => template.run(view.package(index), &view.context())?,
            (_, Format::Json(names)) => view.package(index).json(names),
            _ => view.embed_config(index).json(&[]),
        };
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        Ok(text)
    };
    let texts: Vec<_> = listed.par_iter().map(describe).collect();
    let texts = texts.into_iter().collect::<Result<Vec<_>, _>>().map_err(unsupported)?;
    match out.write_all(texts.concat().as_bytes()).and_then(|()| out.flush()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => Err(Error::Fatal(format!("writing the list: {cause}"))),
        _ => Ok(Outcome { warnings, errors }),
    }
}

/// The roots, and then the packages of their tests.
fn named_packages(program: &Program, options: &Options) -> Result<Vec<usize>, Error> {
    let mut named = program.roots.clone();
    for test in program.tests.iter().filter(|test| test.main.is_some()) {
        if let Some((_, error)) = (!options.keep_errors).then(|| program.test_error(test)).flatten() {
            return Err(Error::Fatal(format!("can't load test package: {}", error.render(&program.dir))));
        }
        named.extend([test.main, test.internal, test.external].into_iter().flatten());
    }
    Ok(named)
}
