//! The `rastrum` command.

mod bench;
pub mod dataset;
mod errors;
mod info;
mod inputs;
mod options;
mod render;
mod renderer_pool;
mod setup;
mod signals;
mod terminal;
mod values;
mod view;

use std::ffi::OsString;

use clap::{Parser, Subcommand};
pub use errors::is_io_error;
pub use inputs::Skipped;
pub use setup::LimitOverrides;
pub use signals::RunControl;
pub use values::parse_limit;

/// A fast 3D renderer that needs no GPU, driver or display.
#[derive(Parser)]
#[command(name = "rastrum", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Draw pictures of models or scene files
    Render(render::Arguments),
    /// Say what is in a model or scene file
    Info(info::Arguments),
    /// Time how fast this machine draws a model or scene file
    Bench(bench::Arguments),
    /// Draw views around models, with their cameras, for training
    Dataset(dataset::Arguments),
    /// Look at a model or scene file in a window, or on a framebuffer device
    View(view::Arguments),
    /// Print the script that completes this command in a shell
    Completions { shell: clap_complete::Shell },
}

/// Runs a command line, whose first word is the program, and returns its status. Wrong usage ends the process.
pub fn run(words: impl IntoIterator<Item = OsString>) -> u8 {
    let result = match Arguments::parse_from(words).command {
        Command::Render(arguments) => render::run(&arguments),
        Command::Info(arguments) => info::run(&arguments),
        Command::Bench(arguments) => bench::run(&arguments),
        Command::Dataset(arguments) => arguments.run(),
        Command::View(arguments) => view::run(arguments),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut <Arguments as clap::CommandFactory>::command(), "rastrum", &mut script);
            terminal::print(&String::from_utf8_lossy(&script))
        }
    };
    match result {
        Ok(()) => 0,
        Err(error) => {
            terminal::report("error", &format!("{error:#}"));
            1
        }
    }
}
