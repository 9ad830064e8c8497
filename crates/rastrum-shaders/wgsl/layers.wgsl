// glTF's material extensions. Each costs nothing unless the material has it, as its branch is the same for all pixels.

@group(3) @binding(8) var extension_texture_0: texture_2d<f32>;
@group(3) @binding(9) var extension_texture_1: texture_2d<f32>;
@group(3) @binding(10) var extension_texture_2: texture_2d<f32>;
@group(3) @binding(11) var extension_texture_3: texture_2d<f32>;
@group(3) @binding(12) var extension_texture_4: texture_2d<f32>;
@group(3) @binding(13) var extension_texture_5: texture_2d<f32>;
@group(3) @binding(14) var extension_texture_6: texture_2d<f32>;
@group(3) @binding(15) var extension_texture_7: texture_2d<f32>;
@group(4) @binding(8) var extension_sampler_0: sampler;
@group(4) @binding(9) var extension_sampler_1: sampler;
@group(4) @binding(10) var extension_sampler_2: sampler;
@group(4) @binding(11) var extension_sampler_3: sampler;
@group(4) @binding(12) var extension_sampler_4: sampler;
@group(4) @binding(13) var extension_sampler_5: sampler;
@group(4) @binding(14) var extension_sampler_6: sampler;
@group(4) @binding(15) var extension_sampler_7: sampler;

struct Layers {
    base: vec3f,
    metallic: f32,
    roughness: f32,
    // What the dielectric reflects head-on, and at a grazing angle.
    f0: vec3f,
    f90: f32,
    // What becomes of the light that enters it: scattered back, scattered through, or passed as through glass.
    diffuse: vec3f,
    through: vec3f,
    passed: vec3f,
    thickness: f32,
    film: f32,
    film_color: vec3f,
    anisotropy: f32,
    tangent: vec3f,
    bitangent: vec3f,
    sheen_color: vec3f,
    sheen_roughness: f32,
    // The share of light that the sheen takes.
    sheen_albedo: f32,
    coat: f32,
    coat_roughness: f32,
    coat_point: Point,
    // The share of light that passes the sheen and the coat.
    uncovered: f32,
}

fn greatest(color: vec3f) -> f32 {
    return max(color.r, max(color.g, color.b));
}

fn fifth_power(x: f32) -> f32 {
    return x * x * (x * x) * x;
}

fn extension_texels(in: Surface) -> array<vec4f, 9> {
    var texels = array<vec4f, 9>();
    texels[8] = vec4f(1.0);
    if material.extension_count > 0u {
        texels[0] = read_map(in, extension_texture_0, extension_sampler_0, material.extension_mappings[0]);
    }
    if material.extension_count > 1u {
        texels[1] = read_map(in, extension_texture_1, extension_sampler_1, material.extension_mappings[1]);
    }
    if material.extension_count > 2u {
        texels[2] = read_map(in, extension_texture_2, extension_sampler_2, material.extension_mappings[2]);
    }
    if material.extension_count > 3u {
        texels[3] = read_map(in, extension_texture_3, extension_sampler_3, material.extension_mappings[3]);
    }
    if material.extension_count > 4u {
        texels[4] = read_map(in, extension_texture_4, extension_sampler_4, material.extension_mappings[4]);
    }
    if material.extension_count > 5u {
        texels[5] = read_map(in, extension_texture_5, extension_sampler_5, material.extension_mappings[5]);
    }
    if material.extension_count > 6u {
        texels[6] = read_map(in, extension_texture_6, extension_sampler_6, material.extension_mappings[6]);
    }
    if material.extension_count > 7u {
        texels[7] = read_map(in, extension_texture_7, extension_sampler_7, material.extension_mappings[7]);
    }
    return texels;
}

// The Fourier transform of the eye's sensitivities, as Belcour and Barla (2017) fit it, in linear sRGB.
fn fringes(path_nanometres: f32, shift: vec3f) -> vec3f {
    let phase = path_nanometres * (2.0 * PI * 1e-3);
    let fading = exp(-phase * phase * vec4f(4.3278e-3, 9.3046e-3, 6.6121e-3, 4.5282e-3));
    let waves = vec4f(0.84659, 1.00022, 1.00112, 0.15387) * cos(vec4f(1.6810, 1.7953, 2.2084, 2.2399) * phase + shift.xyzx) * fading;
    let from_xyz = mat3x3f(3.2404542, -0.9692660, 0.0556434, -1.5371385, 1.8760108, -0.2040259, -0.4985314, 0.0415560, 1.0572252);
    return from_xyz * vec3f(waves.x + waves.w, waves.y, waves.z);
}

// What a thin film over a base reflects: Airy's sum, to its second harmonic.
fn film_reflectance(cosine: f32, nanometres: f32, base_f0: vec3f) -> vec3f {
    let ior = mix(1.0, material.iridescence_ior, smoothstep(0.0, 0.03, nanometres));
    let inner_cosine = sqrt(max(1.0 - (1.0 - cosine * cosine) / (ior * ior), 0.0));
    let outer_amplitude = (ior - 1.0) / (ior + 1.0);
    let outer = mix(outer_amplitude * outer_amplitude, 1.0, fifth_power(1.0 - cosine));
    let root = sqrt(min(base_f0, vec3f(0.9999)));
    let base_ior = (1.0 + root) / (1.0 - root);
    let inner_amplitude = (base_ior - ior) / (base_ior + ior);
    let inner = mix(inner_amplitude * inner_amplitude, vec3f(1.0), fifth_power(1.0 - inner_cosine));

    let round_trip = clamp(outer * inner, vec3f(1e-5), vec3f(0.9999));
    let escaping = (1.0 - outer) * (1.0 - outer) * inner / (1.0 - round_trip);
    let path = 2.0 * ior * nanometres * inner_cosine;
    let shift = select(vec3f(PI), vec3f(2.0 * PI), base_ior < vec3f(ior));
    let waves = sqrt(round_trip) * fringes(path, shift) + round_trip * fringes(2.0 * path, 2.0 * shift);
    return saturate(outer + escaping + 2.0 * (escaping - (1.0 - outer)) * waves);
}

fn read_layers(in: Surface, front: bool, base: vec3f, normal: vec3f, to_eye: vec3f) -> Layers {
    let texels = extension_texels(in);
    let both = metallic_roughness(in);
    let n_dot_v = min(abs(dot(normal, to_eye)), 1.0);
    let amplitude = (material.ior - 1.0) / (material.ior + 1.0);
    var it: Layers;
    it.base = base;
    it.metallic = both.x;
    it.roughness = both.y;
    it.f90 = material.specular * texels[material.specular_slot].a;
    it.f0 = min(amplitude * amplitude * material.specular_color * texels[material.specular_color_slot].rgb, vec3f(1.0)) * it.f90;
    it.diffuse = base;
    it.uncovered = 1.0;
    if material.specular_glossiness.a >= 0.0 {
        let glossy = material.specular_glossiness * texels[material.specular_glossiness_slot];
        it.metallic = 0.0;
        it.roughness = 1.0 - glossy.a;
        it.f0 = glossy.rgb;
    }
    if material.transmission + material.diffuse_transmission > 0.0 {
        it.thickness = material.thickness * texels[material.thickness_slot].g * in.scale;
        let surviving = exp2(-material.absorption * it.thickness);
        let passed = material.transmission * texels[material.transmission_slot].r;
        let through = material.diffuse_transmission * texels[material.diffuse_transmission_slot].a;
        let through_color = material.diffuse_transmission_color * texels[material.diffuse_transmission_color_slot].rgb;
        it.diffuse = base * ((1.0 - passed) * (1.0 - through));
        it.through = through_color * surviving * ((1.0 - passed) * through);
        it.passed = base * surviving * passed;
    }
    if material.iridescence > 0.0 {
        let nanometres = mix(material.iridescence_thickness.x, material.iridescence_thickness.y, texels[material.iridescence_thickness_slot].g);
        it.film = select(0.0, material.iridescence * texels[material.iridescence_slot].r, nanometres > 0.0);
        it.film_color = film_reflectance(n_dot_v, nanometres, mix(it.f0, base, it.metallic));
    }
    if is_anisotropic() {
        let texel = select(texels[material.anisotropy_slot].rgb, vec3f(1.0, 0.5, 1.0), material.anisotropy_slot == 8u);
        let turn = vec2f(cos(material.anisotropy_rotation), sin(material.anisotropy_rotation));
        let along = mat2x2f(turn, vec2f(-turn.y, turn.x)) * (texel.rg * 2.0 - 1.0);
        let direction = in.tangent.xyz * along.x + cross(safe_normalize(in.normal), in.tangent.xyz) * (in.tangent.w * along.y);
        it.anisotropy = material.anisotropy * texel.b;
        it.bitangent = safe_normalize(cross(normal, direction));
        it.tangent = cross(it.bitangent, normal);
    }
    if greatest(material.sheen_color) > 0.0 {
        it.sheen_color = material.sheen_color * texels[material.sheen_color_slot].rgb;
        it.sheen_roughness = max(material.sheen_roughness * texels[material.sheen_roughness_slot].a, 0.07);
        it.sheen_albedo = sheen_albedo(n_dot_v, it.sheen_roughness);
        it.uncovered = 1.0 - greatest(it.sheen_color) * it.sheen_albedo;
    }
    if material.clearcoat > 0.0 {
        var coat_normal = smooth_normal(in, front);
        if material.clearcoat_normal_slot < 8u && has_feature(HAS_NORMALS) {
            coat_normal = bumped_normal(in, front, texels[material.clearcoat_normal_slot].rgb, material.clearcoat_normal_scale);
        }
        it.coat = material.clearcoat * texels[material.clearcoat_slot].r;
        it.coat_roughness = material.clearcoat_roughness * texels[material.clearcoat_roughness_slot].g;
        it.coat_point = make_point(coat_normal, to_eye, vec3f(), 0.0, it.coat_roughness);
        let under_coat = 1.0 - it.coat * coat_albedo(it);
        it.uncovered *= under_coat;
        it.sheen_color *= under_coat;
    }
    return it;
}

fn is_anisotropic() -> bool {
    return material.anisotropy > 0.0 && has_feature(HAS_TANGENTS);
}

fn coat_albedo(it: Layers) -> f32 {
    return specular_albedo(lobe_albedo(it.coat_point.n_dot_v, it.coat_roughness), vec3f(0.04), 1.0).x;
}

// GGX with height-correlated masking, stretched along the tangent as KHR_materials_anisotropy says.
fn stretched_lobe(at: Point, it: Layers, to_light: vec3f, half_way: vec3f) -> f32 {
    let across = sqrt(at.alpha_squared);
    let along = mix(across, 1.0, it.anisotropy * it.anisotropy);
    let frame = mat3x3f(it.tangent, it.bitangent, at.normal);
    let h = half_way * frame * vec3f(1.0 / along, 1.0 / across, 1.0);
    let l = to_light * frame * vec3f(along, across, 1.0);
    let v = at.to_eye * frame * vec3f(along, across, 1.0);
    return 0.5 / max(PI * along * across * dot(h, h) * dot(h, h) * (abs(l.z) * length(v) + abs(v.z) * length(l)), 1e-12);
}

fn round_lobe(at: Point, n_dot_l: f32, n_dot_h: f32) -> f32 {
    let spread = max(1.0 - n_dot_h * n_dot_h * at.smoothness, at.alpha_squared);
    return at.lobe_scale / (spread * spread * smith_denominator(n_dot_l, at));
}

fn reflected_by_layers(at: Point, it: Layers, to_light: vec3f, light: vec3f) -> vec3f {
    let facing = dot(at.normal, to_light);
    let n_dot_l = abs(facing);
    // Light from behind passes a thin wall as its mirror image would be reflected.
    let mirrored = to_light + at.normal * (n_dot_l - facing);
    let half_way = safe_normalize(mirrored + at.to_eye);
    let n_dot_h = dot(at.normal, half_way);
    var lobe = round_lobe(at, n_dot_l, n_dot_h);
    if is_anisotropic() {
        lobe = stretched_lobe(at, it, mirrored, half_way);
    }
    let grazing = fifth_power(saturate(1.0 - dot(half_way, at.to_eye)));
    let dielectric = mix(mix(it.f0, vec3f(it.f90), grazing), it.film_color, it.film);
    let metal = mix(mix(it.base, vec3f(1.0), grazing), it.film_color, it.film);
    let entering = (1.0 - it.metallic) * (1.0 - greatest(dielectric));
    var front = (mix(dielectric, metal, it.metallic) * lobe + it.diffuse * (entering / PI)) * it.uncovered;
    if greatest(material.sheen_color) > 0.0 {
        // Estevez and Kulla's distribution, with Neubelt and Pettineo's visibility.
        let power = 1.0 / (it.sheen_roughness * it.sheen_roughness);
        let fibres = (2.0 + power) * pow(max(1.0 - n_dot_h * n_dot_h, 1e-6), 0.5 * power) / (2.0 * PI);
        front += it.sheen_color * (fibres / max(4.0 * mix(n_dot_l, 1.0, abs(at.n_dot_v)), 1e-3));
    }
    let back = (it.through * (1.0 / PI) + it.passed * lobe) * (entering * it.uncovered);
    var sum = select(back, front, facing > 0.0) * (light * n_dot_l);
    if material.clearcoat > 0.0 {
        sum += reflected(it.coat_point, to_light, light) * it.coat;
    }
    return sum;
}

// What the base reflects of light from all around, and in its last part what enters the dielectric.
fn albedo_of_layers(at: Point, it: Layers) -> vec4f {
    let lobe = lobe_albedo(at.n_dot_v, it.roughness);
    let dielectric = mix(specular_albedo(lobe, it.f0, it.f90), it.film_color, it.film);
    let metal = mix(specular_albedo(lobe, it.base, 1.0), it.film_color, it.film);
    return vec4f(mix(dielectric, metal, it.metallic), (1.0 - it.metallic) * (1.0 - greatest(dielectric))) * it.uncovered;
}

fn environment_on_layers(at: Point, it: Layers, albedo: vec4f) -> vec3f {
    var normal = at.normal;
    if is_anisotropic() {
        // Grooves reflect as a normal would that leans along them to the eye.
        let leaning = safe_normalize(cross(cross(it.bitangent, at.to_eye), it.bitangent));
        let straightness = 1.0 - it.anisotropy * it.anisotropy * (1.0 - it.roughness);
        normal = safe_normalize(mix(leaning, normal, straightness * straightness * straightness * straightness));
    }
    var sum = albedo.rgb * environment_reflection(normal, at.to_eye, it.roughness) + it.diffuse * albedo.a * environment_irradiance(at.normal);
    if material.diffuse_transmission > 0.0 {
        sum += it.through * albedo.a * environment_irradiance(-at.normal);
    }
    if greatest(material.sheen_color) > 0.0 {
        sum += it.sheen_color * it.sheen_albedo * environment_reflection(at.normal, at.to_eye, it.sheen_roughness);
    }
    if material.clearcoat > 0.0 {
        sum += it.coat * coat_albedo(it) * environment_reflection(it.coat_point.normal, at.to_eye, it.coat_roughness);
    }
    return sum;
}
