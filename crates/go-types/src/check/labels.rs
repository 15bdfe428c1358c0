//! Labels and the statements that jump. Whether a `goto` is allowed follows from positions alone, once the function
//! has been seen.

use super::{Checker, blank};
use crate::tree::{Label, Op};
use cranelift_entity::EntityRef;
use gallop_base::{Name, Pos};
use gallop_go_syntax::ast::Ident;
use rustc_hash::FxHashMap;

#[derive(Default)]
pub(super) struct Labels {
    named: FxHashMap<Name, NamedLabel>,
    gotos: Vec<Ident>,
    /// The labels of `break` and `continue` statements that no statement around them has, with the keyword.
    strays: Vec<(Ident, &'static str)>,
    /// The loops, switches and selects that are open.
    open: Vec<Breakable>,
    /// How many of those are loops.
    pub loops: u32,
    /// The place of the `fallthrough` that ends the current case, and why it is wrong if it is.
    pub last_of_case: Option<(Pos, Option<&'static str>)>,
}

struct NamedLabel {
    label: Label,
    used: bool,
    definition: Option<Definition>,
}

#[derive(Clone, Copy)]
struct Definition {
    pos: Pos,
    block: (Pos, Pos),
    /// The last variable that its block declares before it.
    last_var: Option<Ident>,
}

struct Breakable {
    name: Option<Name>,
    exit: Label,
    /// Present for a loop.
    next: Option<Label>,
    is_left: bool,
}

impl Checker<'_> {
    pub(super) fn new_label(&mut self) -> Label {
        self.body.label_count += 1;
        Label::new(self.body.label_count as usize - 1)
    }

    fn named_label(&mut self, name: Name) -> &mut NamedLabel {
        let label = self.function.labels.named.get(&name).map(|named| named.label).unwrap_or_else(|| self.new_label());
        self.function.labels.named.entry(name).or_insert(NamedLabel { label, used: false, definition: None })
    }

    pub(super) fn define_label(&mut self, ident: Ident) {
        if ident.name == blank() {
            return;
        }
        let definition = Definition { pos: ident.pos, block: self.function.block, last_var: self.function.last_var };
        let named = self.named_label(ident.name);
        let (label, first) = (named.label, named.definition.get_or_insert(definition).pos);
        if first != ident.pos {
            self.error(ident, format!("label {} already defined at {}", ident.name, first.position()));
        }
        self.emit(Op::Label(label), ident.pos, &[]);
    }

    pub(super) fn goto(&mut self, ident: Ident, pos: Pos) {
        let named = self.named_label(ident.name);
        named.used = true;
        let label = named.label;
        self.function.labels.gotos.push(ident);
        self.emit(Op::Jump(label), pos, &[]);
    }

    /// Does `work` inside a statement that `break` leaves for `exit`, and tells whether one does.
    pub(super) fn breakable<T>(
        &mut self,
        name: Option<Name>,
        exit: Label,
        next: Option<Label>,
        work: impl FnOnce(&mut Self) -> T,
    ) -> (T, bool) {
        self.function.labels.open.push(Breakable { name, exit, next, is_left: false });
        let result = work(self);
        (result, self.function.labels.open.pop().is_some_and(|statement| statement.is_left))
    }

    /// `break` or `continue`.
    pub(super) fn leave(&mut self, label: Option<Ident>, continues: bool, pos: Pos) {
        let labels = &mut self.function.labels;
        let suits = |open: &&mut Breakable| {
            label.is_none_or(|l| open.name == Some(l.name)) && (!continues || open.next.is_some())
        };
        let target = labels.open.iter_mut().rfind(suits).and_then(|statement| {
            statement.is_left |= !continues;
            if continues { statement.next } else { Some(statement.exit) }
        });
        match (target, label) {
            (Some(target), _) => {
                label.into_iter().for_each(|label| self.named_label(label.name).used = true);
                self.emit(Op::Jump(target), pos, &[]);
            }
            (None, Some(label)) => labels.strays.push((label, if continues { "continue" } else { "break" })),
            (None, None) if continues => self.error(pos, "continue is not in a loop"),
            (None, None) => self.error(pos, "break is not in a loop, switch, or select"),
        }
    }

    pub(super) fn fallthrough(&mut self, pos: Pos) {
        match self.function.labels.last_of_case.filter(|last| last.0 == pos) {
            Some((_, None)) => self.emit(Op::Fallthrough, pos, &[]),
            Some((_, Some(why))) => self.error(pos, why),
            None => self.error(pos, "fallthrough statement out of place"),
        }
    }

    pub(super) fn verify_labels(&mut self, mut labels: Labels) {
        for (ident @ Ident { name, .. }, keyword) in labels.strays {
            match labels.named.get_mut(&name).filter(|named| named.definition.is_some_and(|it| it.pos < ident.pos)) {
                Some(named) => {
                    named.used = true;
                    self.error(ident, format!("invalid {keyword} label {name}"));
                }
                None => self.error(ident, format!("{keyword} label not defined: {name}")),
            }
        }
        for ident @ Ident { name, pos } in labels.gotos {
            match labels.named[&name].definition {
                None => self.error(ident, format!("label {name} not defined")),
                Some(Definition { block: (start, end), .. }) if !(start..=end).contains(&pos) => {
                    self.error(ident, format!("goto {name} jumps into block starting at {}", start.position()))
                }
                Some(Definition { last_var: Some(var), .. }) if pos < var.pos => self.error(
                    ident,
                    format!("goto {name} jumps over declaration of {} at {}", var.name, var.pos.position()),
                ),
                Some(_) => {}
            }
        }
        for (name, named) in labels.named {
            if let Some(definition) = named.definition.filter(|_| !named.used) {
                self.error(definition.pos, format!("label {name} defined and not used"));
            }
        }
    }
}
