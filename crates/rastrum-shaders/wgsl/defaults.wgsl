// What a loaded shader gets unless it declares something of the same name.

struct DefaultMaterial {
    base_color: vec4f,
    emissive: vec3f,
    alpha_cutoff: f32,
    metallic: f32,
    roughness: f32,
}

@group(0) @binding(0) var<uniform> lighting: Lighting;
@group(1) @binding(0) var<storage> per_object: array<Instance>;
@group(2) @binding(0) var<uniform> material: DefaultMaterial;
@group(3) @binding(0) var base_color_texture: texture_2d<f32>;
@group(4) @binding(0) var linear_clamp_sampler: sampler;
@group(4) @binding(1) var base_color_sampler: sampler;
@group(5) @binding(0) var scene_color: texture_2d<f32>;
@group(5) @binding(1) var scene_depth: texture_2d<f32>;
@group(5) @binding(2) var scene_ids: texture_2d<u32>;

@vertex
fn standard_vertex(in: Vertex) -> Surface {
    return place_vertex(per_object[in.instance], in);
}

@vertex
fn screen_vertex(@location(0) position: vec3f) -> Screen {
    return whole_screen(position);
}
