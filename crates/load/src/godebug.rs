//! The default `GODEBUG` of a program: the old behaviour of whatever changed after the main module's Go version,
//! then `go.mod`'s `godebug` lines, then `//go:debug` lines. The settings are read from the standard library's table.

use crate::resolve::Resolver;
use crate::target::{GO_MINOR, minor_version};
use crate::{Error, Package, Role, error, join};
use gallop_base::{Diagnostic, name};
use std::collections::BTreeMap;

/// A row of `internal/godebugs`.
struct Setting<'a>(&'a str);

impl<'a> Setting<'a> {
    fn field(&self, name: &str) -> Option<&'a str> {
        let value = self.0.split(", ").find_map(|field| field.strip_prefix(name)?.strip_prefix(": "))?;
        Some(value.trim_matches('"'))
    }

    /// Its name and the value that it has for `go1.minor`, if that is not today's.
    fn old_value(&self, minor: u32) -> Option<(&'a str, &'a str)> {
        (minor < self.field("Changed")?.parse().ok()?).then_some((self.field("Name")?, self.field("Old")?))
    }
}

/// Fills in `godebug_default` for each main package. A wrong `//go:debug` line is an error of its package alone.
pub fn apply(resolver: &Resolver, packages: &mut [Package]) -> Result<(), Error> {
    let path = join(&resolver.source_root, "internal/godebugs/table.go");
    let text = std::fs::read_to_string(&path).map_err(|cause| vec![error(format!("reading {path}: {cause}"))])?;
    let rows = text.lines().filter_map(|line| line.trim_start().strip_prefix('{')?.split('}').next());
    let table: Vec<_> = rows.map(Setting).collect();

    let module_lines = resolver.modules.godebug_lines().into_iter();
    let of_module = module_lines
        .map(|(text, place)| parse_setting(&table, "godebug", text).map_err(|why| format!("{place}: {why}")));
    let of_module: BTreeMap<_, _> = of_module.collect::<Result<_, _>>()?;
    for package in packages {
        let mut own = BTreeMap::new();
        for line in package.files.iter().flat_map(|file| file.debug_settings) {
            let message = match parse_setting(&table, "//go:debug setting", line.text.as_str()) {
                Ok((key, value)) => own.insert(key, value).map(|_| format!("repeated //go:debug for {key}")),
                Err(why) => Some(format!("invalid //go:debug: {why}")),
            };
            // A test's main package has the lines of other packages, which answer for them.
            let message = message.filter(|_| package.role != Role::TestMain);
            package.syntax_errors.extend(message.map(|message| Diagnostic::new(line.pos, message)));
        }
        if package.name != name!("main") {
            continue;
        }
        let mut settings = of_module.clone();
        settings.extend(own);
        let named = settings.remove("default").and_then(default_version);
        let minor = named.or(resolver.modules.godebug_version().map(|version| version.minor)).unwrap_or(GO_MINOR);
        for (key, old) in table.iter().filter_map(|setting| setting.old_value(minor)) {
            settings.entry(key).or_insert(old);
        }
        package.godebug_default =
            Vec::from_iter(settings.iter().map(|(key, value)| format!("{key}={value}"))).join(",");
    }
    Ok(())
}

fn default_version(value: &str) -> Option<u32> {
    minor_version(value.strip_prefix("go")?)
}

fn parse_setting<'a>(table: &[Setting], what: &str, text: &'a str) -> Result<(&'a str, &'a str), String> {
    let (key, value) = text.split_once('=').ok_or("missing key=value")?;
    if text.contains([' ', '\t', ',']) {
        return Err(format!("{what} {text:?} contains a space or a comma"));
    }
    match table.iter().find(|setting| setting.field("Name") == Some(key)) {
        Some(setting) if setting.field("Removed").is_some() => Err(format!("use of removed {what} {key:?}")),
        Some(_) => Ok((key, value)),
        None if key != "default" => Err(format!("unknown {what} {key:?}")),
        None => match default_version(value) {
            Some(..=GO_MINOR) => Ok((key, value)),
            Some(_) => Err(format!("default={value} too new (toolchain is go1.{GO_MINOR})")),
            None => Err("value for default= must be goVERSION".into()),
        },
    }
}
