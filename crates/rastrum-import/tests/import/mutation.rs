//! Damaged files load or are refused, and never panic. The `fuzz` folder searches further.

use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::support::*;
use crate::{obj, ply, rigs, stl};

fn samples() -> Vec<Vec<u8>> {
    let scene = "version = 1\n[[object]]\nname = 'a'\nshape = 'cube'\nmaterial = { color = 'red' }\n[[camera]]\nparent = 'a'\nfov = 40\n";
    let mut models = vec![Gltf::triangle(), rigs::skinned(), rigs::morphing()];
    #[cfg(feature = "codecs")]
    {
        use crate::compression::*;
        models.extend([
            draco(),
            meshopt("KHR_meshopt_compression"),
            with_image("KHR_texture_basisu"),
            with_image("EXT_texture_webp"),
        ]);
    }
    let texts = [obj::SQUARE, stl::TEXT, &ply::square(), scene].map(Vec::from);
    models
        .iter()
        .map(Gltf::glb)
        .chain(texts)
        .chain([stl::binary("", 1), ply::binary("big", u32::to_be_bytes)])
        .collect()
}

#[test]
fn damaged_files_never_panic() {
    let (mut rng, mut refused, mut loaded) = (SmallRng::seed_from_u64(5), 0, 0);
    let options = LoadOptions { threads: 1.try_into().ok(), ..LoadOptions::default() };
    for mut bytes in samples().into_iter().flat_map(|sample| vec![sample; 600]) {
        let digits: Vec<usize> = (0..bytes.len()).filter(|&at| bytes[at].is_ascii_digit()).collect();
        for _ in 0..rng.random_range(1..4) {
            let at = rng.random_range(0..bytes.len());
            match (rng.random_range(0..8), digits.choose(&mut rng).filter(|&&digit| digit < bytes.len())) {
                (0, _) => bytes.truncate(at + 1),
                (1, Some(&digit)) => drop(bytes.splice(digit..digit, *b"4294967295")),
                (2..5, Some(&digit)) => bytes[digit] = rng.random_range(b'0'..=b'9'),
                _ => bytes[at] = rng.random(),
            }
        }
        match Model::from_bytes(NAME, &bytes, &options) {
            Ok(mut model) => {
                model.scene.animate([0], 2.0);
                loaded += 1;
            }
            Err(error) => refused += usize::from(!error.cause.is_empty()),
        }
    }
    assert!(loaded > 1000 && refused > 1000, "{loaded} loaded and {refused} refused");
}
