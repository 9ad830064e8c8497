// The built-in passes.
//! pass shadow_caster fragment=depth_only
//! pass * bounds=0 parts=true

struct Shaded {
    @location(0) color: vec4f,
    @location(1) id: u32,
    @location(2) normal: vec3f,
}

@vertex
fn vertex(in: Vertex) -> Surface {
    return place_vertex(per_object[in.instance], in);
}

fn written_id(in: Surface) -> u32 {
    if has_feature(WRITES_ID) {
        return in.id;
    }
    return 0u;
}

fn written_normal(in: Surface, front: bool) -> vec3f {
    if has_feature(WRITES_NORMAL) {
        return shading_normal(in, front);
    }
    return vec3f();
}

fn written_alpha(alpha: f32) -> f32 {
    return select(1.0, alpha, has_feature(BLENDED));
}

@fragment
fn forward(in: Surface, @builtin(front_facing) front: bool) -> Shaded {
    let base = base_color(in);
    cut_out(base.a);
    let both = metallic_roughness(in);
    let normal = shading_normal(in, front);
    let at = make_point(normal, direction_to_eye(in.offset), base.rgb, both.x, both.y);
    var light = direct_light(in, front, at, Layers(), false, emission(in));
    if has_feature(HAS_ENVIRONMENT) {
        light += environment_on_surface(at, base.rgb, both.x, both.y) * openness(in);
    }
    return Shaded(vec4f(tone_map(light), written_alpha(base.a)), written_id(in), normal);
}

@fragment
fn extended(in: Surface, @builtin(front_facing) front: bool) -> Shaded {
    let base = base_color(in);
    cut_out(base.a);
    let normal = shading_normal(in, front);
    let to_eye = direction_to_eye(in.offset);
    let it = read_layers(in, front, base.rgb, normal, to_eye);
    let at = make_point(normal, to_eye, base.rgb, it.metallic, it.roughness);
    let albedo = albedo_of_layers(at, it);
    var light = direct_light(in, front, at, it, true, emission(in) * it.uncovered);
    if has_feature(HAS_ENVIRONMENT) {
        light += environment_on_layers(at, it, albedo) * openness(in);
    }
    var shown: vec4f;
    if material.transmission > 0.0 {
        shown = shown_with_backdrop(in, at, it, light, it.passed * albedo.a);
    } else {
        shown = vec4f(tone_map(light), 1.0);
    }
    return Shaded(vec4f(shown.rgb, shown.a * written_alpha(base.a)), written_id(in), normal);
}

@fragment
fn unlit(in: Surface, @builtin(front_facing) front: bool) -> Shaded {
    let base = base_color(in);
    cut_out(base.a);
    return Shaded(vec4f(base.rgb, written_alpha(base.a)), written_id(in), written_normal(in, front));
}

@fragment
fn object_id(in: Surface, @builtin(front_facing) front: bool) -> Identity {
    cut_out(base_color(in).a);
    return Identity(in.id, written_normal(in, front));
}

@fragment
fn depth_only(in: Surface) {
    cut_out(base_color(in).a);
}
