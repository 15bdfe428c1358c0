//! Runs generated code. Random programs must do on the processor exactly what an interpreter says, under a small
//! stand-in for Go's runtime that moves the heap at calls, and so needs every stack map to be exact.
//!
//! `SEEDS=1000..2000` picks other programs.

#![allow(unsafe_code)]

mod decode;
mod generate;
mod interpret;
mod lower;
mod machine;
mod program;

use machine::Machine;
use program::{Expr, Function, Stmt};

#[test]
fn random_programs_run_as_interpreted() {
    let seeds = std::env::var("SEEDS").unwrap_or("0..5000".into());
    let (first, end) = seeds.split_once("..").expect("SEEDS is a range");
    let mut machine = Machine::new();
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        println!("seed {seed}");
        let mut program = generate::program(seed);
        if !agrees(&mut machine, &program, seed) {
            shrink(&mut program, |program| !agrees(&mut machine, program, seed));
            let dumps: String = (0..program.len()).map(|number| optimized(&program, number).to_string()).collect();
            panic!("this runs wrongly:\n{program:?}\n{dumps}");
        }
    }
}

fn optimized(program: &[Function], number: usize) -> gallop_ssa::Func {
    let mut func = lower::function(program, number);
    gallop_ssa::optimize(&mut func);
    gallop_ssa::verify(&func).unwrap_or_else(|fault| panic!("{fault}\n{func}"));
    func
}

fn agrees(machine: &mut Machine, program: &[Function], seed: u64) -> bool {
    machine.load(
        (0..program.len()).flat_map(|number| gallop_amd64::compile(optimized(program, number)).unwrap()).collect(),
    );
    let runs = [(seed, true), (seed.wrapping_mul(0x9e37_79b9_7f4a_7c15), false)];
    runs.into_iter().all(|(input, barriers)| machine.run(input, barriers) == interpret::run(program, input, barriers))
}

/// Drops the statements that the failure does not need.
fn shrink(program: &mut Vec<Function>, mut fails: impl FnMut(&[Function]) -> bool) {
    let mut skipped = 0;
    loop {
        let (mut smaller, mut skip) = (program.clone(), skipped);
        if !smaller.iter_mut().flat_map(|function| &mut function.blocks).any(|(body, _)| drop_one(body, &mut skip)) {
            return;
        }
        if fails(&smaller) { *program = smaller } else { skipped += 1 }
    }
}

fn drop_one(body: &mut Vec<Stmt>, skip: &mut usize) -> bool {
    (0..body.len()).any(|i| match &mut body[i] {
        // No pointer may be left nil.
        Stmt::Assign(_, Expr::Pointer(_)) => false,
        _ if *skip == 0 => {
            body.remove(i);
            true
        }
        stmt => {
            *skip -= 1;
            match stmt {
                Stmt::If(_, _, yes, no) => drop_one(yes, skip) || drop_one(no, skip),
                Stmt::Count(.., body) => drop_one(body, skip),
                _ => false,
            }
        }
    })
}
