// The metallic-roughness BRDF of appendix B of the glTF 2.0 specification.

// A point of a surface, with what every light needs worked out once.
struct Point {
    normal: vec3f,
    to_eye: vec3f,
    // Divided by pi.
    diffuse: vec3f,
    f0: vec3f,
    alpha_squared: f32,
    // One minus that.
    smoothness: f32,
    n_dot_v: f32,
    // The factors of the specular lobe that do not depend on the light.
    lobe_scale: f32,
}

fn smith_denominator(cosine: f32, at: Point) -> f32 {
    return cosine + sqrt(cosine * cosine * at.smoothness + at.alpha_squared);
}

fn make_point(normal: vec3f, to_eye: vec3f, base: vec3f, metallic: f32, roughness: f32) -> Point {
    let alpha = max(roughness * roughness, 0.002);
    let diffuse = base * ((1.0 - metallic) * (1.0 / PI));
    let f0 = mix(vec3f(0.04), base, metallic);
    var at = Point(normal, to_eye, diffuse, f0, alpha * alpha, 1.0 - alpha * alpha, dot(normal, to_eye), 0.0);
    at.lobe_scale = at.alpha_squared / (PI * smith_denominator(max(abs(at.n_dot_v), 1e-4), at));
    return at;
}

fn reflected(at: Point, to_light: vec3f, light: vec3f) -> vec3f {
    // The half vector is never made. With h = l + v, its squared length and its dot products follow from l and v.
    let length_squared = max(dot(to_light + to_light, at.to_eye) + 2.0, 1e-6);
    let facing = dot(at.normal, to_light);
    let n_dot_l = max(facing, 0.0);
    let n_dot_h = facing + at.n_dot_v;
    let spread = max(length_squared - n_dot_h * n_dot_h * at.smoothness, length_squared * at.alpha_squared);
    let specular = at.lobe_scale * length_squared * length_squared / (spread * spread * smith_denominator(n_dot_l, at));

    let grazing = 1.0 - 0.5 * sqrt(length_squared);
    let grazing_squared = grazing * grazing;
    let fresnel = mix(at.f0, vec3f(1.0), grazing_squared * grazing_squared * grazing);
    return mix(at.diffuse, vec3f(specular), fresnel) * (light * n_dot_l);
}

