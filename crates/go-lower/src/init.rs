//! A package's init task: the functions that run before `main`.

use crate::data::Data;
use crate::{Context, statics};
use gallop_go_ir::{Source, names};
use gallop_go_types::tree::FuncId;
use gallop_go_types::{FuncRef, Package};
use gallop_object::{Section, Sym, Symbol};

pub struct InitTask {
    pub symbol: Symbol,
    /// It has no functions, so the runtime must not be given it.
    pub is_empty: bool,
}

impl Context {
    pub fn init_task(&self, package: &'static Package) -> InitTask {
        let is_static = |index| statics::initial_value(package, index).is_some_and(|value| value.is_known(self));
        let dynamic: Vec<usize> = (0..package.initializers().len()).filter(|&index| !is_static(index)).collect();
        let variables = (!dynamic.is_empty()).then(|| Source::Init(package, package.init_order(&dynamic).leak()));
        let functions = package
            .funcs()
            .filter(|func| {
                func.init_ordinal.is_some() && !func.body().tree.kids(func.body().funcs[FuncId::TOP].body).is_empty()
            })
            .map(|func| Source::Declared(FuncRef::new(func, &[])));
        let entries: Vec<Sym> =
            variables.into_iter().chain(functions).map(|source| self.entry(self.program.unit(source))).collect();

        let mut data = Data::new(Sym::plain(&(names::prefix(package) + "..inittask")), Section::Data, 8);
        data.int(4, 4, entries.len() as u64);
        (8..).step_by(8).zip(&entries).for_each(|(offset, &entry)| data.address(offset, entry));
        InitTask { symbol: data.finish(), is_empty: entries.is_empty() }
    }
}
