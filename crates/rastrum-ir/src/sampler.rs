//! How shaders filter textures.

/// What happens to a coordinate outside [0, 1].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Wrap {
    /// The texture tiles.
    #[default]
    Repeat,
    /// The edge texels go on.
    Clamp,
    /// The texture tiles, every other copy reversed.
    Mirror,
}

/// How mip levels are used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Mipmaps {
    /// Only the largest level.
    None,
    /// The nearest level.
    Nearest,
    /// A blend of the two nearest levels.
    #[default]
    Linear,
}

/// How a texture is filtered. The default is trilinear and repeating.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sampler {
    /// Take the nearest texel where texels are larger than pixels.
    pub nearest_magnified: bool,
    /// Take the nearest texel where texels are smaller than pixels.
    pub nearest_minified: bool,
    /// The use of mip levels.
    pub mipmaps: Mipmaps,
    /// Wrapping along u and v.
    pub wrap: [Wrap; 2],
    /// The most samples along a slanted pixel, up to 16. Below 2, or unless all filtering is linear, there is one.
    pub anisotropy: u8,
}

impl Sampler {
    /// The anisotropy that takes effect.
    pub fn most_taps(self) -> u8 {
        let is_linear = !self.nearest_magnified && !self.nearest_minified && self.mipmaps == Mipmaps::Linear;
        if is_linear { self.anisotropy.clamp(1, 16) } else { 1 }
    }
}
