//! Textures and their sampling.
//!
//! A level is stored in upright strips, 8 texels wide plus a copy of the next column, inside a border of the texels
//! that repeating would reach. So the four texels of any bilinear footprint are two short runs a fixed step apart,
//! with no wrapping to compute, and texels that are near in the picture are near in memory in both directions.

mod address;
mod build;
mod filter;
mod taps;

pub(crate) use address::Footprints;
pub use build::Texels;
use rastrum_ir::{Level, Sample};

use crate::kernel::{Batch, Binding};
use crate::*;

const STRIP_SHIFT: u32 = 3;
const STRIP_WIDTH: usize = 1 << STRIP_SHIFT;
/// Texels from one row of a strip to the next.
const ROW_STEP: usize = STRIP_WIDTH + 1;

/// How texels are held.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Storage {
    /// Linear RGBA bytes.
    Bytes,
    /// [`color::Fractions`]. sRGB images are held like this, so that they are filtered in linear light.
    Fractions,
    /// One float, or one integer that is never filtered.
    Word,
    /// Four floats.
    Floats,
    /// RGB9E5.
    SharedExponent,
}

impl Storage {
    /// The base-2 logarithm of the words in a texel.
    fn shift(self) -> u32 {
        match self {
            Storage::Bytes | Storage::Word | Storage::SharedExponent => 0,
            Storage::Fractions => 1,
            Storage::Floats => 2,
        }
    }
}

/// The size of a texture, which decides where its texels lie.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Shape {
    size: [u32; 2],
    levels: u32,
    cube: bool,
}

/// Where each mip level lies, one level in each lane, in texels.
#[derive(Default)]
struct LevelTable {
    start: Lanes,
    face_step: i32,
}

/// A 2D or cube texture with its mip levels.
pub struct Texture {
    shape: Shape,
    storage: Storage,
    table: LevelTable,
    words: Vec<u32>,
    _reservation: rastrum_workers::Reservation,
}

impl Texture {
    /// Width and height.
    pub fn size(&self) -> [u32; 2] {
        self.shape.size
    }

    /// The number of mip levels.
    pub fn levels(&self) -> u32 {
        self.shape.levels
    }
}

/// Reads a texture for a whole batch: all addresses first, then all texels, so that loading them overlaps with work.
pub(crate) fn sample(batch: &mut Batch, sample: &Sample) {
    let (isa, vectors) = (batch.isa, batch.vectors());
    let machine = &mut *batch.machine;
    let Some(texture) = batch.uniforms.texture(sample.texture) else {
        for result in sample.results.into_iter().flatten() {
            machine.registers[usize::from(result)] = [Lanes([1f32.to_bits() as i32; LANES]); _];
        }
        return;
    };
    let Some(sampler) = sample.sampler.map(|sampler| batch.uniforms.sampler(sampler)) else {
        return dispatch!(isa, simd => taps::load(simd, texture, sample, vectors, &mut machine.registers));
    };
    match (sample.gather, sample.level) {
        (Some(channel), _) => return taps::gather(isa, machine, (texture, sampler), sample, channel, vectors),
        (_, Level::Gradient(gradients)) if sampler.most_taps() > 1 => {
            return dispatch!(isa, simd => taps::anisotropic(simd, isa, machine, (texture, sampler), sample, gradients, vectors));
        }
        _ => {}
    }
    let footprints = machine.footprints.locate(isa, texture, sampler, sample, &machine.registers, vectors);
    // A later texture of the same shape is mostly the material's next map, about to be read at the same places.
    let mut later = batch.uniforms.bindings.iter().skip(usize::from(sample.texture) + 1);
    let next = later.find_map(|binding| match binding {
        Binding::Texture(other) if other.shape == texture.shape => Some(*other),
        _ => None,
    });
    filter::filter(isa, texture, next, sample, footprints, &mut machine.registers);
}
