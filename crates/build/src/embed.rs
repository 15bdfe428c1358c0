//! Gives `//go:embed` variables their files, and makes their symbols.

use gallop_base::Diagnostic;
use gallop_embed::File;
use gallop_go_lower::{Context, Embedded};
use gallop_go_types::{Package, Var};
use gallop_object::Symbol;

pub struct EmbeddedVar {
    var: &'static Var,
    files: Vec<File>,
}

fn is_file_system(var: &'static Var) -> bool {
    var.ty().as_struct().is_some()
}

pub fn resolve(loaded: &gallop_load::Package, package: &Package, errors: &mut Vec<Diagnostic>) -> Vec<EmbeddedVar> {
    let mut resolved = Vec::new();
    for var in package.vars().filter(|var| !var.embeds.is_empty()) {
        let files = loaded.embeds.select(var.embeds.iter().map(|embed| embed.pattern.as_bytes()));
        if files.len() > 1 && !is_file_system(var) {
            errors.push(Diagnostic::new(var.pos, format!("invalid go:embed: multiple files for type {}", var.ty())));
        } else {
            resolved.push(EmbeddedVar { var, files });
        }
    }
    resolved
}

pub fn symbols(cx: &Context, vars: &[EmbeddedVar]) -> Vec<Symbol> {
    let define = |EmbeddedVar { var, files }: &EmbeddedVar| {
        let entries = if is_file_system(var) { gallop_embed::fs_entries(files) } else { vec![("", files.first())] };
        let entry = |(name, file): (&str, Option<&File>)| Embedded {
            name: name.to_owned(),
            file: file.map(|file| (file.path.clone(), file.size)),
        };
        cx.embed(var, &entries.into_iter().map(entry).collect::<Vec<_>>())
    };
    vars.iter().flat_map(define).collect()
}

pub fn add_to_key(hasher: &mut gallop_cache::Hasher, vars: &[EmbeddedVar]) -> std::io::Result<()> {
    for EmbeddedVar { var, files } in vars {
        hasher.add(var.name.as_bytes());
        files.iter().try_for_each(|file| hasher.add(&file.name).add_file(&file.path).map(drop))?;
    }
    Ok(())
}
