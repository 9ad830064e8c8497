// Between the pixels of targets and the values that are drawn with.

fn to_linear(encoded: vec3f) -> vec3f {
    return select(pow((encoded + 0.055) / 1.055, vec3f(2.4)), encoded / 12.92, encoded <= vec3f(0.04045));
}

fn to_srgb(linear: vec3f) -> vec3f {
    return select(1.055 * pow(linear, vec3f(1.0 / 2.4)) - 0.055, linear * 12.92, linear <= vec3f(0.0031308));
}

fn premultiplied(pixel: u32) -> vec4f {
    let encoded = unpack4x8unorm(pixel);
    return vec4f(to_linear(encoded.rgb) * encoded.a, encoded.a);
}

const INFINITY_BITS = 0x7f800000u;

// As on the CPU, it is pushed back a little, so that the surface that wrote it still passes the test.
fn to_depth(cell: GpuCell, bits: u32) -> f32 {
    let distance = bitcast<f32>(bits);
    var linear = distance + (abs(distance) + abs(cell.depth_terms.y)) * 1e-6;
    if cell.perspective != 0u {
        linear = 1.0 / (distance * 1.000001);
    }
    return select(saturate((linear - cell.depth_terms.y) / cell.depth_terms.x), 0.0, bits == INFINITY_BITS);
}

@vertex
fn cover(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {
    return vec4f(f32(corner & 1u) * 4.0 - 1.0, f32(corner & 2u) * 2.0 - 1.0, 0.0, 1.0);
}
