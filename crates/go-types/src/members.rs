//! Finding fields and methods, through embedded fields, and the method sets that follow from that.

use crate::layout::cached;
use crate::{Field, FuncRef, Interface, Package, Type, TypeKind, TypeName};
use gallop_base::Name;
use gallop_go_syntax::is_exported;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use std::fmt;

/// Lists of members up to this length are searched one by one.
const SHORT_LIST: usize = 32;

/// What tells one method from another: its name, and its package unless it is exported.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct MethodKey {
    name: Name,
    package: u32,
}

impl MethodKey {
    /// The key of `name` as written in `package`.
    pub fn new(name: Name, package: &Package) -> MethodKey {
        MethodKey { name, package: if is_exported(name) { 0 } else { package.number } }
    }

    /// Finds what [`MethodKey::new`] would equal, without looking at the name. Good for searching only.
    pub(crate) fn probe(name: Name, package: &Package) -> MethodKey {
        MethodKey { name, package: package.number }
    }

    #[inline]
    pub fn name(self) -> Name {
        self.name
    }

    /// Present if the name is not exported.
    pub fn package(self) -> Option<&'static Package> {
        Package::numbered(self.package)
    }

    /// Sorts methods as the runtime expects them.
    pub fn order(self) -> (bool, &'static [u8], Option<&'static [u8]>) {
        (self.package != 0, self.name.as_bytes(), self.package().map(|package| package.path.as_bytes()))
    }

    #[inline]
    fn finds(self, other: MethodKey) -> bool {
        self.name == other.name && (other.package == 0 || other.package == self.package)
    }

    #[inline]
    fn finds_field(self, field: &Field) -> bool {
        self.name == field.name && field.package.is_none_or(|package| package.number == self.package)
    }
}

impl fmt::Debug for MethodKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.name)
    }
}

#[derive(Clone, Debug)]
pub struct Method {
    pub key: MethodKey,
    /// Without the receiver.
    pub signature: Type,
    /// The embedded fields that lead from the type to the receiver, through any pointers.
    pub path: Box<[u32]>,
    pub target: MethodTarget,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum MethodTarget {
    Concrete(FuncRef),
    /// The receiver is an interface.
    Interface,
}

#[derive(Clone, Copy)]
pub(crate) enum Member {
    /// With its index.
    Field(u32, Type),
    Concrete(MethodKey, FuncRef),
    /// A method of an interface or type parameter, with its signature.
    Abstract(MethodKey, Type),
}

impl Member {
    /// The type of a field, or the signature of a method.
    pub fn ty(self) -> Type {
        match self {
            Member::Field(_, ty) | Member::Abstract(_, ty) => ty,
            Member::Concrete(_, func) => func.method_signature(),
        }
    }
}

pub(crate) struct Selection {
    pub member: Member,
    /// The embedded fields that lead to the member's owner.
    pub path: SmallVec<[u32; 4]>,
    /// There is a pointer on the way.
    pub indirect: bool,
}

impl Selection {
    /// Whether it is a method that can only be called on a variable.
    pub fn needs_address(&self) -> bool {
        !self.indirect && matches!(self.member, Member::Concrete(_, func) if func.func().has_pointer_receiver())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Miss {
    Absent,
    Ambiguous,
}

/// A type whose members are promoted.
#[derive(Clone)]
struct Embedded {
    ty: Type,
    path: SmallVec<[u32; 4]>,
    indirect: bool,
    /// It is reached in several ways at this depth.
    repeated: bool,
}

/// The types embedded in one, depth by depth. Names depend only on a type's declaration, so each is visited once.
struct Depths {
    level: Vec<Embedded>,
    seen: FxHashSet<&'static TypeName>,
}

impl Depths {
    fn new(ty: Type, indirect: bool) -> Depths {
        let level = vec![Embedded { ty, path: SmallVec::new(), indirect, repeated: false }];
        Depths { level, seen: FxHashSet::default() }
    }

    /// Moves one depth down, and tells whether anything is there.
    fn descend(&mut self) -> bool {
        let decl = |ty: Type| ty.as_named().map(|named| named.decl);
        self.seen.extend(self.level.iter().filter_map(|outer| decl(outer.ty)));
        let mut next: Vec<Embedded> = Vec::new();
        for outer in &self.level {
            for (field, index) in outer.ty.as_struct().unwrap_or(&[]).iter().zip(0..).filter(|pair| pair.0.embedded) {
                let (ty, pointer) = field.ty.strip_pointer();
                if decl(ty).is_some_and(|decl| self.seen.contains(decl)) {
                    continue;
                }
                if let Some(twin) = next.iter_mut().find(|e| e.ty == ty || decl(ty).is_some() && decl(e.ty) == decl(ty))
                {
                    twin.repeated = true;
                    continue;
                }
                let path = outer.path.iter().copied().chain([index]).collect();
                next.push(Embedded { ty, path, indirect: outer.indirect || pointer, repeated: outer.repeated });
            }
        }
        self.level = next;
        !self.level.is_empty()
    }
}

impl Type {
    /// `T` for `*T`, and whether there was a `*`.
    pub(crate) fn strip_pointer(self) -> (Type, bool) {
        if let TypeKind::Pointer(elem) = self.kind() { (*elem, true) } else { (self, false) }
    }

    /// The underlying interface, or the constraint of a type parameter.
    pub(crate) fn interface_or_bound(self) -> Option<&'static Interface> {
        self.as_param().map_or(self, |param| param.bound()).as_interface()
    }

    fn own_member(self, key: MethodKey) -> Option<Member> {
        if let Some(named) = self.as_named() {
            let methods = named.decl.methods();
            if let Ok(at) = methods.binary_search_by_key(&key.name.index(), |method| method.0.name.index())
                && key.finds(methods[at].0)
            {
                return Some(Member::Concrete(methods[at].0, FuncRef::new(methods[at].1, &named.args)));
            }
        }
        if let Some(fields) = self.as_struct() {
            let index = self.field_index(key)?;
            return Some(Member::Field(index as u32, fields[index].ty));
        }
        let methods = &self.interface_or_bound()?.methods;
        let first = self.first_called(key.name, methods.iter().map(|method| method.0.name))?;
        let method = methods[first..].iter().find(|method| key.finds(method.0))?;
        Some(Member::Abstract(method.0, method.1))
    }

    /// The place of `name` among `names`, which are those of this type's fields or interface methods.
    #[inline]
    fn first_called(
        self,
        name: Name,
        mut names: impl ExactSizeIterator<Item = Name> + DoubleEndedIterator,
    ) -> Option<usize> {
        if names.len() <= SHORT_LIST {
            return names.position(|other| other == name);
        }
        let index = || Box::new(names.enumerate().rev().map(|(index, name)| (name, index)).collect());
        self.0.member_index.get_or_init(index).get(&name).copied()
    }

    /// The field of the underlying struct itself that has this name.
    #[inline]
    pub(crate) fn field_index(self, key: MethodKey) -> Option<usize> {
        let fields = self.as_struct()?;
        self.first_called(key.name, fields.iter().map(|field| field.name))
            .filter(|&index| key.finds_field(&fields[index]))
    }

    /// What the selector `x.name` means for an `x` of this type.
    pub(crate) fn select(self, key: MethodKey) -> Result<Selection, Miss> {
        let (base, indirect) = self.pointee().map_or((self, false), |base| (base, true));
        let selection = match base.own_member(key) {
            Some(Member::Abstract(..)) if indirect => return Err(Miss::Absent),
            Some(member) => Selection { member, path: SmallVec::new(), indirect },
            None => base.promoted(key, indirect)?,
        };
        // A defined pointer type has its base's fields, but no methods.
        let hidden = indirect && self.as_named().is_some() && !matches!(selection.member, Member::Field(..));
        if hidden { Err(Miss::Absent) } else { Ok(selection) }
    }

    fn promoted(self, key: MethodKey, indirect: bool) -> Result<Selection, Miss> {
        if self.as_struct().is_none() {
            return Err(Miss::Absent);
        }
        let mut depths = Depths::new(self, indirect);
        while depths.descend() {
            let mut found = depths.level.iter().filter_map(|owner| Some((owner, owner.ty.own_member(key)?)));
            if let Some((owner, member)) = found.next() {
                if owner.repeated || found.next().is_some() {
                    return Err(Miss::Ambiguous);
                }
                return Ok(Selection { member, path: owner.path.clone(), indirect: owner.indirect });
            }
        }
        Err(Miss::Absent)
    }

    /// The member of the method set that has this key.
    pub(crate) fn select_method(self, key: MethodKey) -> Option<Selection> {
        self.select(key).ok().filter(|found| !matches!(found.member, Member::Field(..)) && !found.needs_address())
    }

    /// The names of all members at any depth, whether or not they can be selected.
    pub(crate) fn member_keys(self) -> Vec<MethodKey> {
        let mut keys = Vec::new();
        let mut depths = Depths::new(self.pointee().unwrap_or(self), false);
        loop {
            for Embedded { ty, .. } in &depths.level {
                keys.extend(ty.as_named().iter().flat_map(|named| named.decl.methods()).map(|method| method.0));
                keys.extend(ty.interface_or_bound().iter().flat_map(|i| &i.methods).map(|method| method.0));
                let key = |f: &Field| MethodKey { name: f.name, package: f.package.map_or(0, |p| p.number) };
                keys.extend(ty.as_struct().unwrap_or(&[]).iter().map(key));
            }
            if !depths.descend() {
                break;
            }
        }
        keys.sort_by_cached_key(|key| key.order());
        keys.dedup();
        keys
    }

    /// The method set, in the runtime's order.
    pub fn methods(self) -> &'static [Method] {
        let method = |key| {
            let Selection { member, path, .. } = self.select_method(key)?;
            let target = match member {
                Member::Concrete(_, func) => MethodTarget::Concrete(func),
                _ => MethodTarget::Interface,
            };
            Some(Method { key, signature: member.ty(), path: path.as_slice().into(), target })
        };
        &cached(&self.0.methods, || self.member_keys().into_iter().filter_map(method).collect())[..]
    }

    pub fn method(self, key: MethodKey) -> Option<&'static Method> {
        match self.methods() {
            methods if methods.len() <= SHORT_LIST => methods.iter().find(|method| method.key == key),
            methods => Some(&methods[methods.binary_search_by_key(&key.order(), |method| method.key.order()).ok()?]),
        }
    }

    /// The first method of `interface` that this type lacks.
    pub(crate) fn missing_method(self, interface: &Interface) -> Option<(MethodKey, Type)> {
        let has = |key, signature| self.select_method(key).is_some_and(|found| found.member.ty() == signature);
        interface.methods.iter().copied().find(|&(key, signature)| !has(key, signature))
    }
}
