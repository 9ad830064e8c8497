//! The `rastrum` program.

#[global_allocator]
static ALLOCATOR: rastrum::HugePageAllocator = rastrum::HugePageAllocator;

fn main() -> std::process::ExitCode {
    rastrum_cli::run(std::env::args_os()).into()
}
