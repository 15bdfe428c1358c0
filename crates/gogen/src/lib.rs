//! Random Go programs, for comparing two compilers. A seed alone decides its program, which prints one checksum.
//!
//! The spec fixes what each program prints, because of these rules:
//!
//! - Expressions have no effects. Calls that have any are whole statements.
//! - Pointers, maps and functions are never nil, and slices are never empty. Only a statement with a single effect
//!   may fault, so it does not matter which part of it faults first.
//! - The capacity that `append` picks, the order of a map and the bits of a NaN never reach the checksum.
//! - Loops have small bounds, and calls draw on a fixed supply of fuel.

mod expr;
mod function;
mod ranges;
mod stmt;
mod types;

use function::{Frame, Helper};
use std::cell::RefCell;
use std::ops::Range;
use types::Ty;

/// The source of a `main` package that prints a line of `SEED CHECKSUM` for each seed, on standard error.
pub fn batch(seeds: Range<u64>) -> String {
    let programs: String = seeds.clone().map(|seed| Generator::new(seed).program()).collect();
    let calls: String = seeds.map(|seed| format!("run({seed}, program{seed})\n")).collect();
    format!("{}\n{programs}\nfunc main() {{\n{calls}}}\n", include_str!("prelude.go"))
}

#[derive(Clone)]
struct Variable {
    name: String,
    ty: Ty,
    /// False for a loop's counter, which the body must leave alone.
    writable: bool,
}

#[derive(Default)]
struct Generator {
    seed: u64,
    random: RefCell<fastrand::Rng>,
    names: u32,
    /// The few types that this program is about, so that its values meet often.
    types: Vec<Ty>,
    declarations: String,
    scope: Vec<Variable>,
    helpers: Vec<Helper>,
    frame: Frame,
    /// How many more statements may hold others.
    budget: usize,
    /// Whether the expression being written may fault.
    risky: bool,
}

impl Generator {
    fn new(seed: u64) -> Generator {
        Generator { seed, random: RefCell::new(fastrand::Rng::with_seed(seed)), ..Generator::default() }
    }

    fn program(mut self) -> String {
        self.invent_types();
        for _ in 0..self.below(5) {
            let ty = self.any_type();
            let value = self.operand(&ty, self.below(3));
            let name = self.declare(&ty, true);
            self.declarations += &format!("var {name} {ty} = {value}\n");
        }
        for _ in 0..self.below(4) {
            self.helper();
        }
        self.budget = 8;
        let variables = self.repeat(self.pick(&[4, 4, 4, 18]), "", Self::definition);
        let body = self.block(10) + &self.range_puzzle();
        let sums = self.checksums(0);
        format!("{}func program{}() {{\n{variables}{body}{sums}}}\n", self.declarations, self.seed)
    }

    fn below(&self, limit: usize) -> usize {
        self.random.borrow_mut().usize(..limit)
    }

    fn one_in(&self, times: usize) -> bool {
        self.below(times) == 0
    }

    fn pick<T: Clone>(&self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    /// Picks among the items that pass, if any does.
    fn pick_where<T: Clone>(&self, items: &[T], passes: impl Fn(&T) -> bool) -> Option<T> {
        let passing: Vec<&T> = items.iter().filter(|item| passes(item)).collect();
        (!passing.is_empty()).then(|| self.pick(&passing).clone())
    }

    fn repeat(&mut self, times: usize, separator: &str, mut write: impl FnMut(&mut Self) -> String) -> String {
        (0..times).map(|_| write(self)).collect::<Vec<_>>().join(separator)
    }

    /// A name that is new in the whole batch.
    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}_{}", self.names, self.seed)
    }

    fn declare(&mut self, ty: &Ty, writable: bool) -> String {
        let name = self.name("v");
        self.scope.push(Variable { name: name.clone(), ty: ty.clone(), writable });
        name
    }

    /// Ends the scope of the variables from `start` on, and adds most of them to the checksum.
    fn checksums(&mut self, start: usize) -> String {
        let ended = self.scope.split_off(start);
        let checksum = |Variable { name, ty, .. }: &Variable| match self.one_in(5) {
            true => format!("_ = {name}\n"),
            false => format!("mix({})\n", ty.hash(name)),
        };
        ended.iter().map(checksum).collect()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_seed_gives_the_same_program_in_any_batch() {
        let program = super::Generator::new(7).program();
        assert!(super::batch(7..8).contains(&program) && super::batch(0..10).contains(&program));
        assert!(!super::batch(8..9).contains(&program));
    }
}
