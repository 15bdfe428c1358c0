//! Minimal version selection: of each module, the highest version that anything in the graph requires.
//!
//! The graph is pruned. A `go.mod` of Go 1.17 or later lists all that its packages need, so its requirements count, but
//! theirs are not read; below an older one everything is. It is read a level at a time, each level in parallel.

use crate::modfile::{Id, ModFile};
use crate::version::{GoVersion, compare};
use crate::{Modules, Summary};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Default)]
pub struct Graph {
    pub selected: FxHashMap<String, String>,
    /// The highest Go release that is required, and by which module.
    pub go: Option<(GoVersion, Id)>,
}

/// How much is read below a module.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Depth {
    /// Nothing, if it is pruned.
    Pruned,
    /// As much as below a main module.
    Main,
    All,
}

struct Reader<'a> {
    modules: &'a Modules,
    graph: Graph,
    seen: FxHashSet<(Id, Depth)>,
    /// For each module, the first that required it.
    parents: FxHashMap<Id, Id>,
}

impl Graph {
    pub fn read(modules: &Modules) -> Result<Graph, String> {
        let mut reader =
            Reader { modules, graph: Graph::default(), seen: Default::default(), parents: Default::default() };
        let mut level = Vec::new();
        for file in modules.root_files() {
            reader.expand(None, file, Depth::Main, &mut level);
        }
        // In a workspace, one module can raise another's requirement. The raised version then needs all that a main
        // module would have listed for it.
        let mut leaders = if modules.workspace.work.is_some() { modules.root_files() } else { Vec::new() };
        loop {
            let read = reader.read_levels(level)?;
            leaders.extend(read);
            let required = leaders.iter().flat_map(|file| &file.require).map(|required| &required.id);
            let raised = required.filter_map(|id| {
                let selected = reader.graph.selected.get(&id.path)?;
                compare(selected, &id.version).is_gt().then(|| (Id::new(&id.path, selected), Depth::Main))
            });
            level = raised.filter(|item| reader.seen.insert(item.clone())).collect();
            if level.is_empty() {
                return Ok(reader.graph);
            }
        }
    }
}

impl Reader<'_> {
    /// Reads `level` and what lies below it. Gives the files that were read at [`Depth::Main`].
    fn read_levels(&mut self, mut level: Vec<(Id, Depth)>) -> Result<Vec<&'static ModFile>, String> {
        let mut leaders = Vec::new();
        while !level.is_empty() {
            let ids: Vec<_> = level.iter().map(|(id, _)| id.clone()).collect();
            let mut next = Vec::new();
            for ((id, depth), summary) in level.iter().zip(read_all(self.modules, &ids)) {
                let file = summary.map_err(|error| self.explain(id, &error))?;
                leaders.extend((*depth == Depth::Main).then_some(file));
                self.expand(Some(id), file, *depth, &mut next);
            }
            level = next;
        }
        Ok(leaders)
    }

    /// Takes in the requirements of one module, and queues those that are to be read.
    fn expand(&mut self, id: Option<&Id>, file: &ModFile, depth: Depth, next: &mut Vec<(Id, Depth)>) {
        if let (Some(id), Some(go)) = (id, file.required_go())
            && self.graph.go.as_ref().is_none_or(|(highest, _)| go > *highest)
        {
            self.graph.go = Some((go, id.clone()));
        }
        let below = match depth {
            _ if !file.is_pruned() => Some(Depth::All),
            Depth::All => Some(Depth::All),
            Depth::Main => Some(Depth::Pruned),
            Depth::Pruned => None,
        };
        let workspace = &self.modules.workspace;
        for required in file.require.iter().map(|required| &required.id).filter(|id| !workspace.excludes(id)) {
            if workspace.main(&required.path).is_none() {
                select(&mut self.graph.selected, required);
            }
            if let Some(below) = below.filter(|&below| self.seen.insert((required.clone(), below))) {
                self.parents.entry(required.clone()).or_insert_with(|| id.cloned().unwrap_or_default());
                next.push((required.clone(), below));
            }
        }
    }

    /// Puts the chain of requirements that leads to a module before its error.
    fn explain(&self, id: &Id, error: &str) -> String {
        let mut text = match self.modules.workspace.replacement(id) {
            Some((new, _)) => {
                format!("{id} (replaced by {new}): {}", error.strip_prefix(&format!("{new}: ")).unwrap_or(error))
            }
            None => error.to_owned(),
        };
        let chain = std::iter::successors(self.parents.get(id), |id| self.parents.get(id));
        for parent in chain.take_while(|id| !id.path.is_empty()).take(self.parents.len()) {
            text = format!("{parent} requires\n\t{text}");
        }
        text
    }
}

/// Raises the version of a module to at least that of `id`.
pub fn select(selected: &mut FxHashMap<String, String>, id: &Id) {
    match selected.get_mut(&id.path) {
        Some(version) if compare(version, &id.version).is_ge() => {}
        Some(version) => version.clone_from(&id.version),
        None => _ = selected.insert(id.path.clone(), id.version.clone()),
    }
}

/// This uses threads of its own: the pool's may all be waiting for the graph.
fn read_all(modules: &Modules, ids: &[Id]) -> Vec<Summary> {
    const LEAST_PER_THREAD: usize = 32;
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| {
        for chunk in ids.chunks(ids.len().div_ceil(threads).max(LEAST_PER_THREAD)).skip(1) {
            scope.spawn(move || chunk.iter().for_each(|id| _ = modules.summary(id, ids)));
        }
        ids.iter().map(|id| modules.summary(id, ids)).collect()
    })
}
