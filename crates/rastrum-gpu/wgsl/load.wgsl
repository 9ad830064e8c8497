// Fills a cell's part of the working textures from the targets.

@group(0) @binding(1) var<uniform> cell: GpuCell;
@group(1) @binding(0) var<storage> colors: array<u32>;
@group(1) @binding(1) var<storage> ids: array<u32>;
@group(1) @binding(2) var<storage> normals: array<f32>;
@group(1) @binding(3) var<storage> depths: array<u32>;

struct Loaded {
    @location(0) color: vec4f,
    @location(1) id: u32,
    @location(2) normal: vec4f,
    @builtin(frag_depth) depth: f32,
}

@fragment
fn main(@builtin(position) place: vec4f) -> Loaded {
    let pixel = vec2u(place.xy) - cell.corner;
    let at = cell.starts + pixel.y * cell.target_width + pixel.x;
    let normal = vec4f(normals[3u * at.z], normals[3u * at.z + 1u], normals[3u * at.z + 2u], 0.0);
    return Loaded(premultiplied(colors[at.x]), ids[at.y], normal, to_depth(cell, depths[at.w]));
}
