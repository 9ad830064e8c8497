//! Ending a run cleanly on SIGINT and SIGTERM.
//!
//! A thread of its own reacts to the signal, so the process ends at once whatever the other threads are doing. It removes
//! the temporary files, writes the report, and then dies of the signal, as a shell expects.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result};
use rastrum::{CancellationToken, Staging};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::terminal;

const POLL_INTERVAL: Duration = Duration::from_millis(50);
const NO_SIGNAL: usize = 0;

/// What stops a run.
#[derive(Clone, Default)]
pub struct RunControl {
    /// The owner of the run's temporary files.
    pub staging: Staging,
    /// Stops the run's jobs.
    pub cancellation: CancellationToken,
}

/// Runs `work`. On a signal it calls `on_signal` once no more output can appear, and ends the process.
pub fn run_until_signal(
    on_signal: impl FnOnce() -> Result<()> + Send,
    work: impl FnOnce(&RunControl) -> Result<()>,
) -> Result<()> {
    let control = RunControl::default();
    let received_signal = Arc::new(AtomicUsize::new(NO_SIGNAL));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_usize(signal, received_signal.clone(), signal as usize)?;
    }
    std::thread::scope(|scope| {
        // Dropping the sender, also in a panic, ends the watcher.
        let (_sender, work_ended) = mpsc::channel::<()>();
        let control = &control;
        let watch = move || loop {
            let has_ended = work_ended.recv_timeout(POLL_INTERVAL) != Err(RecvTimeoutError::Timeout);
            match received_signal.load(Ordering::Relaxed) {
                NO_SIGNAL if has_ended => return,
                NO_SIGNAL => {}
                signal => terminate(signal as i32, control, on_signal),
            }
        };
        std::thread::Builder::new()
            .name("rastrum-signals".into())
            .spawn_scoped(scope, watch)
            .context("cannot start a thread")?;
        work(control)
    })
}

fn terminate(signal: i32, control: &RunControl, on_signal: impl FnOnce() -> Result<()>) -> ! {
    control.cancellation.cancel();
    control.staging.abort();
    if let Err(error) = on_signal() {
        terminal::report("error", &format!("{error:#}"));
    }
    terminal::report(
        "error",
        &format!("interrupted by {}", signal_hook::low_level::signal_name(signal).unwrap_or("a signal")),
    );
    // The first process of a container cannot be killed by its own signal.
    if std::process::id() != 1 {
        signal_hook::low_level::emulate_default_handler(signal).ok();
    }
    std::process::exit(128 + signal)
}
