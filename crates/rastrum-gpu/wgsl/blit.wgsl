// Copies between targets and textures, and makes mip levels.

struct Rows {
    // The pixel of the page that goes to the texture's corner. It may have wrapped below zero.
    start: u32,
    target_width: u32,
    // 1 if the texture's format converts between sRGB and linear by itself.
    converts: u32,
    first_row: u32,
}

@group(0) @binding(0) var<uniform> rows: Rows;
@group(0) @binding(1) var<storage> words: array<u32>;
@group(0) @binding(2) var source: texture_2d<f32>;
@group(0) @binding(3) var bilinear: sampler;
@group(0) @binding(4) var<storage, read_write> imported: array<u32>;

fn index_of(pixel: vec2u) -> u32 {
    return rows.start + pixel.y * rows.target_width + pixel.x;
}

@fragment
fn copy_color(@builtin(position) place: vec4f) -> @location(0) vec4f {
    let encoded = unpack4x8unorm(words[index_of(vec2u(place.xy))]);
    return select(encoded, vec4f(to_linear(encoded.rgb), encoded.a), rows.converts != 0u);
}

@fragment
fn copy_id(@builtin(position) place: vec4f) -> @location(0) u32 {
    return words[index_of(vec2u(place.xy))];
}

@fragment
fn copy_normal(@builtin(position) place: vec4f) -> @location(0) vec4f {
    let at = 3u * index_of(vec2u(place.xy));
    return bitcast<vec4f>(vec4u(words[at], words[at + 1u], words[at + 2u], 0u));
}

@fragment
fn copy_depth(@builtin(position) place: vec4f) -> @location(0) f32 {
    return bitcast<f32>(words[index_of(vec2u(place.xy))]);
}

@fragment
fn halve(@builtin(position) place: vec4f) -> @location(0) vec4f {
    return textureSampleLevel(source, bilinear, place.xy / vec2f(max(textureDimensions(source) / 2u, vec2u(1u))), 0.0);
}

@compute @workgroup_size(64)
fn import_color(@builtin(global_invocation_id) id: vec3u) {
    let pixel = vec2u(id.x, id.y + rows.first_row);
    let texel = textureLoad(source, pixel, 0);
    if pixel.x < rows.target_width {
        imported[index_of(pixel)] = pack4x8unorm(select(texel, vec4f(to_srgb(texel.rgb), texel.a), rows.converts != 0u));
    }
}
