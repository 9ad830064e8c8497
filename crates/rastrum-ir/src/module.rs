//! A shader file: its resources and entry points.

use crate::Program;

/// The vertex attribute locations that meshes can supply.
pub const ATTRIBUTE_LOCATIONS: usize = 8;
/// The location of the `u32` vertex input that holds the index of the instance being drawn.
pub const INSTANCE_LOCATION: u32 = 15;
/// The fragment output locations: colour, object id and normal.
pub const OUTPUT_LOCATIONS: usize = 3;

/// One compiled WGSL file.
#[derive(Debug)]
pub struct ShaderModule {
    /// The name that messages use.
    pub name: String,
    /// The whole WGSL text.
    pub source: String,
    /// Every resource that an entry point uses. Programs refer to them by their index here.
    pub resources: Vec<Resource>,
    /// The `@vertex` entry points.
    pub vertex_stages: Vec<VertexStage>,
    /// The `@fragment` entry points.
    pub fragment_stages: Vec<FragmentStage>,
}

/// A global variable that has a group and a binding.
#[derive(Clone, Debug)]
pub struct Resource {
    /// The variable's name.
    pub name: String,
    /// Its `@group`.
    pub set: u32,
    /// Its `@binding`.
    pub binding: u32,
    /// What can be bound to it.
    pub kind: ResourceKind,
    /// The size of a buffer in 32-bit words.
    pub words: u32,
    /// The scalar, vector and matrix members of a buffer.
    pub fields: Vec<Field>,
    /// Whether it is a sampler that only `textureGather` uses, and so may go with textures that cannot be filtered.
    pub only_gathers: bool,
}

/// The type of a shader resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ResourceKind {
    /// A uniform buffer or a read-only storage buffer.
    ConstantBuffer,
    /// A 2D texture.
    Texture2d,
    /// A cube texture.
    TextureCube,
    /// A sampler.
    Sampler,
}

/// A member of a buffer's struct.
#[derive(Clone, Debug)]
pub struct Field {
    /// The member's name.
    pub name: String,
    /// The type of its components.
    pub scalar: ScalarKind,
    /// The word at which each component lies; matrices go column by column.
    pub offsets: Vec<u32>,
}

/// The type of one 32-bit component.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScalarKind {
    /// `f32`
    Float,
    /// `i32`
    Signed,
    /// `u32`
    Unsigned,
}

/// A `@vertex` entry point.
#[derive(Debug)]
pub struct VertexStage {
    /// The function's name.
    pub name: String,
    /// Indices of the resources that it uses.
    pub resources: Vec<u16>,
    /// Computes the clip position alone, as four outputs.
    pub position: Program,
    /// Computes the clip position, then one output for each of `varyings`.
    pub full: Program,
    /// The components passed to the fragment stage, each as location × 4 + component.
    pub varyings: Vec<u8>,
}

/// A `@fragment` entry point.
#[derive(Debug)]
pub struct FragmentStage {
    /// The function's name.
    pub name: String,
    /// Indices of the resources that it uses.
    pub resources: Vec<u16>,
    /// Computes one output for each of `targets`.
    pub shade: Program,
    /// The components written, each as location × 4 + component.
    pub targets: Vec<u8>,
    /// Computes only whether the fragment is discarded, as one output.
    pub coverage: Program,
    /// The features under which a `discard` can be reached.
    pub discards: Vec<Guard>,
}

/// A test of a pipeline's feature bits, which shaders read as `override FEATURES: u32`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Guard {
    /// Bits that must all be set.
    pub set: u32,
    /// Bits that must all be clear.
    pub clear: u32,
}

impl Guard {
    /// Whether `features` passes at least one of `guards`.
    pub fn any_passes(guards: &[Guard], features: u32) -> bool {
        guards.iter().any(|guard| features & guard.set == guard.set && features & guard.clear == 0)
    }
}
