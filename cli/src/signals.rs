//! Signals that ask a command to stop.

use anyhow::Result;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

/// A flag that Ctrl-C, SIGTERM and a closed terminal set. A second signal ends the process at once.
pub fn stop_flag() -> Result<&'static AtomicBool> {
    let stop: &Arc<AtomicBool> = Box::leak(Box::default());
    for signal in [SIGINT, SIGTERM].into_iter().chain(hangup()) {
        flag::register_conditional_shutdown(signal, 1, stop.clone())?;
        flag::register(signal, stop.clone())?;
    }
    Ok(stop)
}

/// SIGHUP, unless this process was started with it ignored, as `nohup` does.
#[cfg(unix)]
fn hangup() -> Option<i32> {
    // SAFETY: a zeroed `sigaction` is valid, and without a new action the call only reads.
    let is_ignored = unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    };
    (!is_ignored).then_some(libc::SIGHUP)
}

#[cfg(not(unix))]
fn hangup() -> Option<i32> {
    None
}
