//! Scopes: one stack of bindings, and for each word its innermost. A look-up is two indexings, and hashes nothing.

use crate::token::Word;
use crate::tree::{ExprId, GlobalId, LabelId, LocalId};
use crate::types::Type;

#[derive(Clone, Copy)]
pub enum Space {
    Ordinary,
    Tag,
    /// Only those declared with `__label__`.
    Label,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Entity {
    Local(LocalId),
    Global(GlobalId),
    /// A typedef or a tag.
    Type(Type),
    /// An enumerator, or a name that was reported as undeclared.
    Constant(ExprId),
    Label(LabelId),
}

#[derive(Clone, Copy)]
pub struct Binding {
    pub space: Space,
    pub word: Word,
    pub entity: Entity,
    hidden: u32,
}

#[derive(Default)]
pub struct Scopes {
    bindings: Vec<Binding>,
    /// For each word and space, one more than the index of its binding, or 0.
    innermost: Vec<[u32; 3]>,
    /// The first binding of the current scope.
    start: usize,
    depth: u32,
}

impl Scopes {
    pub fn at_file_scope(&self) -> bool {
        self.depth == 0
    }

    /// Gives what [`Scopes::close`] needs.
    pub fn open(&mut self) -> usize {
        self.depth += 1;
        std::mem::replace(&mut self.start, self.bindings.len())
    }

    pub fn close(&mut self, outer: usize) {
        for binding in self.bindings.drain(self.start..).rev() {
            self.innermost[binding.word.index()][binding.space as usize] = binding.hidden;
        }
        self.start = outer;
        self.depth -= 1;
    }

    pub fn current(&self) -> &[Binding] {
        &self.bindings[self.start..]
    }

    pub fn bind(&mut self, space: Space, word: Word, entity: Entity) {
        if word.index() >= self.innermost.len() {
            self.innermost.resize(word.index() + 1, [0; 3]);
        }
        let hidden =
            std::mem::replace(&mut self.innermost[word.index()][space as usize], self.bindings.len() as u32 + 1);
        self.bindings.push(Binding { space, word, entity, hidden });
    }

    #[inline]
    fn index(&self, space: Space, word: Word) -> Option<usize> {
        (self.innermost.get(word.index())?[space as usize] as usize).checked_sub(1)
    }

    #[inline]
    pub fn find(&self, space: Space, word: Word) -> Option<Entity> {
        self.index(space, word).map(|index| self.bindings[index].entity)
    }

    /// Looks only in the current scope.
    pub fn find_here(&self, space: Space, word: Word) -> Option<Entity> {
        self.index(space, word).filter(|&index| index >= self.start).map(|index| self.bindings[index].entity)
    }
}
