//! Which file holds which image.

use std::path::Path;

use crate::{Outputs, WriteError};

/// A kind of image file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ImageFormat {
    /// Colour as 8-bit RGBA. The rest have 16 bits and a background of 0: depth in thousandths of a unit, ids, and
    /// normals as RGB from -1 to 1. A value that does not fit is an error.
    Png,
    /// Colour, laid over white.
    Jpeg,
    /// Colour, as an animated PNG.
    Apng,
    /// Colour, with 256 to a frame and no partial transparency.
    #[cfg(feature = "codecs")]
    Gif,
    /// OpenEXR: depth as the float `Z`, ids as the integer `Y`, and normals as the floats `R`, `G` and `B`.
    #[cfg(feature = "codecs")]
    Exr,
    /// A NumPy array of the pixels as they are.
    Npy,
}

const COLOR: &[(&str, ImageFormat)] = &[
    ("png", ImageFormat::Png),
    ("jpg", ImageFormat::Jpeg),
    ("jpeg", ImageFormat::Jpeg),
    ("apng", ImageFormat::Apng),
    #[cfg(feature = "codecs")]
    ("gif", ImageFormat::Gif),
    ("npy", ImageFormat::Npy),
];
const DATA: &[(&str, ImageFormat)] = &[
    ("npy", ImageFormat::Npy),
    #[cfg(feature = "codecs")]
    ("exr", ImageFormat::Exr),
    ("png", ImageFormat::Png),
];

impl ImageFormat {
    /// The format that a path's extension names, if it can hold one kind of output.
    pub fn of(path: &Path, kind: Outputs) -> Result<ImageFormat, WriteError> {
        let (choices, extension) =
            (if kind == Outputs::COLOR { COLOR } else { DATA }, path.extension().unwrap_or_default());
        let found = choices.iter().find(|(name, _)| extension.eq_ignore_ascii_case(name));
        found.map(|&(_, format)| format).ok_or_else(|| {
            let names: Vec<String> = choices.iter().map(|(name, _)| format!(".{name}")).collect();
            WriteError::new(path, format!("its name must end in {}", names.join(" or ")))
        })
    }

    /// Whether it holds many frames. See [`crate::Movie`].
    pub fn is_animated(self) -> bool {
        self == ImageFormat::Apng || self.is_gif()
    }

    /// Whether it keeps every level of alpha.
    pub fn keeps_alpha(self) -> bool {
        self != ImageFormat::Jpeg && !self.is_gif()
    }

    fn is_gif(self) -> bool {
        COLOR.contains(&("gif", self))
    }
}
