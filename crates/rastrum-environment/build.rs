//! Prefilters the studio, so that programs need not when they start.

#[path = "src/cube.rs"]
mod cube;
#[path = "src/prefilter.rs"]
mod prefilter;
#[path = "src/studio.rs"]
mod studio;

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=src");
    let workers = rastrum_workers::Workers::new(None);
    let made = prefilter::prefilter(
        cube::Cube::from_fn(128, &workers, |face, x, y| studio::radiance(cube::direction(face, x, y))),
        &workers,
    );
    let out = std::path::PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    // Neighbours are alike, so their differences deflate to a fifth, which counts on small boards.
    let before = std::iter::once(&0).chain(&made.texels);
    let steps = made.texels.iter().zip(before).flat_map(|(texel, before)| texel.wrapping_sub(*before).to_le_bytes());
    std::fs::write(out.join("studio.bin"), miniz_oxide::deflate::compress_to_vec(&Vec::from_iter(steps), 9))?;
    let (side, scale, irradiance) = (made.side, made.scale, made.irradiance);
    std::fs::write(out.join("studio.rs"), format!("({side}, {scale:?}, {irradiance:?})"))
}
