//! Images for materials.

use std::sync::Arc;

use glam::Affine2;
pub use rastrum_ir::{Mipmaps, Sampler, Wrap};

use crate::TextureHandle;

/// An image. Bytes are sRGB where a material uses them as colour, and linear elsewhere.
#[derive(Clone, Debug)]
pub struct Texture {
    size: [u32; 2],
    cube: bool,
    pixels: TexturePixels,
}

/// The contents of a [`Texture`]: RGBA with straight alpha, rows top first.
#[derive(Clone, Debug)]
pub enum TexturePixels {
    /// Four bytes for each pixel.
    Bytes(Arc<Vec<u8>>),
    /// Four linear floats for each pixel.
    Floats(Arc<Vec<f32>>),
    /// Whatever a camera last drew into it.
    Rendered,
}

/// A texture's data does not match its size.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{found} values do not make an RGBA texture of {}x{} pixels", size[0], size[1])]
pub struct TextureError {
    size: [u32; 2],
    found: usize,
}

impl Texture {
    /// A texture from four bytes for each pixel.
    pub fn from_bytes(size: [u32; 2], rgba: Vec<u8>) -> Result<Texture, TextureError> {
        Texture::checked(size, false, rgba.len(), TexturePixels::Bytes(Arc::new(rgba)))
    }

    /// A texture from four linear floats for each pixel.
    pub fn from_floats(size: [u32; 2], rgba: Vec<f32>) -> Result<Texture, TextureError> {
        Texture::checked(size, false, rgba.len(), TexturePixels::Floats(Arc::new(rgba)))
    }

    /// A cube texture from six square faces of bytes, in the order +X, -X, +Y, -Y, +Z, -Z.
    pub fn cube_from_bytes(side: u32, rgba: Vec<u8>) -> Result<Texture, TextureError> {
        Texture::checked([side; 2], true, rgba.len(), TexturePixels::Bytes(Arc::new(rgba)))
    }

    /// A texture for a camera to draw into. See [`crate::Camera::target`].
    pub fn rendered(size: [u32; 2]) -> Texture {
        Texture { size, cube: false, pixels: TexturePixels::Rendered }
    }

    fn checked(size: [u32; 2], cube: bool, found: usize, pixels: TexturePixels) -> Result<Texture, TextureError> {
        let wanted = u128::from(size[0]) * u128::from(size[1]) * if cube { 24 } else { 4 };
        if found > 0 && wanted == found as u128 {
            Ok(Texture { size, cube, pixels })
        } else {
            Err(TextureError { size, found })
        }
    }

    /// Width and height.
    pub fn size(&self) -> [u32; 2] {
        self.size
    }

    /// Whether it has six faces.
    pub fn is_cube(&self) -> bool {
        self.cube
    }

    /// The contents.
    pub fn pixels(&self) -> &TexturePixels {
        &self.pixels
    }
}

/// A texture as a material uses it. Coordinates run from (0, 0) at its top left to (1, 1).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TextureMap {
    /// The image.
    pub texture: TextureHandle,
    /// Its filtering and wrapping.
    pub sampler: Sampler,
    /// Which of the mesh's two sets of coordinates it uses.
    pub uv_set: u8,
    /// Applied to those coordinates.
    pub transform: Affine2,
}

impl From<TextureHandle> for TextureMap {
    fn from(texture: TextureHandle) -> TextureMap {
        TextureMap { texture, sampler: Sampler::default(), uv_set: 0, transform: Affine2::IDENTITY }
    }
}
