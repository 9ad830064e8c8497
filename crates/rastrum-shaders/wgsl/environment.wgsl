// Light from all around, by the split-sum approximation.

@group(0) @binding(0) var<uniform> lighting: Lighting;
@group(0) @binding(1) var environment_texture: texture_cube<f32>;
@group(4) @binding(31) var linear_clamp_sampler: sampler;

fn environment_radiance(direction: vec3f, level: f32) -> vec3f {
    let turned = lighting.to_environment * direction;
    return textureSampleLevel(environment_texture, linear_clamp_sampler, turned, level).rgb * lighting.environment_scale;
}

// What a lobe around the mirror direction gathers. The rougher it is, the more it leans to the normal.
fn environment_reflection(normal: vec3f, to_eye: vec3f, roughness: f32) -> vec3f {
    let direction = mix(reflect(-to_eye, normal), normal, roughness * roughness);
    return environment_radiance(direction, 6.0 * sqrt(roughness) + lighting.environment_level);
}

// What a white matte surface reflects.
fn environment_irradiance(normal: vec3f) -> vec3f {
    let n = lighting.to_environment * normal;
    let c = lighting.irradiance;
    let linear = c[0] + c[1] * n.x + c[2] * n.y + c[3] * n.z;
    let mixed = c[4] * (n.x * n.y) + c[5] * (n.y * n.z) + c[6] * (n.z * n.x);
    return max(linear + mixed + c[7] * (n.x * n.x - n.y * n.y) + c[8] * (n.z * n.z), vec3f());
}

// The factors are those of 1, x, y, xy, xx and yy. `tools/fit_albedo.py` finds them.
fn quadratic_ratio(x: f32, y: f32, above: mat2x3f, below: mat2x3f) -> f32 {
    let low = vec3f(1.0, x, y);
    let high = vec3f(x * y, x * x, y * y);
    return saturate((dot(above[0], low) + dot(above[1], high)) / (dot(below[0], low) + dot(below[1], high)));
}

// The share of light that GGX reflects in one bounce: x times f0, plus y times f90.
fn lobe_albedo(n_dot_v: f32, roughness: f32) -> vec2f {
    let x = clamp(abs(n_dot_v), 0.02, 1.0);
    let total = quadratic_ratio(x, roughness * roughness, mat2x3f(0.8094, 42.7978, 7.5339, -55.8726, 6.643, 8.8919), mat2x3f(1.0, 43.259, 6.2752, -27.613, 4.0574, 11.2395));
    let grazing = quadratic_ratio(x, roughness * roughness, mat2x3f(0.9652, -2.456, 0.6436, -0.9189, 1.5673, 0.1471), mat2x3f(1.0, 0.8584, 8.7313, -19.9493, 10.6852, 45.4456));
    return total * vec2f(1.0 - grazing, grazing);
}

// The same with all later bounces (Fdez-Aguera, 2019), so that a white metal loses no light at any roughness.
fn specular_albedo(lobe: vec2f, f0: vec3f, f90: f32) -> vec3f {
    return (f0 * lobe.x + f90 * lobe.y) / (1.0 - mix(f0, vec3f(f90), 1.0 / 21.0) * (1.0 - lobe.x - lobe.y));
}

fn sheen_albedo(n_dot_v: f32, roughness: f32) -> f32 {
    return quadratic_ratio(clamp(abs(n_dot_v), 0.03, 1.0), max(roughness, 0.07), mat2x3f(0.5962, -3.8243, 8.6788, 8.6749, 0.1318, 4.3912), mat2x3f(1.0, -12.2907, 2.5531, 33.8466, 82.5282, 22.142));
}
