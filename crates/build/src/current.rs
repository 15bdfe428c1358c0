//! Tells that a command has nothing to do: it has succeeded before with the same inputs, and what it wrote is still there.

use crate::{Link, Sources};
use gallop_cache::{Cache, Hasher, Key, Stamp};
use std::path::{Path, PathBuf};

pub struct Receipt<'a> {
    cache: &'a Cache,
    /// Names the command, whatever the state of its inputs, so that edits do not pile up entries.
    command: Key,
    inputs: Key,
    outputs: Vec<PathBuf>,
}

impl<'a> Receipt<'a> {
    /// For checking `roots` and writing `executables`. `None` if an embedded file is too new to be known by its stamp.
    pub fn new(
        cache: &'a Cache,
        sources: &Sources,
        roots: &[usize],
        executables: &[(usize, &Link, &Path)],
    ) -> Option<Receipt<'a>> {
        let Sources { goroot, program, keys, .. } = sources;
        let outputs = Vec::from_iter(executables.iter().map(|output| Path::new(&program.dir).join(output.2)));
        let mut command = Hasher::new("command");
        command.add(&program.dir).add(format!("{outputs:?}"));
        roots.iter().for_each(|&root| _ = command.add(program.packages[root].path.as_bytes()));

        let mut inputs = Hasher::new("inputs");
        inputs.add(&goroot.dir).add(&program.release).add(format!("{executables:?}"));
        for (package, key) in program.packages.iter().zip(keys) {
            inputs.add(key).add(&package.dir).add(&package.trimmed_dir).add(&package.godebug_default);
            inputs.add(Vec::from_iter(package.imports.iter().flat_map(|import| import.1.to_le_bytes())));
            for (pattern, file) in
                package.embeds.0.iter().flat_map(|(key, files)| files.iter().map(move |it| (key, it)))
            {
                inputs.add(pattern).add(&file.name).add(Stamp::settled(&file.path.metadata().ok()?)?.0);
            }
        }
        Some(Receipt { cache, command: command.finish(), inputs: inputs.finish(), outputs })
    }

    fn state(&self) -> Option<Key> {
        let mut state = Hasher::new("state");
        for output in &self.outputs {
            state.add(Stamp::of(&output.metadata().ok().filter(|file| file.is_file())?).0);
        }
        Some(state.add(self.inputs).finish())
    }

    /// Whether there is nothing to do. As with `go`, the outputs then get the present time, for the sake of `make`.
    pub fn renew(&self) -> bool {
        let touch = |path| std::fs::File::open(path).and_then(|file| file.set_modified(std::time::SystemTime::now()));
        let holds = self.state().is_some_and(|state| self.cache.get(self.command) == Some(&state.0))
            && self.outputs.iter().all(|path| touch(path).is_ok());
        if holds && !self.outputs.is_empty() {
            self.keep();
        }
        holds
    }

    /// Records that the command has succeeded.
    pub fn keep(&self) {
        _ = self.state().map(|state| self.cache.put(self.command, &[&state.0]));
    }
}
