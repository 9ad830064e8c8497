// Writes the working textures to the targets. A pixel that was not drawn to keeps its exact value.

// A bit for each format.
override STORED: u32;
override LOADED: u32;

@group(0) @binding(0) var<storage> slots: array<GpuSlot>;
@group(0) @binding(1) var<storage, read_write> colors: array<u32>;
@group(0) @binding(2) var<storage, read_write> ids: array<u32>;
@group(0) @binding(3) var<storage, read_write> normals: array<f32>;
@group(0) @binding(4) var<storage, read_write> depths: array<u32>;
@group(0) @binding(5) var drawn_color: texture_2d<f32>;
@group(0) @binding(6) var drawn_id: texture_2d<u32>;
@group(0) @binding(7) var drawn_normal: texture_2d<f32>;
@group(0) @binding(8) var drawn_depth: texture_depth_2d;
@group(0) @binding(9) var drawn_samples: texture_multisampled_2d<f32>;

// Resolving here is several times faster than a render pass's own resolve on GPUs with few raster units.
fn resolved(texel: vec2u, samples: u32) -> vec4f {
    if samples == 1u {
        return saturate(textureLoad(drawn_color, texel, 0));
    }
    var sum = vec4f();
    for (var k = 0; k < 4; k++) {
        sum += saturate(textureLoad(drawn_samples, texel, k));
    }
    return sum * 0.25;
}

@compute @workgroup_size(32, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let cell = slots[id.z].cell;
    if any(id.xy >= cell.size) {
        return;
    }
    let at = cell.starts + id.y * cell.target_width + id.x;
    let texel = cell.corner + id.xy;
    if (STORED & 1u) != 0u {
        var pixel = cell.clear_bytes;
        var before = cell.clear;
        if (LOADED & 1u) != 0u {
            pixel = colors[at.x];
            before = premultiplied(pixel);
        }
        // Half floats keep 11 bits, and almost nothing below 2^-14.
        let after = resolved(texel, cell.samples);
        if any(abs(after - before) > before * 0.002 + 7e-5) {
            pixel = pack4x8unorm(vec4f(to_srgb(after.rgb / max(after.a, 1e-6)), after.a));
        }
        colors[at.x] = pixel;
    }
    if (STORED & 2u) != 0u {
        ids[at.y] = textureLoad(drawn_id, texel, 0).x;
    }
    if (STORED & 4u) != 0u {
        let normal = textureLoad(drawn_normal, texel, 0);
        normals[3u * at.z] = normal.x;
        normals[3u * at.z + 1u] = normal.y;
        normals[3u * at.z + 2u] = normal.z;
    }
    if (STORED & 8u) != 0u {
        var bits = INFINITY_BITS;
        if (LOADED & 8u) != 0u {
            bits = depths[at.w];
        }
        let after = textureLoad(drawn_depth, texel, 0);
        if after > to_depth(cell, bits) * 1.0000005 {
            let linear = after * cell.depth_terms.x + cell.depth_terms.y;
            bits = bitcast<u32>(select(linear, 1.0 / linear, cell.perspective != 0u));
        }
        depths[at.w] = bits;
    }
}
