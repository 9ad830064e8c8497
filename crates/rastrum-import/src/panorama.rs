//! Environments from equirectangular images.

use std::path::Path;

use image::{DynamicImage, Rgb};
use rastrum_scene::{Color, EnvironmentMap};

use crate::error::{Result, guarded};
use crate::source::Source;
use crate::{ImportError, LoadOptions, images};

/// The most bytes that prefiltering takes for each pixel of the panorama, and at least, for the smallest cube.
const PREFILTER_BYTES_PER_PIXEL: u64 = 64;
const PREFILTER_BYTES: std::ops::RangeInclusive<u64> = 4 << 20..=256 << 20;

/// An environment, and the file that it came from.
#[derive(Clone, Debug)]
pub struct Panorama {
    /// The prefiltered light.
    pub map: EnvironmentMap,
    /// A hash of the file's contents, if [`LoadOptions::fingerprint`] asked for it.
    pub fingerprint: Option<u128>,
}

impl Panorama {
    /// Like [`load_environment`].
    ///
    /// # Errors
    /// If the file is not a readable image, is past a limit, or the load exceeds its budget.
    pub fn load(path: &Path, options: &LoadOptions) -> std::result::Result<Panorama, ImportError> {
        let mut source = Source::new(None, options);
        let map = read(path, &mut source);
        Ok(Panorama { map: source.conclude(map, &path.display().to_string())?, fingerprint: source.get_fingerprint() })
    }
}

/// Reads and prefilters a panorama: Radiance HDR, OpenEXR, or any image that a texture can be, which is taken as sRGB.
///
/// # Errors
/// As for [`Panorama::load`].
pub fn load_environment(
    path: impl AsRef<Path>,
    options: &LoadOptions,
) -> std::result::Result<EnvironmentMap, ImportError> {
    Ok(Panorama::load(path.as_ref(), options)?.map)
}

fn read(path: &Path, source: &mut Source) -> Result<EnvironmentMap> {
    let bytes = source.read_found(path)?;
    let Source { options, budget, .. } = &*source;
    let unreadable = |cause| format!("it is not a readable HDR, EXR or other image: {cause}");
    let header = guarded(|| images::read_header(&bytes, budget)).map_err(unreadable)?;
    let size = header.size;
    let float_bytes = header.count_pixels().saturating_mul(size_of::<[f32; 3]>() as u64);
    options.limits.check_texture(size, float_bytes)?;
    header.check_claim(bytes.len()).map_err(unreadable)?;
    let prefilter_bytes =
        (header.count_pixels() * PREFILTER_BYTES_PER_PIXEL).clamp(*PREFILTER_BYTES.start(), *PREFILTER_BYTES.end());
    budget.retain(float_bytes + header.scratch_bytes.max(prefilter_bytes), "the panorama")?;
    let image = guarded(|| images::decode_native(&bytes, header, budget)).map_err(unreadable)?;
    let pixels = match image {
        DynamicImage::ImageRgb32F(image) => image.into_raw(),
        DynamicImage::ImageRgba32F(_) => image.to::<Rgb<f32>>().into_raw(),
        _ => {
            let linear: [f32; 256] = std::array::from_fn(|byte| Color([byte as u8; 4]).to_linear().x);
            image.to::<Rgb<u8>>().iter().map(|&byte| linear[usize::from(byte)]).collect()
        }
    };
    EnvironmentMap::from_equirectangular(size, pixels.as_chunks().0, options.threads)
        .ok_or_else(|| "it has no pixels".to_owned())
}
