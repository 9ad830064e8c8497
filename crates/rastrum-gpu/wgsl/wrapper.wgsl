// What the wrappers around a shader's stages use. Their resources are renumbered once the text is parsed.

override GPU_LEAST_ALPHA: f32;

@group(0) @binding(1) var<uniform> gpu_cell: GpuCell;
@group(0) @binding(2) var<storage> gpu_instance_list: array<u32>;
@group(1) @binding(0) var<storage> gpu_mesh: array<u32>;

fn gpu_attribute(index: u32, location: u32) -> vec4f {
    let at = GPU_MESH_HEADER + (index & ((1u << gpu_mesh[0]) - 1u)) * gpu_mesh[1] + gpu_mesh[2u + location];
    let present = vec4u(0u, 1u, 2u, 3u) < vec4u(gpu_mesh[10u + location]);
    return select(vec4f(0.0, 0.0, 0.0, 1.0), bitcast<vec4f>(vec4u(gpu_mesh[at], gpu_mesh[at + 1u], gpu_mesh[at + 2u], gpu_mesh[at + 3u])), present);
}

fn gpu_instance(index: u32, first: u32) -> u32 {
    return gpu_instance_list[first + (index >> gpu_mesh[0])];
}

fn gpu_clip(clip: vec4f) -> vec4f {
    return vec4f(clip.xy * gpu_cell.window.xy + gpu_cell.window.zw * clip.w, clip.zw);
}

fn gpu_position(position: vec4f) -> vec4f {
    return vec4f(position.xy + gpu_cell.to_area, position.zw);
}
