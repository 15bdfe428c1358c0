//! `package@version`, for `install` and `run`: no main module, and the requirements of the package's own.

use crate::modfile::{Id, Kind, ModFile};
use crate::paths::{below, has_go_files, is_relative, join, looks_standard, prefixes};
use crate::sums::Part;
use crate::version::is_canonical;
use crate::workspace::{check_release, lookup};
use crate::{Error, Mode, ModuleConfig, Modules};
use gallop_base::leak;

impl Modules {
    /// Finds the module of the first argument. Gives the patterns without their versions too.
    pub fn open_versioned(
        config: &ModuleConfig,
        dir: &str,
        release: &str,
        args: &[String],
    ) -> Result<(Modules, Vec<String>), Error> {
        let query = args.iter().find_map(|arg| Some(arg.split_once('@')?.1)).unwrap_or_default();
        let patterns = args.iter().map(|arg| pattern(arg, query).map_err(|why| format!("{arg}: {why}")));
        let patterns: Vec<_> = patterns.collect::<Result<_, _>>()?;
        if config.mod_file.is_some() || config.mode == Some(Mode::Vendor) {
            return Err(Error::Unsupported("package@version is used with -modfile or -mod=vendor".into()));
        }
        let (first, pattern) = args.first().zip(patterns.first()).ok_or("no package@version is named".to_owned())?;
        let mut modules = Modules::none(config, dir, release);
        let id = modules.query(pattern, query).map_err(|error| match error {
            Error::Fatal(message) => Error::Fatal(format!("{first}: {message}")),
            other => other,
        })?;

        let (_, bytes) = modules.cache.get(&id, Part::GoMod, Vec::new)?;
        // With GOTOOLCHAIN=auto, go would change to that release.
        check_release(&id.to_string(), &lookup(&bytes, "go").unwrap_or_default(), release)
            .map_err(Error::Unsupported)?;
        let file =
            ModFile::parse("go.mod", &bytes, Kind::Main).map_err(|errors| format!("{first} (in {id}): {errors}"))?;
        let directives = [("replace", file.replace.len()), ("exclude", file.exclude.len())];
        if let Some((verb, _)) = directives.iter().find(|(_, count)| *count > 0) {
            return Err(Error::Fatal(format!(
                "{first} (in {id}):\n\tThe go.mod file for the module providing named packages contains one or\n\
                 \tmore {verb} directives. It must not contain directives that would cause\n\
                 \tit to be interpreted differently than if it were the main module."
            )));
        }
        let file = modules.summary(&id, &[]).map_err(|message| format!("{first}: {message}")).and(Ok(leak(file)))?;
        modules.versioned = Some((id, file));
        modules.select_roots();
        Ok((modules, patterns))
    }

    /// Refuses a named package that is not in the module of `package@version`.
    pub fn check_named(&self, package: &str, module: Option<&crate::Module>) -> Result<(), String> {
        match (&self.versioned, module) {
            (Some((id, _)), None) => Err(format!("package {package} not provided by module {id}")),
            (Some((id, _)), Some(other)) if other.path != id.path => Err(format!(
                "package {package} provided by module {}@{}\n\tAll packages must be provided by the same module ({id}).",
                other.path, other.version
            )),
            _ => Ok(()),
        }
    }

    /// The module with the longest path that has the pattern's packages at the version that `query` means.
    fn query(&self, pattern: &str, query: &str) -> Result<Id, Error> {
        let literal =
            pattern.split_once("...").map_or(pattern, |(start, _)| start.rsplit_once('/').map_or(start, |cut| cut.0));
        let provides = |id: &Id| {
            let dir = join(&self.cache.dir(id), below(literal, &id.path).unwrap_or_default());
            if literal == pattern { has_go_files(&dir) } else { std::path::Path::new(&dir).is_dir() }
        };
        let candidates: Vec<_> = prefixes(literal).map(|path| Id::new(path, query)).collect();
        let is_cached = |id: &&Id| is_canonical(query) && self.cache.stored(id, Part::Files).is_some() && provides(id);
        if let Some(id) = candidates.iter().find(is_cached) {
            return Ok(id.clone());
        } else if candidates.is_empty() || looks_standard(literal) {
            return Err(Error::Unsupported(format!("{pattern} does not start with a module's path")));
        }
        let format = "{{.Path}} {{.Version}} {{with .Error}}{{printf \"%s\" .Err}}{{end}}{{\"\\x00\"}}";
        let output = self.cache.go(&["list", "-m", "-mod=mod", "-e", "-f", format], &candidates)?;
        let answers = String::from_utf8_lossy(&output.stdout);
        let (mut lacking, mut failed) = (None, None);
        for answer in answers.split('\0') {
            let [path, version, error] = Vec::from_iter(answer.trim_start().splitn(3, ' '))[..] else { continue };
            if !error.is_empty() {
                failed.get_or_insert(error.to_owned());
                continue;
            }
            let id = Id::new(path, version);
            self.cache.get(&id, Part::Files, Vec::new)?;
            if provides(&id) {
                return Ok(id);
            }
            let found = if version == query { String::new() } else { format!(" ({version})") };
            lacking
                .get_or_insert(format!("module {path}@{query} found{found}, but does not contain package {pattern}"));
        }
        Err(lacking.or(failed).unwrap_or_else(|| String::from_utf8_lossy(&output.stderr).trim().to_owned()).into())
    }
}

fn pattern(arg: &str, query: &str) -> Result<String, String> {
    let same = || format!("all arguments must refer to packages in the same module at the same version (@{query})");
    let pattern = arg.strip_suffix(query).and_then(|arg| arg.strip_suffix('@')).ok_or_else(same)?;
    Err(match pattern {
        _ if query.is_empty() => "version must not be empty",
        _ if is_relative(pattern) => "argument must be a package path, not a relative path",
        _ if pattern.starts_with('/') => "argument must be a package path, not an absolute path",
        "std" | "cmd" | "all" | "tool" | "work" => "argument must be a package path, not a meta-package",
        _ if pattern.split('/').any(|element| matches!(element, "" | "." | "..")) => {
            "argument must be a clean package path"
        }
        _ => return crate::paths::check("import", &pattern.replace("...", "x")).map(|()| pattern.to_owned()),
    }
    .to_owned())
}
