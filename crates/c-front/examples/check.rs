//! Runs the front end on C files, to try it on outside code.
//!
//! `check [-E] [--facts] [-Idir] [-Dname=body] files...` prints the errors of each file. With `-E` it prints the
//! preprocessed tokens instead. With `--facts` it prints the size and initial bytes of each object at file scope and the
//! layout of each struct and union with a tag, to compare with another compiler's.

use gallop_base::{Name, SourceFile};
use gallop_c_front::tree::{Definition, Linkage};
use gallop_c_front::{Config, MacroOption, Unit, compile, preprocess};
use std::io::Write;
use std::process::ExitCode;

fn print_facts(path: &str, unit: &Unit) {
    println!("file {path}");
    for record in unit.types.records.values().filter(|record| record.complete && record.tag != Name::EMPTY) {
        let fields = record.fields.iter().filter(|field| field.name != Name::EMPTY && field.bits.is_none());
        let fields = String::from_iter(fields.map(|field| format!(" {}={}", field.name, field.offset)));
        let keyword = if record.is_union { "union" } else { "struct" };
        println!("{keyword} {} {} {}{fields}", record.tag, record.size, record.align);
    }
    for global in unit.globals.values().filter(|global| global.linkage != Linkage::None) {
        if let Definition::Data(data) = &global.definition {
            let bytes = String::from_iter(data.bytes.iter().map(|byte| format!("{byte:02x}")));
            let relocations = String::from_iter(data.relocations.iter().map(|it| format!(" {}", it.offset)));
            println!("data {} {} x{bytes}{relocations}", global.name, data.size);
        }
    }
}

fn run() -> ExitCode {
    let (mut config, mut mode, mut status) = (Config::default(), String::new(), ExitCode::SUCCESS);
    for arg in std::env::args().skip(1) {
        if let Some(dir) = arg.strip_prefix("-I") {
            config.include_dirs.push(dir.into());
        } else if let Some(definition) = arg.strip_prefix("-D") {
            config.macros.push(MacroOption::Define(definition.into()));
        } else if arg == "-E" || arg == "--facts" {
            mode = arg;
        } else {
            let file = std::fs::read(&arg).and_then(|text| SourceFile::new(&arg, text)).expect("the file can be read");
            let result = match mode.as_str() {
                "-E" => {
                    preprocess(file, &config).map(|text| std::io::stdout().write_all(&text).expect("output is open"))
                }
                "--facts" => compile(file, &config).map(|unit| print_facts(&arg, &unit)),
                _ => compile(file, &config).map(drop),
            };
            if let Err(errors) = result {
                eprintln!("# {arg}");
                errors.iter().for_each(|error| eprintln!("{error}"));
                status = ExitCode::FAILURE;
            }
        }
    }
    status
}

fn main() -> ExitCode {
    let worker = std::thread::Builder::new().stack_size(1 << 30).spawn(run).expect("a thread can start");
    worker.join().unwrap_or(ExitCode::FAILURE)
}
