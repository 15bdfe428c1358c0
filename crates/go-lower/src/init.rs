//! A package's init task: the functions that run before `main`.

use crate::data::Data;
use crate::{Context, statics};
use gallop_go_ir::Source;
use gallop_go_types::tree::{FuncId, NodeId, Op, Tree};
use gallop_go_types::{Func, FuncRef, Package};
use gallop_object::{Section, Sym, Symbol};

pub fn task(cx: &Context, sym: Sym, package: &'static Package) -> Symbol {
    let is_static = |index| statics::initial_value(package, index).is_some_and(|value| value.is_known(cx));
    let dynamic: Vec<usize> = (0..package.initializers().len()).filter(|&index| !is_static(index)).collect();
    let variables = (!dynamic.is_empty()).then(|| Source::Init(package, package.init_order(&dynamic).leak()));
    let runs = |func: &&'static Func| {
        func.init_ordinal.is_some() && !does_nothing(&func.body().tree, func.body().funcs[FuncId::TOP].body)
    };
    let functions = package.funcs().filter(runs).map(|func| Source::Declared(FuncRef::new(func, &[])));
    let entries: Vec<Sym> =
        variables.into_iter().chain(functions).map(|source| cx.entry(cx.program.unit(source))).collect();

    let mut data = Data::new(sym, Section::Data, 8);
    data.int(4, 4, entries.len() as u64);
    (8..).step_by(8).zip(&entries).for_each(|(offset, &entry)| data.address(offset, entry));
    data.finish()
}

fn does_nothing(tree: &Tree, id: NodeId) -> bool {
    match (tree[id].op, tree.kids(id)) {
        (Op::Nop | Op::Block, kids) => kids.iter().all(|&kid| does_nothing(tree, kid)),
        (Op::If, &[condition, _, rest]) | (Op::For(_), &[rest, condition, _, _]) => {
            tree[condition].op == Op::Int(0) && does_nothing(tree, rest)
        }
        _ => false,
    }
}
