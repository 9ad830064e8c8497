// What shows through a transmissive surface, from a copy of the picture so far.

@group(0) @binding(3) var backdrop_texture: texture_2d<f32>;

// Premultiplied, as it is shown. The ray bends as it enters, and is looked up where it leaves the volume.
fn seen_through(in: Surface, at: Point, it: Layers, ior: f32) -> vec4f {
    let clip = view.clip_from_offset * vec4f(in.offset + refract(-at.to_eye, at.normal, 1.0 / ior) * it.thickness, 1.0);
    let pixel = (clip.xy / max(clip.w, 1e-30) * vec2f(0.5, -0.5) + 0.5) * view.size;
    let uv = (pixel - view.backdrop.xy) / view.backdrop.zw;
    var sum = vec4f();
    if it.roughness * (ior - 1.0) > 0.01 {
        // Four samples hide the squares of a small mip level.
        let level = log2(view.size.y) * it.roughness * saturate(2.0 * ior - 2.0);
        let step = (exp2(level) - 1.0) * 0.35 / view.backdrop.zw;
        for (var k = 0u; k < 4u; k++) {
            let corner = vec2f(vec2u(k & 1u, k >> 1u)) * 2.0 - 1.0;
            sum += textureSampleLevel(backdrop_texture, linear_clamp_sampler, uv + step * corner, level) * 0.25;
        }
    } else {
        sum = textureSampleLevel(backdrop_texture, linear_clamp_sampler, uv, 0.0);
    }
    // The copy has straight alpha. Where that is zero the colour is black, so filtering across an edge multiplies them.
    return vec4f(min(sum.rgb, vec3f(sum.a)), sum.a);
}

// The finished colour, with straight alpha, of a surface that gives off `light` and lets `passed` through.
fn shown_with_backdrop(in: Surface, at: Point, it: Layers, light: vec3f, passed: vec3f) -> vec4f {
    var behind = seen_through(in, at, it, material.ior);
    if material.dispersion > 0.0 {
        let spread = (material.ior - 1.0) * 0.025 * material.dispersion;
        let red = seen_through(in, at, it, material.ior - spread);
        let blue = seen_through(in, at, it, material.ior + spread);
        behind = vec4f(red.r, behind.g, blue.b, max(behind.a, max(red.a, blue.a)));
    }
    // Where nothing is behind, the picture stays see-through. Alpha has no tint, so the tint is right over white.
    let open = passed * (1.0 - behind.a);
    let clear = min(open.r, min(open.g, open.b));
    let over_backdrop = tone_map(light + passed * undo_tone_map(behind.rgb / max(behind.a, 1e-4)));
    let color = saturate(mix(tone_map(light), over_backdrop, behind.a) + (open - clear));
    let alpha = max(max(1.0 - clear, greatest(color)), 1e-4);
    return vec4f(color / alpha, alpha);
}
