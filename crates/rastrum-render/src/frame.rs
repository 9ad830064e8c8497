//! Images in host memory.

use std::any::Any;
use std::ops::BitOr;

use bytemuck::Pod;
use rastrum_rhi::{MAX_SIDE, Memory};

use crate::{RenderError, RenderSurface, TargetState};

/// A set of the images that a render can make. Join them with `|`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outputs(u8);

impl Outputs {
    /// No image.
    pub const NONE: Outputs = Outputs(0);
    /// The picture.
    pub const COLOR: Outputs = Outputs(1);
    /// The object at each pixel.
    pub const IDS: Outputs = Outputs(2);
    /// The surface's normal at each pixel.
    pub const NORMALS: Outputs = Outputs(4);
    /// The distance at each pixel.
    pub const DEPTH: Outputs = Outputs(8);
    /// All four.
    pub const ALL: Outputs = Outputs(15);

    /// Whether all of `other` is among these.
    pub fn contains(self, other: Outputs) -> bool {
        self.0 & other.0 == other.0
    }

    /// Returns the bytes that these images take at `size`.
    pub fn count_bytes(self, size: [u32; 2]) -> u64 {
        let formats = rastrum_rhi::Format::ALL.into_iter().filter(|&format| self.has(format));
        u64::from(size[0]) * u64::from(size[1]) * formats.map(|format| format.pixel_bytes() as u64).sum::<u64>()
    }

    pub(crate) fn has(self, format: rastrum_rhi::Format) -> bool {
        self.contains(Outputs(1 << format as u8))
    }
}

impl FromIterator<Outputs> for Outputs {
    fn from_iter<T: IntoIterator<Item = Outputs>>(outputs: T) -> Outputs {
        outputs.into_iter().fold(Outputs::NONE, BitOr::bitor)
    }
}

impl std::str::FromStr for Outputs {
    type Err = String;

    /// Reads `color`, `depth`, `ids` or `normals`.
    fn from_str(name: &str) -> Result<Outputs, String> {
        match name {
            "color" => Ok(Outputs::COLOR),
            "depth" => Ok(Outputs::DEPTH),
            "ids" => Ok(Outputs::IDS),
            "normals" => Ok(Outputs::NORMALS),
            _ => Err(format!("{name:?} is not one of color, depth, ids and normals")),
        }
    }
}

impl std::ops::BitAnd for Outputs {
    type Output = Outputs;

    fn bitand(self, other: Outputs) -> Outputs {
        Outputs(self.0 & other.0)
    }
}

impl BitOr for Outputs {
    type Output = Outputs;

    fn bitor(self, other: Outputs) -> Outputs {
        Outputs(self.0 | other.0)
    }
}

/// Pixels, row by row from the top left.
#[derive(Clone, Debug)]
pub struct PixelBuffer<T> {
    size: [u32; 2],
    /// The pixels start on a cache line, so that the rasterizer's stores do not straddle two.
    start: usize,
    storage: Vec<T>,
}

/// Colours: sRGB with straight alpha.
pub type FrameBuffer = PixelBuffer<[u8; 4]>;
/// Distances along the view axis, in scene units. The background is infinite.
pub type DepthBuffer = PixelBuffer<f32>;
/// Object ids. The background is 0.
pub type IdBuffer = PixelBuffer<u32>;
/// Unit normals in world space. The background is zero.
pub type NormalBuffer = PixelBuffer<[f32; 3]>;

impl<T: Pod> PixelBuffer<T> {
    fn zeroed(size: [u32; 2]) -> Self {
        let count = size[0] as usize * size[1] as usize;
        let mut storage = bytemuck::zeroed_vec::<T>(count + 16);
        let start = (0..16).find(|&k| storage[k..].as_ptr().addr().is_multiple_of(64)).unwrap_or(0);
        storage.truncate(start + count);
        PixelBuffer { size, start, storage }
    }

    /// Width and height.
    pub fn size(&self) -> [u32; 2] {
        self.size
    }

    /// Every pixel.
    pub fn pixels(&self) -> &[T] {
        &self.storage[self.start..]
    }

    /// Every pixel.
    pub fn pixels_mut(&mut self) -> &mut [T] {
        &mut self.storage[self.start..]
    }

    fn index(&self, x: i32, y: i32) -> Option<usize> {
        let (x, y) = (u32::try_from(x).ok()?, u32::try_from(y).ok()?);
        (x < self.size[0] && y < self.size[1]).then(|| y as usize * self.size[0] as usize + x as usize)
    }

    /// One pixel, if it is in the image.
    pub fn get(&self, x: i32, y: i32) -> Option<T> {
        self.index(x, y).map(|index| self.pixels()[index])
    }

    /// Sets one pixel. A place outside the image is ignored.
    pub fn set(&mut self, x: i32, y: i32, value: T) {
        if let Some(index) = self.index(x, y) {
            self.pixels_mut()[index] = value;
        }
    }
}

impl<T: Pod + PartialEq> PartialEq for PixelBuffer<T> {
    fn eq(&self, other: &Self) -> bool {
        self.size == other.size && self.pixels() == other.pixels()
    }
}

/// The images of one view. Reusing a frame saves allocating them again.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "the types describe the images")]
pub struct Frame {
    pub color: Option<FrameBuffer>,
    pub depth: Option<DepthBuffer>,
    pub ids: Option<IdBuffer>,
    pub normals: Option<NormalBuffer>,
    /// What the images are ready for.
    pub state: TargetState,
    size: [u32; 2],
}

impl Frame {
    /// A frame that shows nothing: transparent, and infinitely deep.
    pub fn new(size: [u32; 2], outputs: Outputs) -> Result<Frame, RenderError> {
        check_size(size, MAX_SIDE)?;
        let mut depth = outputs.contains(Outputs::DEPTH).then(|| DepthBuffer::zeroed(size));
        depth.iter_mut().for_each(|depth| depth.pixels_mut().fill(f32::INFINITY));
        Ok(Frame {
            color: outputs.contains(Outputs::COLOR).then(|| PixelBuffer::zeroed(size)),
            depth,
            ids: outputs.contains(Outputs::IDS).then(|| PixelBuffer::zeroed(size)),
            normals: outputs.contains(Outputs::NORMALS).then(|| PixelBuffer::zeroed(size)),
            state: TargetState::Undefined,
            size,
        })
    }

    /// Width and height.
    pub fn size(&self) -> [u32; 2] {
        self.size
    }

    /// The frame as somewhere to draw.
    pub fn target(&mut self) -> RenderTarget<'_> {
        RenderTarget {
            size: self.size,
            color: self.color.as_mut().map(PixelBuffer::pixels_mut),
            depth: self.depth.as_mut().map(PixelBuffer::pixels_mut),
            ids: self.ids.as_mut().map(PixelBuffer::pixels_mut),
            normals: self.normals.as_mut().map(PixelBuffer::pixels_mut),
            texture: None,
            state: &mut self.state,
        }
    }
}

pub(crate) fn check_size(size: [u32; 2], limit: u32) -> Result<(), RenderError> {
    let limit = limit.min(MAX_SIDE);
    let reason = match size {
        [0, _] | [_, 0] => "is empty".to_owned(),
        [width, height] if width.max(height) > limit => format!("is past the output-side limit of {limit}"),
        _ => return Ok(()),
    };
    Err(RenderError::Size { size, reason })
}

/// Memory to draw into: a [`Frame`]'s, or the caller's own. The images are laid out like [`PixelBuffer`]s.
#[expect(missing_docs, reason = "the fields are those of a frame")]
pub struct RenderTarget<'a> {
    pub size: [u32; 2],
    pub color: Option<&'a mut [[u8; 4]]>,
    pub depth: Option<&'a mut [f32]>,
    pub ids: Option<&'a mut [u32]>,
    pub normals: Option<&'a mut [[f32; 3]]>,
    /// A `wgpu::Texture` that gets the colour, in place of `color`. The renderer must be on the device that made it.
    pub texture: Option<&'a dyn Any>,
    pub state: &'a mut TargetState,
}

impl<'a> RenderTarget<'a> {
    /// A target with no images. Give it some with struct update syntax.
    pub fn empty(size: [u32; 2], state: &'a mut TargetState) -> Self {
        RenderTarget { size, color: None, depth: None, ids: None, normals: None, texture: None, state }
    }

    /// The images that it has.
    pub fn outputs(&self) -> Outputs {
        let present = [
            self.color.is_some() || self.texture.is_some(),
            self.ids.is_some(),
            self.normals.is_some(),
            self.depth.is_some(),
        ];
        Outputs(present.into_iter().rev().fold(0, |bits, present| bits << 1 | u8::from(present)))
    }

    /// A surface for all of it, with default settings, as the first of a render's targets.
    pub fn surface(&self) -> RenderSurface {
        RenderSurface::new(self.size, self.outputs())
    }

    /// Its memory, in the order of the device's formats.
    pub(crate) fn memory(&mut self) -> [Option<Memory<'_>>; 4] {
        fn host<'a, T: Pod>(pixels: &'a mut Option<&mut [T]>) -> Option<Memory<'a>> {
            pixels.as_deref_mut().map(|pixels| Memory::Host(bytemuck::cast_slice_mut(pixels)))
        }
        [
            self.texture.map(Memory::External).or(host(&mut self.color)),
            host(&mut self.ids),
            host(&mut self.normals),
            host(&mut self.depth),
        ]
    }
}
