//! Pictures in a caller's own memory, as windows and displays want them.

use crate::{Color, FrameBuffer, RenderError};

/// Ordered dither: what is added before dividing by 255, for each of four by four pixels.
const THRESHOLDS: [[u16; 4]; 4] = [[8, 135, 40, 167], [199, 72, 231, 104], [56, 183, 24, 151], [247, 120, 215, 88]];

/// How a pixel is held. All are sRGB. Those without alpha show the picture over black.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PixelFormat {
    /// The bytes red, green, blue and straight alpha.
    Rgba8,
    /// A `u32` that is `0xFFRRGGBB`.
    Xrgb8888,
    /// A `u16` with five bits of red at the top, six of green and five of blue. It is dithered.
    Rgb565,
}

impl PixelFormat {
    /// The bytes in one pixel.
    pub fn bytes(self) -> usize {
        if self == PixelFormat::Rgb565 { 2 } else { 4 }
    }
}

/// Where the pixels of a picture lie in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PixelLayout {
    /// Width and height.
    pub size: [u32; 2],
    /// How a pixel is held.
    pub format: PixelFormat,
    /// The bytes from the start of one row to the start of the next. Those between rows are never touched.
    pub stride: usize,
}

impl PixelLayout {
    /// Rows with nothing between them.
    pub fn packed(size: [u32; 2], format: PixelFormat) -> PixelLayout {
        PixelLayout { size, format, stride: (size[0] as usize).saturating_mul(format.bytes()) }
    }

    /// The bytes from the first pixel to the end of the last.
    pub fn bytes(&self) -> usize {
        self.stride.saturating_mul(self.size[1].saturating_sub(1) as usize).saturating_add(self.row_bytes())
    }

    pub(crate) fn row_bytes(&self) -> usize {
        PixelLayout::packed(self.size, self.format).stride
    }

    /// Refuses a layout that does not fit in `length` bytes.
    pub(crate) fn check(&self, length: usize) -> Result<(), RenderError> {
        let reason = match self.size {
            [0, _] | [_, 0] => "is empty".to_owned(),
            _ if self.stride < self.row_bytes() => {
                format!("needs a stride of {} bytes or more, not {}", self.row_bytes(), self.stride)
            }
            _ if length < self.bytes() => format!("needs {} bytes, not {length}", self.bytes()),
            _ => return Ok(()),
        };
        Err(RenderError::Size { size: self.size, reason })
    }

    /// Converts a picture of this size into `out`, which it never reads.
    pub fn write(&self, picture: &FrameBuffer, out: &mut [u8]) -> Result<(), RenderError> {
        self.check(out.len())?;
        if picture.size() != self.size {
            let reason = format!("does not match a layout of {}x{}", self.size[0], self.size[1]);
            return Err(RenderError::Size { size: picture.size(), reason });
        }
        for (y, (row, out)) in
            picture.pixels().chunks_exact(self.size[0] as usize).zip(out.chunks_mut(self.stride)).enumerate()
        {
            match self.format {
                PixelFormat::Rgba8 => out[..self.row_bytes()].copy_from_slice(row.as_flattened()),
                PixelFormat::Xrgb8888 => {
                    flatten(row, out, |_, pixel| (pixel.swap_bytes().rotate_right(8) | 0xff << 24).to_ne_bytes())
                }
                PixelFormat::Rgb565 => flatten(row, out, |x, pixel| {
                    let level = |shift: u32, most: u16| {
                        (u16::from((pixel >> shift) as u8) * most + THRESHOLDS[y % 4][x % 4]) / 255
                    };
                    (level(0, 31) << 11 | level(8, 63) << 5 | level(16, 31)).to_ne_bytes()
                }),
            }
        }
        Ok(())
    }
}

/// Lays a row over black and packs each pixel, which it gives with red in the low byte.
fn flatten<const N: usize>(row: &[[u8; 4]], out: &mut [u8], pack: impl Fn(usize, u32) -> [u8; N]) {
    let pairs = out.as_chunks_mut().0.iter_mut().zip(row).enumerate();
    // Most rows are opaque, and this loop has no branch to keep it from being vectorised.
    if row.iter().fold(u32::MAX, |all, &pixel| all & u32::from_le_bytes(pixel)) >> 24 == 255 {
        pairs.for_each(|(x, (out, &pixel))| *out = pack(x, u32::from_le_bytes(pixel)));
    } else {
        pairs.for_each(|(x, (out, &pixel))| *out = pack(x, u32::from_le_bytes(Color(pixel).over(Color::BLACK).0)));
    }
}
