// The cheap material. All its light is worked out at the vertices, so a pixel costs little more than its texture.

struct LitVertex {
    @builtin(position) @invariant clip: vec4f,
    @location(3) uv: vec2f,
    @location(4) uv1: vec2f,
    @location(5) color: vec4f,
}

@vertex
fn vertex_lit_vertex(in: Vertex) -> LitVertex {
    let at = place_vertex(per_object[in.instance], in);
    var normal = at.normal;
    if has_feature(DOUBLE_SIDED) {
        normal = faceForward(normal, -direction_to_eye(at.offset), normal);
    }
    var light = vec3f();
    if has_feature(HAS_ENVIRONMENT) {
        light = environment_irradiance(normal);
    }
    for (var k = 0u; k < lighting.count; k++) {
        var arriving = vec4f(lighting.lights[k].direction, 1.0);
        if k >= lighting.directional_count {
            arriving = arriving_from(lighting.lights[k], at.offset);
        }
        light += lighting.lights[k].color * (max(dot(normal, arriving.xyz), 0.0) * arriving.w / PI);
    }
    let base = material.base_color * vertex_color(at);
    let glow = select(material.emissive, vec3f(), has_feature(EMISSIVE_MAP));
    return LitVertex(at.clip, at.uv, at.uv1, vec4f(tone_map(base.rgb * light + glow), base.a));
}

@fragment
fn vertex_lit(in: LitVertex) -> @location(0) vec4f {
    var color = in.color;
    if has_feature(BASE_COLOR_MAP) {
        var at: Surface;
        at.uv = in.uv;
        at.uv1 = in.uv1;
        color *= read_map(at, base_color_texture, base_color_sampler, material.base_color_mapping);
    }
    cut_out(color.a);
    return vec4f(color.rgb, written_alpha(color.a));
}
