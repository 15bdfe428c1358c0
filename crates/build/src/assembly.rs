//! Assembles a program's `.s` files, answering for `go_asm.h` from the checked packages.

use crate::store::Definitions;
use crate::{Session, keys};
use gallop_base::{Diagnostic, Name, Pos};
use gallop_go_ir::Origins;
use gallop_go_lower::Assembled;
use gallop_go_types::{Object, Package, Type};
use gallop_load::Goroot;
use gallop_object::Sym;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use std::path::{Path, PathBuf};

pub fn include_dir(goroot: &Goroot) -> PathBuf {
    Path::new(&goroot.dir).join("pkg/include")
}

pub fn assemble(
    session: &Session,
    stored: &Definitions,
    members: &[usize],
) -> Result<FxHashMap<Sym, Assembled>, Vec<Diagnostic>> {
    let include_dirs = &[include_dir(session.goroot)];
    let defines = &session.program.assembly_defines.iter().map(String::as_str).collect::<Vec<_>>();
    let assemble_package = |&index: &usize| {
        let (loaded, package) = (&session.program.packages[index], session.package(index));
        // No symbol has a name like this.
        let name = Sym::plain(&format!("\0{}", package.path));
        if let Some(record) = stored.get(name) {
            return Ok((package, record.symbols()));
        }
        let assemble_file = |file: &String| {
            let config = gallop_asm::Config {
                package_prefix: &gallop_go_ir::names::prefix(package),
                include_dirs,
                defines,
                allow_abi: package.config.std,
                go_macro: &|name| go_macro(package, name),
            };
            gallop_asm::assemble(file, &config)
        };
        let files = all_or_errors(loaded.asm_files.par_iter().with_max_len(1).map(assemble_file).collect())?;
        if keys::assembly(session.goroot, loaded) != session.sources.assembly[index] {
            return Err(vec![Diagnostic::new(
                Pos::NONE,
                format!("assembly in {} changed during the build", loaded.dir),
            )]);
        }
        let symbols = &*Vec::from_iter(files.into_iter().flatten()).leak();
        session.store.add(name, &Origins::of_package(package), symbols);
        Ok((package, symbols))
    };
    let with_assembly =
        Vec::from_iter(members.iter().filter(|&&index| !session.program.packages[index].asm_files.is_empty()));
    let (mut defined, mut errors) = (FxHashMap::default(), Vec::new());
    for (package, symbols) in
        all_or_errors(with_assembly.into_par_iter().with_max_len(1).map(assemble_package).collect())?
    {
        errors.extend(symbols.iter().filter_map(|symbol| add(&mut defined, (package, symbol))));
    }
    if errors.is_empty() { Ok(defined) } else { Err(errors) }
}

fn all_or_errors<T>(results: Vec<Result<T, Vec<Diagnostic>>>) -> Result<Vec<T>, Vec<Diagnostic>> {
    let errors = Vec::from_iter(results.iter().filter_map(|result| result.as_ref().err()).flatten().cloned());
    if errors.is_empty() { results.into_iter().collect() } else { Err(errors) }
}

/// Of two symbols with one name, one must be marked `DUPOK` or have no data. The other counts, or else the larger.
fn add(defined: &mut FxHashMap<Sym, Assembled>, new: Assembled) -> Option<Diagnostic> {
    let old = defined.entry(new.1.sym).or_insert(new);
    let [old_rank, new_rank] = [old.1, new.1].map(|symbol| (symbol.is_exclusive(), !symbol.is_zero(), symbol.size));
    if old_rank.0 && new_rank.0 && !std::ptr::eq(old.1, new.1) {
        let (name, first, second) = (new.1.sym.name(), old.0.path, new.0.path);
        return Some(Diagnostic::new(
            Pos::NONE,
            format!("duplicated definition of symbol {name}, from {first} and {second}"),
        ));
    } else if new_rank > old_rank {
        *old = new;
    }
    None
}

pub fn integer_constant(package: &Package, name: &str) -> Option<i128> {
    let Object::Const(constant) = package.lookup(Name::new(name))? else { return None };
    let value = constant.value()?;
    value.as_integer().or(value.as_bool().map(i128::from))
}

fn field_offset(ty: Type, name: &str) -> Option<u64> {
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
