//! Assembles a program's `.s` files, answering for `go_asm.h` from the checked packages.

use crate::Session;
use crate::store::Definitions;
use gallop_base::timing::{Phase, time};
use gallop_base::{Diagnostic, Name};
use gallop_go_ir::Origins;
use gallop_go_types::{Object, Package, Type};
use gallop_load::Goroot;
use gallop_object::{Sym, Symbol};
use rayon::prelude::*;
use std::path::{Path, PathBuf};

pub fn include_dir(goroot: &Goroot) -> PathBuf {
    Path::new(&goroot.dir).join("pkg/include")
}

pub fn assemble(session: &Session, stored: &Definitions, members: &[usize]) -> Result<Vec<Symbol>, Vec<Diagnostic>> {
    let include_dirs = &[include_dir(session.goroot)];
    let defines = &session.program.assembly_defines.iter().map(String::as_str).collect::<Vec<_>>();
    let files_of = |&index: &usize| session.program.packages[index].asm_files.iter().map(move |file| (index, file));
    let assemble_file = |(index, file): (usize, &String)| {
        // No symbol has a name like this.
        let (package, record) = (session.package(index), Sym::bytes(file.as_bytes()));
        if let Some(symbols) = stored.get(record) {
            return Ok(symbols);
        }
        let config = gallop_asm::Config {
            package_prefix: &gallop_go_ir::names::prefix(package),
            include_dirs,
            defines,
            allow_abi: package.config.std,
            go_macro: &|name| go_macro(package, name),
        };
        let symbols = time(Phase::Assemble, || gallop_asm::assemble(file, &config))?;
        session.store.add(record, &Origins::of_package(package), &symbols);
        Ok(symbols)
    };
    let files: Vec<_> = members.iter().flat_map(files_of).collect();
    let (mut symbols, mut errors) = (Vec::new(), Vec::new());
    for result in files.into_par_iter().map(assemble_file).collect::<Vec<Result<_, Vec<Diagnostic>>>>() {
        match result {
            Ok(more) => symbols.extend(more),
            Err(more) => errors.extend(more),
        }
    }
    if errors.is_empty() { Ok(symbols) } else { Err(errors) }
}

pub fn integer_constant(package: &Package, name: &str) -> Option<i128> {
    let Object::Const(constant) = package.lookup(Name::new(name))? else { return None };
    let value = constant.value()?;
    value.as_integer().or(value.as_bool().map(i128::from))
}

pub fn field_offset(ty: Type, name: &str) -> Option<u64> {
    let index = ty.as_struct()?.iter().position(|field| field.name.as_str() == name)?;
    Some(ty.field_offsets()[index])
}

/// `const_N`, `T__size` or `T_field`.
fn go_macro(package: &Package, name: &str) -> Option<String> {
    if let Some(value) = name.strip_prefix("const_").and_then(|name| integer_constant(package, name)) {
        return Some(value.to_string());
    }
    if let Some(Object::Const(constant)) = name.strip_prefix("const_").and_then(|name| package.lookup(Name::new(name)))
    {
        let escaped = constant.value()?.as_string()?.as_bytes().iter().map(|byte| format!("\\x{byte:02x}"));
        return Some(format!("\"{}\"", escaped.collect::<String>()));
    }
    let of_struct = |(at, _)| match package.lookup(Name::new(&name[..at]))? {
        Object::Type(decl) if !decl.is_generic() => match &name[at + 1..] {
            "_size" => decl.ty().as_struct().map(|_| decl.ty().size()),
            field => field_offset(decl.ty(), field),
        },
        _ => None,
    };
    name.match_indices('_').find_map(of_struct).map(|number| number.to_string())
}
