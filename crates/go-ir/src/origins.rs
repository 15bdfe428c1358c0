//! Which packages a definition is made from.

use gallop_go_types::{Package, Type, TypeKind};
use smallvec::SmallVec;

/// The packages that a function or a type names. Whatever else it depends on, those packages import.
#[derive(Default, Clone)]
pub struct Origins(pub SmallVec<[&'static Package; 2]>);

impl Origins {
    pub fn of_package(package: &'static Package) -> Origins {
        Origins(SmallVec::from_slice(&[package]))
    }

    pub fn of_types(types: &[Type]) -> Origins {
        let mut origins = Origins::default();
        types.iter().for_each(|&ty| origins.add_type(ty));
        origins
    }

    pub fn add(&mut self, package: Option<&'static Package>) {
        self.0.extend(package.filter(|package| !self.0.contains(package)));
    }

    pub(crate) fn add_type(&mut self, ty: Type) {
        match ty.kind() {
            TypeKind::Named(named) => self.add(named.decl.package),
            TypeKind::Struct(fields) => fields.iter().for_each(|field| self.add(field.package)),
            TypeKind::Interface(interface) => interface.methods.iter().for_each(|(key, _)| self.add(key.package())),
            _ => {}
        }
        ty.kind().for_each_part(|part| self.add_type(part));
    }
}
