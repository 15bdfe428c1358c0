//! The fields that `go help list` describes, each computed from the loaded program when it is asked for.

use crate::value::Value;
use crate::{Options, cgo, synopsis};
use gallop_base::Name;
use gallop_embed::Embeds;
use gallop_go_syntax::ast::File;
use gallop_load::{COMMAND_LINE_PACKAGE, Config, FileKind, GO_MINOR, Module, Package, PackageError, Program, Role};
use std::sync::OnceLock;

const PACKAGE_FIELDS: &str = "Dir ImportPath Name Doc Target Root ForTest Module Match Goroot Standard DepOnly \
    Incomplete DefaultGODEBUG GoFiles IgnoredGoFiles InvalidGoFiles IgnoredOtherFiles HFiles FFiles SFiles SysoFiles \
    EmbedPatterns EmbedFiles CgoCFLAGS CgoCPPFLAGS CgoCXXFLAGS CgoFFLAGS CgoLDFLAGS CgoPkgConfig Imports ImportMap Deps \
    Error DepsErrors TestGoFiles TestImports TestEmbedPatterns TestEmbedFiles XTestGoFiles XTestImports \
    XTestEmbedPatterns XTestEmbedFiles";

pub struct View<'a> {
    config: &'a Config,
    options: &'a Options,
    program: &'a Program,
    patterns: &'a [String],
    named: &'a [usize],
    is_named: Vec<bool>,
    /// For each package, a set with one bit for each that it depends on.
    dependencies: OnceLock<Vec<Vec<u64>>>,
}

fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn file_names<'a>(files: &[&File]) -> Value<'a> {
    files.iter().map(|file| base_name(file.source.path.as_str())).collect()
}

fn embed_patterns<'a>(files: &[&'static File]) -> Value<'a> {
    gallop_embed::patterns(files)
        .iter()
        .map(|embed| String::from_utf8_lossy(embed.pattern.as_bytes()).into_owned())
        .collect()
}

fn embedded_names(embeds: &Embeds) -> impl Iterator<Item = String> + use<> {
    embeds.all().into_iter().map(|file| file.name)
}

/// The package's files that are not tests.
fn own_files(package: &Package) -> Vec<&'static File> {
    package.files.iter().copied().filter(|file| !file.source.path.as_str().ends_with("_test.go")).collect()
}

impl<'a> View<'a> {
    pub fn new(
        config: &'a Config,
        options: &'a Options,
        program: &'a Program,
        patterns: &'a [String],
        named: &'a [usize],
    ) -> View<'a> {
        let mut is_named = vec![false; program.packages.len()];
        named.iter().for_each(|&index| is_named[index] = true);
        View { config, options, program, patterns, named, is_named, dependencies: OnceLock::new() }
    }

    pub fn package(&'a self, index: usize) -> Value<'a> {
        Value::record(PACKAGE_FIELDS, false, move |name| self.field(index, name))
    }

    fn field(&'a self, index: usize, name: &str) -> Option<Value<'a>> {
        let package = &self.program.packages[index];
        let others =
            |kind| package.unbuilt.others.iter().filter(move |file| file.0 == kind).map(|file| file.1.as_str());
        if let Some((side, name)) =
            [(0, "Test"), (1, "XTest")].iter().find_map(|(side, prefix)| Some((*side, name.strip_prefix(prefix)?)))
        {
            let tests = &package.unbuilt.tests[side];
            return Some(match name {
                "GoFiles" => file_names(&tests.files),
                "Imports" => tests.imports.iter().map(|path| path.as_str()).collect(),
                "EmbedPatterns" => embed_patterns(&tests.files),
                "EmbedFiles" => embedded_names(&package.test_embeds[side]).collect(),
                _ => return None,
            });
        }
        Some(match name {
            "Dir" => package.dir.as_str().into(),
            "ImportPath" => package.id.as_str().into(),
            "Name" => package.name.as_str().into(),
            "Doc" => synopsis::of_package(
                [own_files(package), package.unbuilt.cgo_files.clone()].concat(),
                &self.config.goroot,
            )
            .into(),
            "Target" => self.target(package).unwrap_or_default().into(),
            "Root" => self.root(package).into(),
            "ForTest" => package.for_test.unwrap_or_default().as_str().into(),
            "Module" => package.module.map_or(Value::Nil, module),
            "Match" if package.path.as_str() == COMMAND_LINE_PACKAGE => self.patterns.iter().cloned().collect(),
            "Match" => package.matches.iter().cloned().collect(),
            "Goroot" => package.in_goroot.into(),
            "Standard" => (package.in_goroot && package.role != Role::ExternalTest).into(),
            "DepOnly" => (!self.is_named[index]).into(),
            "Incomplete" => package.incomplete.into(),
            "DefaultGODEBUG" => self.original(package).godebug_default.as_str().into(),
            "GoFiles" => file_names(&package.files),
            "IgnoredGoFiles" => others(FileKind::IgnoredGo).collect(),
            "InvalidGoFiles" => others(FileKind::InvalidGo).collect(),
            "IgnoredOtherFiles" => others(FileKind::IgnoredOther).collect(),
            "HFiles" => others(FileKind::Header).collect(),
            "FFiles" => others(FileKind::Fortran).collect(),
            "SFiles" => package.asm_files.iter().map(|path| base_name(path)).collect(),
            "SysoFiles" => others(FileKind::Syso).collect(),
            "EmbedPatterns" => embed_patterns(&own_files(package)),
            "EmbedFiles" if package.for_test == Some(package.path) => {
                embedded_names(&self.original(package).embeds).chain(embedded_names(&package.test_embeds[0])).collect()
            }
            "EmbedFiles" => embedded_names(&package.embeds).collect(),
            "CgoCFLAGS" | "CgoCPPFLAGS" | "CgoCXXFLAGS" | "CgoFFLAGS" | "CgoLDFLAGS" => {
                cgo::flags(package, &name["Cgo".len()..], self.config).into_iter().collect()
            }
            "CgoPkgConfig" => cgo::flags(package, "pkg-config", self.config).into_iter().collect(),
            "Imports" => self.imports(package).iter().map(|import| import.1.as_str()).collect(),
            "ImportMap" => {
                let renamed = self.imports(package).into_iter().filter(|(written, id)| written != id);
                Value::map(renamed.map(|(written, id)| (written.to_string(), id.as_str().into())))
            }
            "Deps" => {
                let mut ids: Vec<_> = self.dependencies(index).map(|package| package.id.as_str()).collect();
                ids.sort_unstable();
                ids.dedup();
                ids.into_iter().collect()
            }
            "Error" => package.error.as_ref().map_or(Value::Nil, |error| self.error(error)),
            "DepsErrors" => {
                let mut errors: Vec<_> =
                    self.dependencies(index).filter_map(|package| package.error.as_ref()).collect();
                errors.sort_by_key(|error| (error.stack.last().map(|last| last.0.as_str()), &error.message));
                errors.dedup();
                errors.into_iter().map(|error| self.error(error)).collect()
            }
            // These are empty in module mode without cgo, `-export` and `-compiled`.
            "ImportComment" | "Shlib" | "ConflictDir" | "Export" | "BuildID" => "".into(),
            "CgoFiles" | "CompiledGoFiles" | "CFiles" | "CXXFiles" | "MFiles" | "SwigFiles" | "SwigCXXFiles" => {
                Value::List([].into())
            }
            "BinaryOnly" => false.into(),
            _ => return None,
        })
    }

    /// The package as it is without test files.
    fn original(&self, package: &'a Package) -> &'a Package {
        let test = self.program.tests.iter().filter(|_| package.for_test == Some(package.path));
        test.map(|test| &self.program.packages[test.package])
            .find(|tested| tested.path == package.path)
            .unwrap_or(package)
    }

    fn root(&self, package: &'a Package) -> &'a str {
        let goroot = &self.config.goroot.dir;
        match package.module {
            Some(module) => &module.dir,
            None if package.dir.starts_with(&format!("{goroot}/src/")) => goroot,
            None => "",
        }
    }

    fn target(&self, package: &Package) -> Option<String> {
        let name = (package.is_program() && package.role == Role::Plain).then(|| package.executable_name())?;
        let goroot = &self.config.goroot.dir;
        Some(match package.path.as_str().strip_prefix("cmd/") {
            _ if !package.in_goroot => format!("{}/{name}", self.options.bin_dir),
            Some("go" | "gofmt") | None => format!("{goroot}/bin/{name}"),
            Some(_) => format!("{goroot}/pkg/tool/linux_amd64/{name}"),
        })
    }

    /// Each import as it is written, with what it means.
    fn imports(&self, package: &Package) -> Vec<(Name, Name)> {
        let target = |index: usize| &self.program.packages[index];
        // Where several variants of one package are imported, `go` shows the last for all of them.
        let variants: Vec<_> =
            package.links.iter().map(|link| target(link.target)).filter(|to| to.id != to.path).collect();
        let id = |path| variants.iter().rfind(|variant| variant.path == path).map_or(path, |variant| variant.id);
        let mut imports: Vec<_> =
            package.links.iter().filter_map(|link| Some((link.written?, id(target(link.target).path)))).collect();
        if matches!(package.role, Role::ExternalTest | Role::TestMain) {
            imports.sort_by_key(|import| import.0.as_bytes());
            imports.dedup();
        }
        imports
    }

    fn dependencies(&self, index: usize) -> impl Iterator<Item = &'a Package> {
        let packages = &self.program.packages;
        let sets = self.dependencies.get_or_init(|| {
            let mut sets = vec![Vec::new(); packages.len()];
            for index in self.program.reached(self.named) {
                let mut set = vec![0; packages.len().div_ceil(64)];
                for link in &packages[index].links {
                    set[link.target / 64] |= 1 << (link.target % 64);
                    set.iter_mut().zip(&sets[link.target]).for_each(|(word, more)| *word |= more);
                }
                sets[index] = set;
            }
            sets
        });
        let set = &sets[index];
        packages
            .iter()
            .enumerate()
            .filter(|(other, _)| set[other / 64] >> (other % 64) & 1 == 1)
            .map(|(_, package)| package)
    }

    fn error(&self, error: &'a PackageError) -> Value<'a> {
        let dir = &self.program.dir;
        Value::record("ImportStack Pos Err", true, move |name| {
            Some(match name {
                "ImportStack" => error.stack.iter().map(|entry| Value::Opaque(entry.0.as_str().into())).collect(),
                "Pos" => error.position(dir).into(),
                "Err" => error.message.as_str().into(),
                "IsImportCycle" => error.is_cycle.into(),
                "String" | "Error" => error.render(dir).into(),
                _ => return None,
            })
        })
    }

    pub fn embed_config(&self, index: usize) -> Value<'a> {
        let embeds = &self.program.packages[index].embeds;
        Value::record("Patterns Files", true, move |name| {
            Some(match name {
                "Patterns" => Value::map(embeds.0.iter().map(|(pattern, files)| {
                    (
                        String::from_utf8_lossy(pattern).into_owned(),
                        files.iter().map(|file| file.name.as_str()).collect(),
                    )
                })),
                _ => {
                    Value::map(embeds.all().into_iter().map(|file| (file.name, file.path.display().to_string().into())))
                }
            })
        })
    }

    /// What the template function `context` gives.
    pub fn context(&self) -> Value<'a> {
        let View { config, options, .. } = *self;
        Value::record("", false, move |name| {
            Some(match name {
                "GOARCH" => "amd64".into(),
                "GOOS" => "linux".into(),
                "GOROOT" => config.goroot.dir.as_str().into(),
                "GOPATH" => options.gopath.as_str().into(),
                "CgoEnabled" | "UseAllFiles" => false.into(),
                "Compiler" => "gc".into(),
                "BuildTags" => config.tags.iter().cloned().collect(),
                "ToolTags" => {
                    let levels = (1..=config.amd64_level).map(|level| format!("amd64.v{level}"));
                    config.experiments().map(|name| format!("goexperiment.{name}")).chain(levels).collect()
                }
                "ReleaseTags" => (1..=GO_MINOR).map(|minor| format!("go1.{minor}")).collect(),
                "InstallSuffix" => "".into(),
                _ => return None,
            })
        })
    }
}

fn module<'a>(it: &'static Module) -> Value<'a> {
    let versioned = |it: &Module| format!("{} {}", it.path, it.version).trim_end().to_owned();
    Value::record("Path Version Replace Time Main Indirect Dir GoMod GoVersion Sum GoModSum", false, move |name| {
        Some(match name {
            "Path" => it.path.as_str().into(),
            "Version" => it.version.as_str().into(),
            "Replace" => it.replace.as_deref().map_or(Value::Nil, module),
            "Time" => it.time().map_or(Value::Nil, |time| Value::Opaque(time.into())),
            "Main" => it.main.into(),
            "Indirect" => it.indirect.into(),
            "Dir" => it.dir.as_str().into(),
            "GoMod" => it.go_mod.as_str().into(),
            "GoVersion" => it.go_version.as_str().into(),
            "Sum" => it.sum.as_str().into(),
            "GoModSum" => it.go_mod_sum.as_str().into(),
            "String" => {
                Vec::from_iter([it].into_iter().chain(it.replace.as_deref()).map(versioned)).join(" => ").into()
            }
            _ => return None,
        })
    })
}
