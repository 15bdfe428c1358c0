//! Calls, and the declarations that a call of an unknown name implies.

use super::declaration::Origin;
use super::*;
use smallvec::SmallVec;

pub type Args = SmallVec<[ExprId; 8]>;

impl Checker {
    /// Reads a list in parentheses, without loading its places.
    pub(super) fn arguments(&mut self) -> Parsed<Args> {
        let mut args = Args::new();
        self.expect(Kind::LParen)?;
        while self.kind() != Kind::RParen || !args.is_empty() {
            args.push(self.assignment()?);
            if !self.eat(Kind::Comma) {
                break;
            }
        }
        self.expect(Kind::RParen).map(|()| args)
    }

    /// At the parenthesis.
    pub(super) fn call(&mut self, callee: ExprId) -> Parsed<ExprId> {
        let mut args = self.arguments()?;
        let callee = self.value(callee);
        self.here = self.loc(callee);
        let Some(signature) = self.types.pointee(self.ty(callee)).and_then(|to| self.types.signature(to)) else {
            return Ok(self.invalid(&[callee], "cannot call {}"));
        };
        let global = match self.as_address(callee) {
            Some((Target::Global(id), 0)) => Some(&self.unit.globals[id]),
            _ => None,
        };
        let (name, returns_twice) =
            (global.map(|global| global.name), global.is_some_and(|global| global.returns_twice));
        let count = self.types.params[signature.params].len();
        if signature.prototyped && (args.len() < count || args.len() > count && !signature.variadic) {
            let amount = if args.len() < count { "not enough" } else { "too many" };
            let to = name.map_or(String::new(), |name| format!(" to '{name}'"));
            let message = format!("{amount} arguments in call{to}\n\thave {}\n\twant {count}", args.len());
            return Ok(self.invalid(&[], &message));
        }
        for (index, arg) in args.iter_mut().enumerate() {
            let value = self.value(*arg);
            let declared = self.types.params[signature.params].get(index).copied();
            let ty = declared.unwrap_or_else(|| self.types.argument(self.promoted_type(value)));
            self.require_complete(ty, self.loc(value));
            *arg = self.assigned(value, ty, "argument");
        }
        if signature.result != Type::VOID && !self.require_complete(signature.result, self.here) {
            return Ok(self.erroneous());
        }
        if let Some(body) = &mut self.body {
            body.calls_setjmp |= returns_twice;
        }
        let args = self.unit.args.add(args);
        Ok(self.node(ExprKind::Call { callee, args, returns_twice }, signature.result))
    }

    /// At the parenthesis after a name that is not in scope. Gives the whole call if it is built in, or else the callee.
    pub(super) fn undeclared_call(&mut self, name: Token) -> Parsed<ExprId> {
        let text = self.text(name);
        if let Some(result) = self.builtin(name)? {
            return Ok(result);
        }
        let stripped = text.strip_prefix(b"__builtin_");
        let known = self.library_type(stripped.unwrap_or(text));
        if ["__builtin_ia32_", "_mm_", "_mm256_", "_mm512_"].iter().any(|prefix| text.starts_with(prefix.as_bytes())) {
            return self.refuse(name.loc, format!("SIMD intrinsics are not supported: '{}'", self.show(name)));
        } else if stripped.is_some() && known.is_none() {
            return self.refuse(name.loc, format!("built-in function '{}' is not supported", self.show(name)));
        }
        let (word, is_prefixed) = (self.input.words.intern(stripped.unwrap_or(text)), stripped.is_some());
        let ty = known.unwrap_or_else(|| self.types.function(Type::INT, None, false));
        let earlier = self.linked.get(&word).copied();
        let usable = earlier.filter(|&id| {
            let global = &self.unit.globals[id];
            self.types.signature(global.ty).is_some() && (!is_prefixed || global.linkage == Linkage::External)
        });
        let id = usable.unwrap_or_else(|| {
            let id = self.new_global(Name::from_bytes(stripped.unwrap_or(text)), name.loc, ty, Linkage::External);
            self.history[id].origin = if known.is_some() { Origin::Library } else { Origin::Implicit };
            self.unit.globals[id].noreturn = matches!(stripped.unwrap_or(text), b"abort" | b"exit" | b"longjmp");
            self.linked.entry(word).or_insert(id);
            id
        });
        Ok(self.node(ExprKind::Global(id), if is_prefixed { ty } else { self.unit.globals[id].ty }))
    }
}
