//! A scratch folder with a module proxy, a module cache and a project, for asking gallop and `go` the same question.

use gallop_load::{Config, Error, Goroot, Mode, Module, ModuleConfig, Program, build_info, load};
use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Output};
use tempfile::TempDir;

/// Each module, the rest of its `go.mod`, and its packages with their imports. All paths are below `x.test`.
const PUBLISHED: &[(&str, &str, &[&str])] = &[
    ("a@v1.0.0", "go 1.18\nrequire x.test/b v1.0.0", &[". b", "sub", "internal/i", "cmd/v"]),
    ("a@v1.1.0", "go 1.21\nrequire x.test/b v1.1.0", &[". b", "sub"]),
    ("a/sub@v1.0.0", "go 1.18", &["."]),
    ("b@v1.0.0", "go 1.17", &["."]),
    ("b@v1.1.0", "go 1.17", &["."]),
    ("b@v1.2.0", "go 1.17\nrequire x.test/Upper v1.0.0-RC", &[". Upper"]),
    ("b/v2@v2.0.0", "go 1.22.1", &["."]),
    ("fork@v0.1.0", "go 1.19", &["."]),
    ("Upper@v1.0.0-RC", "go 1.20\nnonsense here\nreplace x.test/b => ../nowhere", &["."]),
    ("old@v1.0.0", "require x.test/a v1.0.0", &[". a"]),
    ("future@v1.0.0", "go 1.99", &["."]),
    ("tool@v1.0.0", "go 1.21\nrequire (\nx.test/a v1.0.0\nx.test/b v1.0.0 // indirect\n)", &["cmd/t a", "cmd/u"]),
    ("tool@v1.1.0", "require x.test/old v1.0.0", &["cmd/t old"]),
    ("tool@v0.9.0", "go 1.21\nreplace x.test/a => ../a", &["cmd/t"]),
];

pub struct World {
    _dir: TempDir,
    pub root: String,
}

pub fn source(name: &str, imports: &str) -> String {
    let imports = imports.split_whitespace().map(|path| format!("import _ \"x.test/{path}\"\n"));
    format!("package {name}\n{}", String::from_iter(imports))
}

impl World {
    /// The project `m` has a main package with these imports.
    pub fn new(go_mod: &str, imports: &str) -> World {
        let dir = tempfile::Builder::new().prefix("a b 日本").tempdir().unwrap();
        let world = World { root: dir.path().to_str().unwrap().to_owned(), _dir: dir };
        PUBLISHED.iter().for_each(|(id, go_mod, packages)| world.publish(id, go_mod, packages));
        let (root, goroot) = (&world.root, Goroot::find().unwrap().dir);
        let settings = format!(
            "GOPROXY='file://{}/proxy' GOMODCACHE='{root}/cache' GOSUMDB=off GOENV=off GOTOOLCHAIN=local \
             GOPRIVATE= GONOPROXY= CGO_ENABLED=0",
            root.replace(' ', "%20")
        );
        world.write(
            "go",
            &format!("#!/bin/sh\necho \"$*\" >> '{root}/calls'\n{settings} exec '{goroot}/bin/go' \"$@\"\n"),
        );
        fs::set_permissions(format!("{root}/go"), fs::Permissions::from_mode(0o755)).unwrap();
        world.write("m/go.mod", &format!("module x.test/m\n{go_mod}\n"));
        world.write("m/main.go", &source("main", imports));
        world
    }

    /// A project whose `go.mod` and `go.sum` are complete.
    pub fn tidy(go_mod: &str, imports: &str) -> World {
        let world = World::new(go_mod, imports);
        world.run("m", "mod tidy");
        world
    }

    fn publish(&self, id: &str, go_mod: &str, packages: &[&str]) {
        let (path, version) = id.split_once('@').unwrap();
        let go_mod = format!("module x.test/{path}\n{go_mod}\n");
        let folder = format!("proxy/x.test/{}/@v", path.replace('U', "!u"));
        let stem = format!("{folder}/{}", version.replace("RC", "!r!c"));
        self.write(&format!("{stem}.mod"), &go_mod);
        self.write(&format!("{stem}.info"), &format!(r#"{{"Version":"{version}","Time":"2020-01-02T03:04:05Z"}}"#));
        self.write(&format!("{folder}/list"), &(self.read(&format!("{folder}/list")) + version + "\n"));
        let files = packages.iter().map(|package| {
            let (dir, imports) = package.split_once(' ').unwrap_or((package, ""));
            (
                format!("{dir}/p.go").replace("./", ""),
                source(if dir.starts_with("cmd") { "main" } else { "p" }, imports),
            )
        });
        let mut zip = zip::ZipWriter::new(fs::File::create(format!("{}/{stem}.zip", self.root)).unwrap());
        // No test of a dependency is ever needed.
        let test = ("cmd/u/p_test.go".to_owned(), source("main", "fork"));
        let test = packages.contains(&"cmd/u").then_some(test);
        for (name, text) in files.chain(test).chain([("go.mod".into(), go_mod)]) {
            zip.start_file(format!("x.test/{id}/{name}"), zip::write::SimpleFileOptions::default()).unwrap();
            zip.write_all(text.as_bytes()).unwrap();
        }
        zip.finish().unwrap();
    }

    pub fn write(&self, name: &str, text: &str) {
        let path = Path::new(&self.root).join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(Path::new(&self.root).join(name)).unwrap_or_default()
    }

    pub fn edit(&self, name: &str, old: &str, new: &str) {
        assert!(self.read(name).contains(old), "{name} lacks {old}");
        self.write(name, &self.read(name).replace(old, new));
    }

    pub fn remove(&self, folder: &str) {
        fs::remove_dir_all(Path::new(&self.root).join(folder)).unwrap();
    }

    fn go(&self, dir: &str, args: &[&str], line: &str) -> Output {
        // Through `sh`, as a script that was only just written may still be open in another test's child.
        let mut go = Command::new("sh");
        go.arg(format!("{}/go", self.root)).env("GOFLAGS", "-modcacherw").env("GOWORK", "");
        go.current_dir(Path::new(&self.root).join(dir)).args(args).args(line.split_whitespace()).output().unwrap()
    }

    pub fn run(&self, dir: &str, line: &str) {
        let output = self.go(dir, &[], line);
        assert!(output.status.success(), "go {line}: {}", String::from_utf8_lossy(&output.stderr));
    }

    pub fn git(&self, line: &str) {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=n", "-c", "user.email=e@x.test"]).args(line.split(' '));
        git.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_COMMITTER_DATE", "2021-02-03T23:05:06-0700");
        assert!(git.current_dir(format!("{}/m", self.root)).output().unwrap().status.success(), "git {line}");
    }

    /// Loads a command line of `-mod`, `-modfile` and patterns.
    pub fn load(&self, dir: &str, line: &str) -> Result<Program, Error> {
        let flag = |name: &str| line.split(' ').find_map(|word| word.strip_prefix(name));
        let modes = [("mod", Mode::Mod), ("readonly", Mode::Readonly), ("vendor", Mode::Vendor)];
        let modules = ModuleConfig {
            cache: format!("{}/cache", self.root),
            mode: modes.iter().find(|(name, _)| flag("-mod=") == Some(name)).map(|(_, mode)| *mode),
            mod_file: flag("-modfile=").map(String::from),
            go: Some(format!("{}/go", self.root).into()),
            versioned: line.contains('@') && !line.starts_with(".."),
            writable_cache: true,
            ..ModuleConfig::default()
        };
        let dir = format!("{}/{dir}", self.root);
        let config = Config { modules, ..Config::new(Goroot::find().unwrap(), dir) };
        let patterns = line.split_whitespace().filter(|word| !word.starts_with('-')).map(String::from);
        let program = load(&config, &Vec::from_iter(patterns))?;
        program.check()?;
        Ok(program)
    }

    /// Both find the same packages in the same modules, and name the same ones in the same order.
    #[track_caller]
    pub fn agree(&self, dir: &str, line: &str) {
        let program = self.load(dir, line).unwrap();
        let fields = "{{.Path}} {{.Version}} {{.Main}} {{.Indirect}} {{.Dir}} {{.GoMod}} {{.GoVersion}} {{.Sum}} \
            {{.GoModSum}} {{with .Time}}{{.Format \"2006-01-02T15:04:05Z\"}}{{end}}";
        let format = "{{if not .Standard}}{{.ImportPath}} {{.Dir}} {{.DefaultGODEBUG}} \
            {{with .Module}}FIELDS{{with .Replace}} => FIELDS{{end}}{{end}}{{end}}";
        let list = |args: &[&str]| {
            let output = self.go(dir, args, line);
            assert!(output.status.success(), "go list {line}: {}", String::from_utf8_lossy(&output.stderr));
            String::from_utf8(output.stdout).unwrap()
        };
        let expected = list(&["list", "-deps", "-f", &format.replace("FIELDS", fields)]);
        let found = program.packages.iter().filter(|package| !package.in_goroot).map(|package| {
            let module = package.module.map(describe).unwrap_or_default();
            format!("{} {} {} {module}", package.path, package.dir, package.godebug_default)
        });
        assert_eq!(BTreeSet::from_iter(found), expected.lines().map(String::from).collect(), "{line}");
        let named = program.roots.iter().map(|&root| format!("{}\n", program.packages[root].path));
        assert_eq!(String::from_iter(named), list(&["list"]), "{line}");
    }

    /// Both refuse, in the same words, which include `cause`.
    #[track_caller]
    pub fn refuse(&self, dir: &str, line: &str, cause: &str) {
        let result = self.load(dir, line);
        let output = self.go(dir, &[if line.contains('@') { "install" } else { "build" }, "-n"], line);
        let expected = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success(), "go accepts {line}");
        let found = match result {
            Err(Error::Fatal(message)) => message,
            Err(Error::Diagnostics(errors)) => errors[0].message.clone(),
            Err(Error::Unsupported(reason)) => panic!("handed over: {reason}\ngo: {expected}"),
            Ok(_) => panic!("accepted {line}\ngo: {expected}"),
        };
        assert!(expected.contains(&format!("{found}\n")) && found.contains(cause), "gallop: {found}\ngo: {expected}");
    }

    #[track_caller]
    pub fn hands_over(&self, dir: &str, line: &str) {
        assert!(matches!(self.load(dir, line), Err(Error::Unsupported(_))), "{line}");
    }

    /// Both would link the same build information, which includes `part`, and record the same trimmed paths.
    #[track_caller]
    pub fn same_build_info(&self, dir: &str, line: &str, part: &str) {
        let program = self.load(dir, line).unwrap();
        let settings = "-buildmode=exe -compiler=gc -trimpath=true CGO_ENABLED=0 GOARCH=amd64 GOOS=linux GOAMD64=v1";
        let settings = settings.split(' ').filter_map(|setting| setting.split_once('='));
        let settings = Vec::from_iter(settings.map(|(key, value)| (key.to_owned(), value.to_owned())));
        let found = build_info(&program, program.roots[0], &settings, None).unwrap();

        let output = self.go(dir, &[if line.contains('@') { "install" } else { "build" }, "-n", "-trimpath"], line);
        let plan = String::from_utf8_lossy(&output.stderr);
        let quoted = plan.lines().find_map(|line| line.strip_prefix("modinfo ")).unwrap_or_else(|| panic!("{plan}"));
        let marked = gallop_go_syntax::unquote(quoted.as_bytes()).unwrap().as_bytes();
        assert_eq!(found, String::from_utf8_lossy(&marked[16..marked.len() - 16]));
        assert!(found.contains(part), "{found}");
        for package in program.packages.iter().filter(|package| !package.in_goroot) {
            assert!(plan.contains(&format!("{}=>{};", package.dir, package.trimmed_dir)), "{}", package.trimmed_dir);
        }
    }
}

fn describe(module: &Module) -> String {
    let Module { path, version, main, indirect, dir, go_mod, go_version, sum, go_mod_sum, replace, .. } = module;
    let replace = replace.as_ref().map(|new| format!(" => {}", describe(new))).unwrap_or_default();
    let time = module.time().unwrap_or_default();
    format!("{path} {version} {main} {indirect} {dir} {go_mod} {go_version} {sum} {go_mod_sum} {time}{replace}")
}
