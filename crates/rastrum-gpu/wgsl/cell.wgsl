// One rectangle of one pass, as `CellData` in plan.rs writes it.
struct GpuCell {
    clip_from_offset: mat4x4f,
    // From the pass's clip space to the cell's: a scale and an offset.
    window: vec4f,
    // Premultiplied and linear.
    clear: vec4f,
    // Its first pixel in the page of each format.
    starts: vec4u,
    eye: vec3f,
    perspective: u32,
    // Its corner in the working textures.
    corner: vec2u,
    size: vec2u,
    // From a place in the working textures to the same place in the pass's area.
    to_area: vec2f,
    depth_terms: vec2f,
    target_width: u32,
    clear_bytes: u32,
    samples: u32,
}

struct GpuSlot {
    @size(256) immediates: vec4u,
    @size(256) cell: GpuCell,
}

// A mesh is words: how many bits index a vertex, the words of a vertex, where each attribute starts in one, and how
// many components each has. Then come the vertices.
const GPU_MESH_HEADER = 20u;
