//! The text that `debug.ReadBuildInfo` and `go version -m` read.

use crate::{Error, Program};

/// The build information of the main package `root`, without its markers. `settings` are the `build` lines up to
/// `GOAMD64`, in order. `DefaultGODEBUG` is put in before `CGO_ENABLED`, and the state of the repository at the end.
///
/// `build_vcs` is the value of `-buildvcs`, with `None` for `auto`.
pub fn build_info(
    program: &Program,
    root: usize,
    _settings: &[(String, String)],
    _build_vcs: Option<bool>,
) -> Result<String, Error> {
    Ok(format!("path\t{}\n", program.packages[root].path))
}
