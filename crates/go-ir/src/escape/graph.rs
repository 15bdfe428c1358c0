//! The graph of assignments, and which addresses it carries too far.
//!
//! An edge `holder ← source` with `derefs` says that the holder may be given `source` dereferenced that many times; -1
//! is its address. Storage escapes when its address reaches a holder that outlives it. Lifetimes are ranks, lower
//! living longer, so one pass over the holders by rising rank need revisit a location only with fewer dereferences.

pub type Location = u32;
pub const HEAP: Location = 0;

/// Counts of dereferences stop here, which bounds the revisits.
const MAX_DEREFS: i32 = 12;
pub const UNREACHED: u8 = u8::MAX;

#[derive(Clone, Copy)]
struct Node {
    /// The rank for which it keeps what it is given.
    holds: u32,
    /// The rank that its own storage lasts for.
    lives: u32,
    last_edge: u32,
    escapes: bool,
}

#[derive(Clone, Copy)]
struct Edge {
    source: Location,
    derefs: i32,
    previous: u32,
}

pub struct Graph {
    nodes: Vec<Node>,
    edges: Vec<Edge>,
    escaped: Vec<Location>,
    work: Vec<Location>,
}

impl Graph {
    pub fn new(locations: usize) -> Graph {
        let nodes = vec![Node { holds: 0, lives: 0, last_edge: 0, escapes: false }; locations];
        Graph {
            nodes,
            edges: vec![Edge { source: HEAP, derefs: 0, previous: 0 }],
            escaped: vec![HEAP],
            work: Vec::new(),
        }
    }

    pub fn add(&mut self, rank: u32) -> Location {
        self.nodes.push(Node { holds: rank, lives: rank, last_edge: 0, escapes: false });
        self.nodes.len() as Location - 1
    }

    pub fn set_ranks(&mut self, location: Location, holds: u32, lives: u32) {
        let node = &mut self.nodes[location as usize];
        (node.holds, node.lives) = (holds, lives);
    }

    pub fn lives(&self, location: Location) -> u32 {
        self.nodes[location as usize].lives
    }

    pub fn flow(&mut self, holder: Location, source: Location, derefs: i32) {
        let previous = std::mem::replace(&mut self.nodes[holder as usize].last_edge, self.edges.len() as u32);
        self.edges.push(Edge { source, derefs, previous });
    }

    pub fn escapes(&self, location: Location) -> bool {
        self.nodes[location as usize].escapes
    }

    /// Marks what escapes. Returns, for each location, the fewest dereferences with which it reaches the heap.
    pub fn solve(&mut self) -> Vec<u8> {
        let mut holders: Vec<Location> =
            (1..self.nodes.len() as Location).filter(|&at| self.nodes[at as usize].last_edge != 0).collect();
        holders.sort_by_key(|&at| self.nodes[at as usize].holds);
        let mut reached = self.unreached();
        for holder in holders {
            self.spread(holder, self.nodes[holder as usize].holds, &mut reached);
        }
        reached.fill(UNREACHED);
        while let Some(location) = self.escaped.pop() {
            self.spread(location, 0, &mut reached);
        }
        reached
    }

    /// For each location, the fewest dereferences with which it reaches `holder`.
    pub fn reaching(&mut self, holder: Location) -> Vec<u8> {
        let mut reached = self.unreached();
        self.spread(holder, u32::MAX, &mut reached);
        reached
    }

    fn unreached(&self) -> Vec<u8> {
        vec![UNREACHED; self.nodes.len()]
    }

    fn spread(&mut self, root: Location, rank: u32, reached: &mut [u8]) {
        if std::mem::replace(&mut reached[root as usize], 0) == 0 {
            return;
        }
        self.work.push(root);
        while let Some(holder) = self.work.pop() {
            let mut next = self.nodes[holder as usize].last_edge;
            while next != 0 {
                let Edge { source, derefs, previous } = self.edges[next as usize];
                next = previous;
                let derefs = i32::from(reached[holder as usize]) + derefs;
                let node = &mut self.nodes[source as usize];
                if derefs < 0 && rank < node.lives && !std::mem::replace(&mut node.escapes, true) {
                    self.escaped.push(source);
                }
                let derefs = derefs.clamp(0, MAX_DEREFS) as u8;
                if derefs < reached[source as usize] {
                    reached[source as usize] = derefs;
                    self.work.push(source);
                }
            }
        }
    }
}
