//! Keeps other people's code off the network, by running this program again in a namespace that has only loopback.

use crate::process;
use anyhow::{Context, Result};
use std::env;
use std::os::unix::process::CommandExt;
use std::process::Command;

const INSIDE: &str = "GALLOP_XTASK_ISOLATED";

/// Calls `prepare` with the network still there, then starts over inside the namespace. Only there does this return.
pub fn after(prepare: impl FnOnce() -> Result<()>) -> Result<()> {
    if env::var_os(INSIDE).is_some() {
        let up = process::run_shown(Command::new("ip").args(["link", "set", "lo", "up"]));
        return up.context("cannot bring up loopback (ip is in the iproute2 package)");
    }
    prepare()?;
    let mut again = Command::new("unshare");
    again.arg("-rn").arg(env::current_exe()?).args(env::args_os().skip(1)).env(INSIDE, "1");
    Err(again.exec()).context("cannot run unshare (it is in the util-linux package)")
}
