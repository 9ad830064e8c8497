// The sum over a scene's lights. `layered` is always a literal, so each caller gets only its own BRDF.

fn lit_by(at: Point, it: Layers, layered: bool, to_light: vec3f, light: vec3f) -> vec3f {
    if layered {
        return reflected_by_layers(at, it, to_light, light);
    }
    return reflected(at, to_light, light);
}

// The direction to a point or spot light, and the falloff that KHR_lights_punctual recommends.
fn arriving_from(light: Light, offset: vec3f) -> vec4f {
    let to_light = (light.position - view.eye) - offset;
    let distance_squared = max(dot(to_light, to_light), 1e-30);
    let direction = to_light * inverseSqrt(distance_squared);
    let reach = distance_squared * light.inverse_range_squared;
    let cone = saturate(dot(direction, light.direction) * light.cone_scale + light.cone_offset);
    return vec4f(direction, saturate(1.0 - reach * reach) * cone * cone / distance_squared);
}

fn reaches(group: LightGroup, offset: vec3f) -> bool {
    return all(offset >= group.low - view.eye) & all(offset <= group.high - view.eye);
}

// Lights that lie near each other are grouped, so a pixel looks at few besides those that reach it.
fn light_from_groups(offset: vec3f, at: Point, it: Layers, layered: bool) -> vec3f {
    let count = lighting.count - lighting.shadowed_end;
    var sum = vec3f();
    for (var large = 0u; large * 64u < count; large++) {
        if reaches(lighting.large_groups[large], offset) {
            for (var small = large * 8u; small * 8u < min(count, large * 64u + 64u); small++) {
                if reaches(lighting.small_groups[small], offset) {
                    for (var k = small * 8u; k < min(count, small * 8u + 8u); k++) {
                        let light = lighting.lights[lighting.shadowed_end + k];
                        let arriving = arriving_from(light, offset);
                        if arriving.w > 0.0 {
                            sum += lit_by(at, it, layered, arriving.xyz, light.color * arriving.w);
                        }
                    }
                }
            }
        }
    }
    return sum;
}

fn direct_light(in: Surface, front: bool, at: Point, it: Layers, layered: bool, emitted: vec3f) -> vec3f {
    var sum = emitted;
    var first = 0u;
    if has_feature(SHADOWED) {
        let normal = smooth_normal(in, front);
        first = min(lighting.directional_count, 1u);
        if first == 1u {
            let light = lit_by(at, it, layered, lighting.lights[0].direction, lighting.lights[0].color);
            if greatest(light) > 0.0 {
                sum += light * main_light_shadow(in.offset, normal);
            }
        }
        for (var k = lighting.directional_count; k < lighting.shadowed_end; k++) {
            let arriving = arriving_from(lighting.lights[k], in.offset);
            if arriving.w > 0.0 {
                let share = arriving.w * spot_light_shadow(k - lighting.directional_count, in.offset, normal);
                sum += lit_by(at, it, layered, arriving.xyz, lighting.lights[k].color * share);
            }
        }
    }
    for (var k = first; k < lighting.directional_count; k++) {
        sum += lit_by(at, it, layered, lighting.lights[k].direction, lighting.lights[k].color);
    }
    if has_feature(HAS_NEARBY_LIGHTS) {
        if !has_feature(SHADOWED) {
            for (var k = lighting.directional_count; k < lighting.shadowed_end; k++) {
                let arriving = arriving_from(lighting.lights[k], in.offset);
                if arriving.w > 0.0 {
                    sum += lit_by(at, it, layered, arriving.xyz, lighting.lights[k].color * arriving.w);
                }
            }
        }
        sum += light_from_groups(in.offset, at, it, layered);
    }
    return sum;
}

fn environment_on_surface(at: Point, base: vec3f, metallic: f32, roughness: f32) -> vec3f {
    let lobe = lobe_albedo(at.n_dot_v, roughness);
    let dielectric = specular_albedo(lobe, vec3f(0.04), 1.0).x;
    let specular = mix(vec3f(dielectric), specular_albedo(lobe, base, 1.0), metallic);
    let diffuse = base * ((1.0 - metallic) * (1.0 - dielectric));
    return specular * environment_reflection(at.normal, at.to_eye, roughness) + diffuse * environment_irradiance(at.normal);
}
