//! Text for people. Names from files are never allowed to control a terminal.

use std::io::{ErrorKind, Write};
use std::sync::LazyLock;

use anyhow::Result;
use clap::CommandFactory;
use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

/// Messages step round whatever bars are showing.
static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// The text with its control characters escaped.
pub fn printable(text: &str) -> String {
    let reorders = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars()
        .map(|c| if c.is_control() || reorders(c) { c.escape_default().to_string() } else { c.to_string() })
        .collect()
}

/// Writes one line to standard error.
pub fn report(kind: &str, message: &str) {
    // If standard error is closed there is nowhere to say so.
    BARS.suspend(|| writeln!(std::io::stderr(), "{kind}: {}", printable(message))).ok();
}

/// A bar that counts to `total`. It shows only on a terminal.
pub fn progress(total: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len}, {eta} left").expect("the template is valid");
    BARS.add(ProgressBar::new(total as u64).with_style(style).with_finish(ProgressFinish::AndClear))
}

/// Writes a result to standard output. A reader that has stopped, as `head` does, is no error.
pub fn print(text: &str) -> Result<()> {
    match writeln!(std::io::stdout(), "{text}") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Ends the program as for any other wrong usage.
pub fn refuse_usage(message: impl std::fmt::Display) -> ! {
    crate::Arguments::command().error(clap::error::ErrorKind::InvalidValue, printable(&message.to_string())).exit()
}
