//! What running a command costs.

use crate::process;
use anyhow::{Context, Result, ensure};
use std::process::{Command, Stdio};
use std::time::Instant;
use wait4::Wait4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cost {
    pub seconds: f64,
    /// Of the largest single process.
    pub peak_mib: f64,
}

impl Cost {
    /// Runs a command, which must succeed.
    pub fn of(command: &mut Command) -> Result<Cost> {
        let start = Instant::now();
        let used = command.stdin(Stdio::null()).spawn().with_context(|| process::cannot_run(command))?.wait4()?;
        ensure!(used.status.success(), "{} failed ({})", process::command_line(command), used.status);
        Ok(Cost { seconds: start.elapsed().as_secs_f64(), peak_mib: used.rusage.maxrss as f64 / f64::from(1 << 20) })
    }

    pub fn median(runs: &[Cost]) -> Cost {
        let of = |figure: fn(&Cost) -> f64| median(runs.iter().map(figure).collect());
        Cost { seconds: of(|cost| cost.seconds), peak_mib: of(|cost| cost.peak_mib) }
    }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_figure_has_its_own_median() {
        let runs =
            [(12.0, 1.0), (10.0, 4.0), (1.0, 2.0), (50.0, 3.0)].map(|(seconds, peak_mib)| Cost { seconds, peak_mib });
        assert_eq!(Cost::median(&runs), Cost { seconds: 11.0, peak_mib: 2.5 });
    }
}
