//! What a device holds between submissions.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use rastrum_ir::{ATTRIBUTE_LOCATIONS, FragmentStage, Sampler, ShaderModule, VertexStage};
use slotmap::{SlotMap, new_key_type};

new_key_type! {
    /// Names a [`Buffer`].
    pub struct BufferHandle;
    /// Names a [`Texture`].
    pub struct TextureHandle;
    /// Names a [`Mesh`].
    pub struct MeshHandle;
    /// Names a [`Pipeline`].
    pub struct PipelineHandle;
    /// Names a [`DescriptorSet`].
    pub struct SetHandle;
}

/// The handle of any resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the variants are the kinds of resource")]
pub enum Handle {
    Buffer(BufferHandle),
    Texture(TextureHandle),
    Mesh(MeshHandle),
    Pipeline(PipelineHandle),
    Set(SetHandle),
}

/// Every live resource of a device.
#[derive(Default)]
#[expect(missing_docs, reason = "the fields are the kinds of resource")]
pub struct Resources {
    pub buffers: SlotMap<BufferHandle, Buffer>,
    pub textures: SlotMap<TextureHandle, Texture>,
    pub meshes: SlotMap<MeshHandle, Mesh>,
    pub pipelines: SlotMap<PipelineHandle, Pipeline>,
    pub sets: SlotMap<SetHandle, DescriptorSet>,
}

/// Words that shaders read.
pub struct Buffer {
    /// The contents.
    pub words: Vec<u32>,
    /// Counts the edits, so that a back end knows when its copy is stale.
    pub version: u64,
}

/// One record of a buffer of instances.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Instance {
    /// The top three rows of the matrix from object space to world space.
    pub rows: [[f32; 4]; 3],
    /// Free for the shader's use.
    pub data: [u32; 4],
}

/// An image that shaders read.
#[derive(Clone)]
pub struct Texture {
    /// Width and height.
    pub size: [u32; 2],
    /// Whether it has six square faces, in the order +X, -X, +Y, -Y, +Z, -Z.
    pub cube: bool,
    /// Whether the device makes mip levels.
    pub mipmaps: bool,
    /// The contents.
    pub pixels: Pixels,
}

/// The contents of a [`Texture`]: RGBA, rows top first.
#[derive(Clone)]
pub enum Pixels {
    /// sRGB bytes with linear alpha.
    Srgb(Arc<Vec<u8>>),
    /// Linear bytes.
    Linear(Arc<Vec<u8>>),
    /// Linear floats.
    Float(Arc<Vec<f32>>),
    /// RGB9E5, with all its mip levels one after another. It must be square.
    SharedExponent(Arc<Vec<u32>>),
    /// All ones until a [`crate::Command::Copy`] fills it from a target of this format.
    Copied(crate::Format),
}

/// Triangles that never change. Front faces run clockwise on screen.
#[derive(Clone)]
pub struct Mesh {
    /// The attributes by location. Location 0 is the position; what is absent reads as (0, 0, 0, 1).
    pub attributes: [Option<Attribute>; ATTRIBUTE_LOCATIONS],
    /// Three for each triangle.
    pub indices: Arc<Vec<u32>>,
    /// The triangles that belong to this mesh.
    pub triangles: Range<usize>,
}

impl Mesh {
    /// The corners of each triangle.
    pub fn corners(&self) -> &[[u32; 3]] {
        &self.indices.as_chunks().0[self.triangles.clone()]
    }

    /// The position of each vertex.
    pub fn positions(&self) -> &[[f32; 3]] {
        self.attributes[0].as_ref().map_or(&[], |positions| positions.values.as_chunks().0)
    }
}

/// One value for each vertex.
#[derive(Clone)]
pub struct Attribute {
    /// The components of all vertices.
    pub values: Arc<Vec<f32>>,
    /// From 1 to 4.
    pub components: usize,
}

/// Shaders and the state that they draw with.
#[derive(Clone)]
pub struct Pipeline {
    /// The file that holds both stages.
    pub module: Arc<ShaderModule>,
    /// The index of the vertex stage in the module.
    pub vertex: usize,
    /// The index of the fragment stage in the module.
    pub fragment: usize,
    /// The rest.
    pub state: RenderState,
}

impl Pipeline {
    /// The two stages.
    pub fn stages(&self) -> (&VertexStage, &FragmentStage) {
        (&self.module.vertex_stages[self.vertex], &self.module.fragment_stages[self.fragment])
    }
}

/// How a pipeline's fragments reach the target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RenderState {
    /// The shader's `override FEATURES: u32`.
    pub features: u32,
    /// The faces that are not drawn.
    pub cull: Cull,
    /// Whether front faces run counter-clockwise, as they do in a mirror.
    pub mirrored: bool,
    /// Whether a fragment must be no farther than the depth that is there.
    pub depth_test: bool,
    /// Whether a fragment that passes writes its depth.
    pub depth_write: bool,
    /// How output location 0 meets the colour target.
    pub blend: Blend,
    /// Whether the alpha of that output is taken as 1.
    pub opaque: bool,
    /// Whether output locations 0 (colour), 1 (id) and 2 (normal) are written, where shader and pass have them.
    pub writes: [bool; 3],
}

impl Default for RenderState {
    fn default() -> Self {
        RenderState {
            features: 0,
            cull: Cull::Back,
            mirrored: false,
            depth_test: true,
            depth_write: true,
            blend: Blend::Replace,
            opaque: false,
            writes: [true; 3],
        }
    }
}

impl RenderState {
    /// Whether triangles that run clockwise, and counter-clockwise, on screen are drawn.
    pub fn drawn_windings(&self) -> [bool; 2] {
        [!self.mirrored, self.mirrored].map(|is_front| self.cull != if is_front { Cull::Front } else { Cull::Back })
    }
}

/// Which faces are not drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cull {
    /// Both sides are drawn.
    None,
    /// Back faces are not drawn.
    Back,
    /// Front faces are not drawn.
    Front,
}

/// How a fragment's colour meets what is there. Blending is linear.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Blend {
    /// The colour, with straight alpha, replaces it.
    Replace,
    /// The colour, with straight alpha, is laid over it.
    Alpha,
    /// The colour, already multiplied by its alpha, is laid over it.
    Premultiplied,
    /// The colour times its alpha is added to it.
    Add,
}

/// The resources of one logical set. Set numbers may have holes.
#[derive(Clone, Debug)]
pub struct DescriptorSet {
    /// The shader's `@group`.
    pub set: u32,
    /// What is at each `@binding`.
    pub entries: Vec<(u32, Descriptor)>,
}

/// What is at one binding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the variants are the kinds of binding")]
pub enum Descriptor {
    Buffer(BufferHandle),
    Texture(TextureHandle),
    Sampler(Sampler),
}

impl Resources {
    /// What `sets` hold at a shader resource's set and binding.
    pub fn descriptor(&self, sets: &[SetHandle], resource: &rastrum_ir::Resource) -> Option<Descriptor> {
        let set = sets.iter().filter_map(|&set| self.sets.get(set)).find(|set| set.set == resource.set)?;
        set.entries.iter().find(|(binding, _)| *binding == resource.binding).map(|&(_, descriptor)| descriptor)
    }
}
