//! One submission's work, as plain data.

use std::any::Any;
use std::ops::Range;

use smallvec::SmallVec;

use crate::{BufferHandle, MeshHandle, PipelineHandle, SetHandle, TextureHandle};

/// The longest side of a target, in pixels. The rasterizer's fixed-point coordinates reach no farther.
pub const MAX_SIDE: u32 = 16_384;
/// The longest side of a texture, in pixels.
pub const MAX_TEXTURE_SIDE: u32 = 32_768;
/// The words of a pass's `var<immediate>` data.
pub const IMMEDIATE_WORDS: usize = 36;

/// A rectangle of pixels, with its origin at the top left.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the fields are the rectangle")]
pub struct Rect {
    pub x: u32,
    pub y: u32,
    pub width: u32,
    pub height: u32,
}

impl Rect {
    /// The whole of an image of this size.
    pub fn of_size([width, height]: [u32; 2]) -> Rect {
        Rect { x: 0, y: 0, width, height }
    }

    /// Whether it has no pixels.
    pub fn is_empty(self) -> bool {
        self.width == 0 || self.height == 0
    }

    /// Whether it lies inside an image of this size.
    pub fn fits(self, [width, height]: [u32; 2]) -> bool {
        self.x <= width && self.width <= width - self.x && self.y <= height && self.height <= height - self.y
    }
}

/// What a target's pixels are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    /// Red, green, blue and alpha bytes: sRGB with straight alpha.
    Color,
    /// A `u32` object id.
    Id,
    /// Three `f32`.
    Normal,
    /// An `f32` distance along the view axis. Infinity is the background.
    Depth,
}

impl Format {
    /// Every format, in the order of a pass's attachments.
    pub const ALL: [Format; 4] = [Format::Color, Format::Id, Format::Normal, Format::Depth];

    /// The bytes in one pixel.
    pub fn pixel_bytes(self) -> usize {
        if self == Format::Normal { 12 } else { 4 }
    }
}

/// An image that a submission draws into.
pub struct Target<'a> {
    /// Width and height.
    pub size: [u32; 2],
    /// What its pixels are.
    pub format: Format,
    /// Where its pixels are.
    pub memory: Memory<'a>,
}

/// Where a target's pixels are.
pub enum Memory<'a> {
    /// On the device, for this submission only. They start undefined.
    Transient,
    /// In the caller's memory, rows top first.
    Host(&'a mut [u8]),
    /// In a colour image of the back end's own kind, which the caller made.
    External(&'a dyn Any),
}

/// Commands, which take effect in order, and the arrays that they index.
#[derive(Default)]
pub struct CommandList {
    /// The commands.
    pub commands: Vec<Command>,
    /// Indexed by [`Pass::draws`].
    pub draws: Vec<Draw>,
    /// Indexed by [`Draw::sets`].
    pub sets: Vec<SetHandle>,
    /// Indexed by [`Draw::instances`]. Each is the index of an instance, which the vertex stage receives.
    pub instances: Vec<u32>,
}

/// The passes of each wave. Those of a few cameras need no allocation.
pub type Waves<'a> = SmallVec<SmallVec<&'a Pass, 4>, 32>;

impl CommandList {
    /// The commands in an order that lets passes run together. Each stage is some waves of passes and then a copy, if
    /// any. The passes of a wave share no target, and each comes in the earliest wave that it can.
    pub fn stages(&self, targets: usize) -> impl Iterator<Item = (Waves<'_>, Option<&Command>)> {
        let is_copy = |command: &Command| matches!(command, Command::Copy { .. });
        self.commands.split_inclusive(is_copy).map(move |commands| {
            let (mut waves, mut free_from): (_, SmallVec<usize, 32>) =
                (Waves::new(), std::iter::repeat_n(0, targets).collect());
            for command in commands {
                let Command::Pass(pass) = command else { continue };
                let used = || pass.attachments.iter().flatten().map(|attachment| attachment.target);
                let wave = used().map(|target| free_from[target]).max().unwrap_or(0);
                used().for_each(|target| free_from[target] = wave + 1);
                waves.resize_with(waves.len().max(wave + 1), SmallVec::new);
                waves[wave].push(pass);
            }
            (waves, commands.last().filter(|&last| is_copy(last)))
        })
    }

    /// Empties the list and keeps its memory.
    pub fn clear(&mut self) {
        self.commands.clear();
        self.draws.clear();
        self.sets.clear();
        self.instances.clear();
    }
}

/// One step of a submission.
#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "nearly all commands are passes")]
pub enum Command {
    /// Draws into targets.
    Pass(Pass),
    /// Fills a texture from an area of a target, of the texture's size.
    Copy {
        /// The index of the target.
        target: usize,
        /// The pixels to copy.
        area: Rect,
        /// A texture whose pixels are [`crate::Pixels::Copied`].
        texture: TextureHandle,
    },
}

/// Draws from one point of view into one area of some targets. No pixel outside the area changes.
#[derive(Clone, Debug)]
pub struct Pass {
    /// The viewport. `@builtin(position)` is counted from its corner.
    pub area: Rect,
    /// 1 or 4. A pass with 4 has no id or normal attachment, and does not store depth.
    pub samples: u32,
    /// One for each of [`Format::ALL`]. Without a depth attachment, depth starts clear and is not stored.
    pub attachments: [Option<Attachment>; 4],
    /// What colour is cleared to. Ids and normals are cleared to zero, and depth to infinity.
    pub clear_color: [u8; 4],
    /// The point of view.
    pub view: View,
    /// The shaders' `var<immediate>` data.
    pub immediates: [u32; IMMEDIATE_WORDS],
    /// The draws.
    pub draws: Range<usize>,
}

impl Pass {
    /// The attachment of a format.
    pub fn attachment(&self, format: Format) -> Option<Attachment> {
        self.attachments[format as usize]
    }
}

/// A target's part in a pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attachment {
    /// The index of the target.
    pub target: usize,
    /// Whether the pass starts from the target's pixels, or else from cleared ones.
    pub load: bool,
    /// Whether the pass writes its result to the target.
    pub store: bool,
}

/// A camera, as far as culling and depth need it. Clip-space z is reversed: w at `near` and 0 at `far`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct View {
    /// The columns of the matrix to clip space from world space that is centred on `eye`.
    pub clip_from_offset: [[f32; 4]; 4],
    /// The camera's position.
    pub eye: [f32; 3],
    /// The distance of the near plane.
    pub near: f32,
    /// The distance of the far plane. It may be infinite in perspective.
    pub far: f32,
    /// Whether clip w is the distance, or else 1.
    pub perspective: bool,
}

impl View {
    /// `[a, b]` such that `a × z / w + b` is the distance, or its reciprocal in perspective.
    pub fn depth_terms(&self) -> [f32; 2] {
        if self.perspective {
            [1.0 / self.near - 1.0 / self.far, 1.0 / self.far]
        } else {
            [self.near - self.far, self.far]
        }
    }
}

/// Instances of one mesh.
#[derive(Clone, Debug)]
pub struct Draw {
    /// What draws it.
    pub pipeline: PipelineHandle,
    /// The descriptor sets.
    pub sets: Range<usize>,
    /// The mesh.
    pub mesh: MeshHandle,
    /// The instances, in the order to draw them.
    pub instances: Range<usize>,
    /// A promise about where vertices end up, which allows culling before the vertex stage runs.
    pub bounds: Option<Bounds>,
}

/// Promises that the vertex stage places each vertex by its instance's matrix and the pass's [`View`].
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    /// A buffer of [`crate::Instance`]s.
    pub instances: BufferHandle,
    /// How far it may first move the vertex along each axis, in object space.
    pub margin: f32,
}
