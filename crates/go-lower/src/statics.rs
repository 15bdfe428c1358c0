//! Values that are known at link time, laid out as data.
//!
//! The runtime reads some of its variables before any initialiser has run, so this is more than an optimisation.

use crate::data::Data;
use crate::{Context, Definition, layout};
use gallop_base::Name;
use gallop_go_ir::{Source, TypeExt};
use gallop_go_types::tree::{BinaryOp, Body, FuncId, Local, NodeId, Op, Tree};
use gallop_go_types::{Object, Package, Pragmas, Type, TypeKind, Var};
use gallop_object::{Class, Fact, RelocKind, Section, Sym, Symbol};

/// The size in bytes of the largest body that a call in an initialiser is looked into.
pub const MAX_EVALUATED_BODY: u32 = 200;

/// An expression, with what is needed to understand it.
#[derive(Clone, Copy)]
pub struct Static<'a> {
    pub tree: &'a Tree,
    pub id: NodeId,
    /// It is evaluated once, so the variables that it allocates can be laid out too.
    pub once: bool,
    /// The variables of its package are taken to hold their initial values.
    pub copies: bool,
    /// The package-level initialiser that it is part of.
    pub initializer: Option<(&'static Package, usize)>,
    /// In the body of a called function: its parameters, and the call.
    pub call: Option<(&'a [Local], &'a Tree, NodeId)>,
}

/// The value of an initialiser, if it sets one variable.
pub fn initial_value(package: &'static Package, index: usize) -> Option<Static<'static>> {
    let body = package.initializers()[index].body;
    let mut id = body.funcs[FuncId::TOP].body;
    while let (Op::Block, &[only]) = (body.tree[id].op, body.tree.kids(id)) {
        id = only;
    }
    let &[_, id] = body.tree.kids(id) else { return None };
    Some(Static { tree: &body.tree, id, once: true, copies: false, initializer: Some((package, index)), call: None })
}

pub fn variable(cx: &Context, sym: Sym, var: &'static Var, out: &mut Definition) {
    let value =
        var.initializer().and_then(|index| initial_value(var.package, index)).filter(|value| value.is_known(cx));
    let mut writer = Writer { cx, owner: sym, count: &mut 0, out: &mut out.data };
    writer.define(sym, Section::Data, var.ty(), |writer, data| {
        value.into_iter().for_each(|value| writer.write(data, 0, value))
    });
}

impl Context {
    /// Whether no initialiser of a package can change a variable before another reads it. The runtime is written for that.
    fn keeps_initial_values(&self, package: &'static Package) -> bool {
        let is_harmless = |index: usize| {
            let runs_code = package.initializers()[index]
                .body
                .tree
                .nodes()
                .values()
                .any(|node| matches!(node.op, Op::Call | Op::Recv | Op::Copy | Op::Append | Op::AppendSlice));
            !runs_code
                || initial_value(package, index).is_some_and(|value| Static { copies: true, ..value }.is_known(self))
        };
        let decide = || gallop_go_ir::is_runtime_package(package) || (0..package.initializers().len()).all(is_harmless);
        self.quiet_packages.get_or_insert_with(package, decide)
    }
}

impl<'a> Static<'a> {
    fn ty(self) -> Type {
        self.tree[self.id].ty
    }

    fn kids(self) -> impl Iterator<Item = Static<'a>> {
        self.tree.kids(self.id).iter().map(move |&id| Static { id, ..self })
    }

    fn kid(self, index: usize) -> Static<'a> {
        Static { id: self.tree.kids(self.id)[index], ..self }
    }

    /// Another expression with the same value: for a call such as `errors.New("text")`, what the function returns; for
    /// its parameter, the argument; for a variable that cannot have changed yet, its initial value.
    fn equivalent(self, cx: &Context) -> Option<Static<'a>> {
        match self.tree[self.id].op {
            Op::Local(local) => {
                let (params, tree, call) = self.call?;
                let id = tree.kids(call)[1 + params.iter().position(|&param| param == local)?];
                Some(Static { tree, id, call: None, ..self })
            }
            Op::Call if self.initializer.is_some() => {
                let Op::Func(func) = self.tree[self.kid(0).id].op else { return None };
                let func = Some(func.func()).filter(|func| func.type_params().is_empty() && func.has_body)?;
                let constant =
                    |arg: Static| matches!(arg.tree[arg.id].op, Op::Int(_) | Op::Float(_) | Op::String(_) | Op::Zero);
                if func.pragmas.has(Pragmas::NOINLINE)
                    || func.source_len() > MAX_EVALUATED_BODY
                    || !self.kids().skip(1).all(constant)
                {
                    return None;
                }
                let Body { tree, funcs, .. } = func.body();
                let &[statement] = tree.kids(funcs[FuncId::TOP].body) else { return None };
                let (Op::Return, &[id]) = (tree[statement].op, tree.kids(statement)) else { return None };
                let call = Some((&funcs[FuncId::TOP].params[..], self.tree, self.id));
                Some(Static { tree, id, once: self.once, copies: false, initializer: None, call })
            }
            Op::Global(var)
                if self.initializer?.0 == var.package && (self.copies || cx.keeps_initial_values(var.package)) =>
            {
                // The linker may set a string, and other packages whatever has a linkname.
                let own =
                    !var.ty().is_string() && !var.package.linknames().iter().any(|link| link.local == Object::Var(var));
                let value = initial_value(var.package, var.initializer().filter(|_| own)?)?;
                Some(Static { copies: true, ..value })
            }
            _ => None,
        }
    }

    fn text(self, cx: &Context) -> Option<Name> {
        match self.tree[self.id].op {
            Op::String(text) => Some(text),
            Op::Binary(BinaryOp::Add) if self.call.is_some() => {
                Some(Name::from_bytes(&[self.kid(0).text(cx)?.as_bytes(), self.kid(1).text(cx)?.as_bytes()].concat()))
            }
            Op::Local(_) => self.equivalent(cx)?.text(cx),
            _ => None,
        }
    }

    /// The variable that a place is part of, and the place's offset in it.
    fn global_place(self) -> Option<(&'static Var, u64)> {
        let (var, start) = match self.tree[self.id].op {
            Op::Global(var) => return Some((var, 0)),
            Op::Field(_) | Op::Index => self.kid(0).global_place()?,
            _ => return None,
        };
        let container = self.kid(0).ty();
        match (self.tree[self.id].op, container.under().kind()) {
            (Op::Field(index), _) => Some((var, start + container.field_offsets()[index as usize])),
            (_, TypeKind::Array(element, length)) => match self.tree[self.kid(1).id].op {
                Op::Int(index) if (index as u64) < *length => Some((var, start + index as u64 * element.size())),
                _ => None,
            },
            _ => None,
        }
    }

    pub fn is_known(self, cx: &Context) -> bool {
        let all_known = || self.kids().all(|kid| kid.is_known(cx));
        match self.tree[self.id].op {
            Op::Nop | Op::Int(_) | Op::Float(_) | Op::String(_) | Op::Zero | Op::Func(_) | Op::MethodExpr(_) => true,
            Op::Closure(_) => self.initializer.is_some(),
            Op::Binary(_) => self.text(cx).is_some(),
            Op::AddrOf => self.kid(0).global_place().is_some(),
            Op::Slice => {
                let whole = self.kids().skip(1).all(|bound| self.tree[bound.id].op == Op::Nop);
                whole && self.tree[self.kid(0).id].op == Op::AddrOf && self.kid(0).is_known(cx)
            }
            Op::StructLit | Op::ArrayLit | Op::Element(_) | Op::Complex => all_known(),
            Op::SliceLit(_) => self.once && all_known(),
            // `&T{}` but not `new(T)`, as with gc: `testing/synctest` can tell whether a variable is on the heap.
            Op::New => {
                self.once
                    && matches!(self.tree[self.kid(0).id].op, Op::StructLit | Op::ArrayLit | Op::SliceLit(_))
                    && all_known()
            }
            Op::Convert => {
                let (to, from) = (self.ty(), self.kid(0).ty());
                let is_pointer = |ty: Type| ty.pointee().is_some() || ty.under() == Type::UNSAFE_POINTER;
                let same_bits = to.under() == from.under() && !to.is_interface() || is_pointer(to) && is_pointer(from);
                let to_bytes = self.once
                    && matches!(self.tree[self.kid(0).id].op, Op::String(_))
                    && !to.is_interface()
                    && to.element().size() == 1;
                (same_bits || to_bytes || to.is_interface() && !from.is_interface()) && all_known()
            }
            _ => self.equivalent(cx).is_some_and(|value| value.is_known(cx)),
        }
    }
}

/// Lays out values, and the nameless variables that they point to.
pub struct Writer<'a> {
    pub cx: &'a Context,
    /// Nameless variables are named after this symbol and `count`.
    pub owner: Sym,
    pub count: &'a mut u32,
    pub out: &'a mut Vec<Symbol>,
}

impl Writer<'_> {
    fn define(&mut self, sym: Sym, section: Section, ty: Type, fill: impl FnOnce(&mut Self, &mut Data)) {
        let mut data = Data::new(sym, section, ty.size());
        if section == Section::Data {
            data.symbol.pointers = layout::pointers(ty);
        }
        // Assembly reads some large tables with aligned vector instructions, as gc aligns by size.
        data.symbol.align = (1 << ty.size().max(1).ilog2()).min(32).max(ty.align()) as u32;
        fill(self, &mut data);
        self.out.push(data.finish());
    }

    pub fn nameless(&mut self, section: Section, ty: Type, fill: impl FnOnce(&mut Self, &mut Data)) -> Sym {
        *self.count += 1;
        let sym = Sym::new(Name::new(&format!("{}..stmp_{}", self.owner.name(), self.count)), Class::Plain);
        self.define(sym, section, ty, fill);
        sym
    }

    /// A read-only copy of a value.
    pub fn constant(&mut self, value: Static) -> Sym {
        self.nameless(Section::ReadOnly, value.ty(), |writer, data| writer.write(data, 0, value))
    }

    /// Writes the elements of a literal, as an array or struct of type `ty`.
    pub fn elements(&mut self, data: &mut Data, at: u64, ty: Type, literal: Static) {
        for element in literal.kids() {
            let Op::Element(index) = element.tree[element.id].op else { unreachable!("a literal has elements") };
            match ty.as_struct() {
                Some(fields) if layout::is_blank(&fields[index as usize]) => {}
                Some(_) => self.write(data, at + ty.field_offsets()[index as usize], element.kid(0)),
                None => self.write(data, at + index * ty.element().size(), element.kid(0)),
            }
        }
    }

    /// Writes a value that [`Static::is_known`].
    pub fn write(&mut self, data: &mut Data, at: u64, value: Static) {
        let (cx, ty) = (self.cx, value.ty());
        let mut function = |unit| data.address(at, cx.func_value(cx.entry(unit)));
        match value.tree[value.id].op {
            Op::Nop | Op::Zero => {}
            Op::Func(func) => function(cx.program.declared(func)),
            Op::MethodExpr(key) => {
                function(cx.program.method(ty.signature().params[0], key));
                data.symbol
                    .facts
                    .extend(gallop_go_ir::looks_up_methods(key.name(), ty).then_some(Fact::ReflectsAllMethods));
            }
            Op::Closure(literal) => {
                let (package, index) = value.initializer.expect("only a package's closures are known");
                function(cx.program.unit(Source::Literal(package, index, literal)));
            }
            Op::Int(int) => data.int(at, ty.size(), int as u64),
            Op::Float(float) if ty.size() == 4 => data.int(at, 4, (float as f32).to_bits().into()),
            Op::Float(float) => data.word(at, float.to_bits()),
            Op::Complex => {
                value.kids().zip([0, ty.size() / 2]).for_each(|(part, offset)| self.write(data, at + offset, part))
            }
            Op::String(_) | Op::Binary(_) => data.string(at, value.text(cx).expect("a known string")),
            Op::Global(var) => {
                // Laying the value out again under its own variable's name gives the same nameless variables.
                let mut original = Writer { cx, owner: cx.variable(var), count: &mut 0, out: self.out };
                original.write(data, at, value.equivalent(cx).expect("a known value"));
            }
            Op::AddrOf => {
                let (var, offset) = value.kid(0).global_place().expect("a known address");
                data.reloc(at, RelocKind::Addr, cx.variable(var), offset as i64);
            }
            Op::Slice => {
                let array = value.kid(0).kid(0);
                let (Some((var, offset)), &TypeKind::Array(_, length)) =
                    (array.global_place(), array.ty().under().kind())
                else {
                    unreachable!("a known slice is of an array variable")
                };
                data.slice(at, cx.variable(var), offset, length);
            }
            Op::StructLit | Op::ArrayLit => self.elements(data, at, ty, value),
            Op::SliceLit(length) => {
                let array = Type::array(ty.element(), length);
                data.slice(
                    at,
                    self.nameless(Section::Data, array, |writer, data| writer.elements(data, 0, array, value)),
                    0,
                    length,
                );
            }
            Op::New => data.address(
                at,
                self.nameless(Section::Data, ty.element(), |writer, data| writer.write(data, 0, value.kid(0))),
            ),
            Op::Convert => self.convert(data, at, ty, value.kid(0)),
            _ => self.write(data, at, value.equivalent(cx).expect("a known value")),
        }
    }

    fn convert(&mut self, data: &mut Data, at: u64, ty: Type, operand: Static) {
        match operand.tree[operand.id].op {
            _ if ty.is_interface() => {
                data.address(at, self.cx.interface_word(operand.ty(), ty));
                data.symbol.facts.push(Fact::UsedInInterface(self.cx.descriptor(operand.ty())));
                if operand.ty().is_direct() {
                    self.write(data, at + 8, operand)
                } else {
                    data.address(at + 8, self.constant(operand))
                }
            }
            Op::String(text) if !ty.is_string() => {
                let length = text.as_bytes().len() as u64;
                let bytes = self
                    .nameless(Section::Data, Type::array(Type::BYTE, length), |_, data| data.bytes(0, text.as_bytes()));
                data.slice(at, bytes, 0, length);
            }
            _ => self.write(data, at, operand),
        }
    }
}
