//! Facts about declarations that are worked out when first wanted.
//!
//! No lock is held meanwhile: threads that race each work the fact out, and get the same answer. Each thread keeps the
//! chain of facts that it is working on, and a fact that needs itself is reported as a cycle of declarations.

use crate::{Object, Package, TypeName};
use gallop_base::{Diagnostic, Pos};
use gallop_go_syntax::ast::{Expr, ExprKind};
use std::cell::RefCell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

thread_local! {
    static CHAIN: RefCell<Vec<Link>> = const { RefCell::new(Vec::new()) };
}

/// A fact in progress.
struct Link {
    address: usize,
    about: Object,
    blamed: bool,
    /// It is an interface, and waits for one that is embedded in the signature of a method.
    in_method: bool,
}

pub(crate) struct Lazy<T> {
    value: OnceLock<T>,
    /// Spares the search of the chain in all but cycles and races.
    started: AtomicBool,
}

impl<T> Default for Lazy<T> {
    fn default() -> Self {
        Lazy { value: OnceLock::new(), started: AtomicBool::new(false) }
    }
}

impl<T> Lazy<T> {
    pub fn ready(value: T) -> Self {
        Lazy { value: value.into(), started: AtomicBool::new(true) }
    }

    pub fn get(&self) -> Option<&T> {
        self.value.get()
    }

    /// Takes a value that was worked out along the way.
    pub fn offer(&self, value: T) {
        self.value.get_or_init(|| value);
    }

    /// The fact, or `None` if it is needed to work itself out, which has then been reported.
    #[inline]
    pub fn force(&self, about: Object, work_out: impl FnOnce() -> T) -> Option<&T> {
        self.value.get().or_else(|| self.start(about, work_out))
    }

    /// Whether asking for the fact now would be a cycle.
    pub fn is_in_progress(&self) -> bool {
        let address = std::ptr::from_ref(self).addr();
        self.value.get().is_none() && CHAIN.with_borrow(|chain| chain.iter().any(|link| link.address == address))
    }

    /// Makes this fact in progress the one to blame for a tangle, unless there is one already.
    pub fn take_blame(&self) -> bool {
        let address = std::ptr::from_ref(self).addr();
        CHAIN.with_borrow_mut(|chain| {
            let is_first = !chain.iter().any(|link| link.blamed);
            chain.iter_mut().for_each(|link| link.blamed |= link.address == address);
            is_first
        })
    }

    #[cold]
    fn start(&self, about: Object, work_out: impl FnOnce() -> T) -> Option<&T> {
        let address = std::ptr::from_ref(self).addr();
        if self.started.swap(true, Ordering::Relaxed) && closes_cycle(address) {
            return None;
        }
        CHAIN.with_borrow_mut(|chain| chain.push(Link { address, about, blamed: false, in_method: false }));
        let value = work_out();
        CHAIN.with_borrow_mut(Vec::pop);
        Some(self.value.get_or_init(|| value))
    }
}

/// Does `work` on behalf of `object`, which is then a member of any cycle that it meets.
pub(crate) fn through<T>(object: Object, work: impl FnOnce() -> T) -> T {
    CHAIN.with_borrow_mut(|chain| chain.push(Link { address: 0, about: object, blamed: false, in_method: false }));
    let result = work();
    CHAIN.with_borrow_mut(Vec::pop);
    result
}

/// Does `work` for an interface that is embedded in the signature of a method of the latest fact.
pub(crate) fn in_method<T>(work: impl FnOnce() -> T) -> T {
    let set = |value| CHAIN.with_borrow_mut(|chain| chain.last_mut().map(|link| link.in_method = value));
    set(true);
    let result = work();
    set(false);
    result
}

/// Whether a fact about a type is in progress.
pub(crate) fn is_inside_type() -> bool {
    CHAIN.with_borrow(|chain| chain.iter().any(|link| matches!(link.about, Object::Type(_))))
}

/// Whether the latest fact in progress is about `object`.
pub(crate) fn is_about(object: Object) -> bool {
    CHAIN.with_borrow(|chain| chain.last().is_some_and(|link| link.about == object))
}

/// Refuses an interface that cannot be written out, since an unnamed one inside it embeds it.
pub(crate) fn refuse_knot(object: Object) {
    let message = "invalid recursive type: anonymous interface refers to itself (see https://go.dev/issue/56103)";
    object.package().inspect(|package| package.late_errors.lock().push(Diagnostic::new(object.pos(), message)));
}

/// Where a generic type names an instance of itself that its values hold.
fn own_instance(decl: &TypeName, ty: &Expr<'_>) -> Option<Pos> {
    match ty.kind {
        ExprKind::Index(base, _) if base.ident().is_some_and(|base| base.name == decl.name) => Some(base.pos),
        ExprKind::Paren(inner) | ExprKind::ArrayType(_, inner) => own_instance(decl, inner),
        ExprKind::StructType(fields) | ExprKind::InterfaceType(fields) => {
            fields.iter().find_map(|field| own_instance(decl, field.ty))
        }
        _ => None,
    }
}

fn closes_cycle(address: usize) -> bool {
    CHAIN.with_borrow(|chain| {
        let Some(start) = chain.iter().rposition(|link| link.address == address) else { return false };
        if let Some(link) = chain[start..].iter().rfind(|link| link.in_method) {
            refuse_knot(link.about);
            return true;
        }
        let mut cycle: Vec<Object> = chain[start..].iter().map(|link| link.about).collect();
        let is_alias = |object: &Object| matches!(object, Object::Type(decl) if decl.is_alias);
        if cycle.iter().any(|object| matches!(object, Object::Type(_)) && !is_alias(object)) {
            cycle.retain(|object| !is_alias(object));
        }
        cycle.dedup();
        if cycle.len() > 1 && cycle.first() == cycle.last() {
            cycle.pop();
        }
        cycle[0].package().unwrap_or(Package::unsafe_package()).report([cycle_error(cycle)]);
        true
    })
}

/// Orders positions as a package's sources do.
pub(crate) fn source_order(pos: Pos) -> Option<(&'static [u8], u32)> {
    pos.file().map(|file| (file.path.as_bytes(), file.offset(pos)))
}

/// Describes declarations of which each refers to the next, starting from the first in the source. Of values and
/// functions, a value comes first.
pub(crate) fn cycle_error(mut cycle: Vec<Object>) -> Diagnostic {
    let of_values = !cycle.iter().any(|object| matches!(object, Object::Type(_)));
    let package = cycle[0].package();
    let name_of = |object: &Object| match object.package().filter(|&other| Some(other) != package) {
        Some(other) => format!("{}.{}", other.name, object.name()),
        None => object.name().to_string(),
    };
    let rank = |&i: &usize| {
        (cycle[i].package() != package, of_values && matches!(cycle[i], Object::Func(_)), source_order(cycle[i].pos()))
    };
    let first = (0..cycle.len()).min_by_key(rank).unwrap_or(0);
    cycle.rotate_left(first);
    let name = cycle[0].name();
    let (alone, several) = match cycle[0] {
        Object::Type(_) => ("invalid recursive type", "invalid recursive type"),
        Object::Const(_) | Object::Var(_) if of_values => ("initialization cycle", "initialization cycle for"),
        _ => ("invalid cycle in declaration", "invalid cycle in declaration of"),
    };
    let mut instance = None;
    if let Object::Type(decl) = cycle[0] {
        decl.heads_cycle.store(true, Ordering::Relaxed);
        instance = decl.source.filter(|_| !decl.is_alias).and_then(|(_, syntax)| own_instance(decl, &syntax.ty));
    }
    if cycle.len() == 1 {
        return Diagnostic::new(instance.unwrap_or(cycle[0].pos()), format!("{alone}: {name} refers to itself"));
    }
    let mut message = format!("{several} {name}");
    for (object, next) in cycle.iter().zip(cycle.iter().cycle().skip(1)) {
        message += &format!("\n\t{}: {} refers to {}", object.pos().position(), name_of(object), name_of(next));
    }
    Diagnostic::new(cycle[0].pos(), message)
}
