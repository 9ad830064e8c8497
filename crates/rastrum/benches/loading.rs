//! Loads one file and prints the seconds taken, the bytes of its meshes and, on Linux, the process's peak bytes.
//!
//! `benchmarks/loading.py` makes the files and runs this.

use rastrum::{Attribute, LoadOptions, Mesh, Model};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let Some(path) = std::env::args().nth(1).filter(|path| path != "--bench") else { return Ok(()) };
    let start = std::time::Instant::now();
    let model = Model::load(path, &LoadOptions::default())?;
    let seconds = start.elapsed().as_secs_f64();

    let words = |mesh: &Mesh| {
        mesh.indices().len()
            + Attribute::ALL.iter().filter_map(|&a| mesh.attribute(a)).map(|a| a.0.len()).sum::<usize>()
    };
    let bytes: usize = model.scene.assets.meshes.iter().map(|(_, mesh)| 4 * words(mesh)).sum();
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak =
        status.split_whitespace().skip_while(|&word| word != "VmHWM:").nth(1).map_or(Ok(0), str::parse::<u64>)?;
    println!("{seconds} {bytes} {}", peak * 1024);
    Ok(())
}
