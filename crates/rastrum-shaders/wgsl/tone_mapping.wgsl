// From scene light to display light. Shaders apply it before blending, so each pixel gets it once, however many
// cameras draw there, and bright edges stay smooth under MSAA.

// Khronos PBR Neutral: colours stay as they are until they near white.
fn tone_map_neutral(light: vec3f) -> vec3f {
    let darkest = min(light.r, min(light.g, light.b));
    let color = light - select(0.04, darkest - 6.25 * darkest * darkest, darkest < 0.08);
    let peak = max(0.76, max(color.r, max(color.g, color.b)));
    let new_peak = 1.0 - 0.0576 / (peak - 0.52);
    let whiteness = 1.0 - 1.0 / (0.15 * (peak - new_peak) + 1.0);
    return mix(color * (new_peak / peak), vec3f(new_peak), whiteness);
}

// Stephen Hill's fit of the ACES transforms.
fn tone_map_aces(light: vec3f) -> vec3f {
    let into = mat3x3f(0.59719, 0.07600, 0.02840, 0.35458, 0.90834, 0.13383, 0.04823, 0.01566, 0.83777);
    let back = mat3x3f(1.60475, -0.10208, -0.00327, -0.53108, 1.10813, -0.07276, -0.07367, -0.00605, 1.07602);
    let v = into * (light * (1.0 / 0.6));
    return back * ((v * (v + 0.0245786) - 0.000090537) / (v * (0.983729 * v + 0.4329510) + 0.238081));
}

const AGX_INSET = mat3x3f(0.842479, 0.042328, 0.042376, 0.078434, 0.878469, 0.078434, 0.079224, 0.079166, 0.879143);
const AGX_OUTSET = mat3x3f(1.196879, -0.052897, -0.052972, -0.098021, 1.151903, -0.098043, -0.099030, -0.098961, 1.151074);

// Benjamin Wrensch's polynomial.
fn agx_curve(x: vec3f) -> vec3f {
    return (((((15.5 * x - 40.14) * x + 31.96) * x - 6.868) * x + 0.4298) * x + 0.1191) * x - 0.00232;
}

// Troy Sobotka's AgX.
fn tone_map_agx(light: vec3f) -> vec3f {
    let x = saturate((log2(max(AGX_INSET * light, vec3f(1e-10))) + 12.47393) * (1.0 / 16.5));
    return pow(max(AGX_OUTSET * agx_curve(x), vec3f(1e-10)), vec3f(2.2));
}

// Applies the camera's exposure and tone mapping.
fn tone_map(light: vec3f) -> vec3f {
    var color = light * view.exposure;
    if has_feature(TONE_MAPPED) {
        if view.tone_mapping == 1u {
            color = tone_map_neutral(color);
        } else if view.tone_mapping == 2u {
            color = tone_map_aces(color);
        } else {
            color = tone_map_agx(color);
        }
    }
    return color;
}

fn undo_neutral(shown: vec3f) -> vec3f {
    let new_peak = clamp(max(shown.r, max(shown.g, shown.b)), 0.76, 0.997);
    let peak = 0.0576 / (1.0 - new_peak) + 0.52;
    let kept = 1.0 / (0.15 * (peak - new_peak) + 1.0);
    let color = max((min(shown, vec3f(new_peak)) - new_peak) / kept + new_peak, vec3f()) * (peak / new_peak);
    let darkest = min(color.r, min(color.g, color.b));
    return color + select(0.04, 0.4 * sqrt(darkest) - darkest, darkest < 0.04);
}

fn undo_aces(shown: vec3f) -> vec3f {
    let into = mat3x3f(0.643038, 0.059269, 0.005962, 0.311187, 0.931436, 0.063929, 0.045775, 0.009295, 0.930118);
    let back = mat3x3f(1.764741, -0.147028, -0.036337, -0.675778, 1.160252, -0.162436, -0.088963, -0.013224, 1.198773);
    let y = min(into * shown, vec3f(1.0));
    let a = 1.0 - 0.983729 * y;
    let b = 0.0245786 - 0.4329510 * y;
    return back * ((sqrt(b * b + 4.0 * a * (0.000090537 + 0.238081 * y)) - b) / a) * 0.3;
}

fn undo_agx(shown: vec3f) -> vec3f {
    let wanted = AGX_INSET * pow(max(shown, vec3f(1e-10)), vec3f(1.0 / 2.2));
    var x = vec3f(0.5);
    for (var step = 0.25; step > 0.0004; step *= 0.5) {
        x += select(vec3f(-step), vec3f(step), agx_curve(x) < wanted);
    }
    return AGX_OUTSET * exp2(x * 16.5 - 12.47393);
}

// The light that `tone_map` shows as this colour. Glass uses it, so that what it lets through is mapped only once.
fn undo_tone_map(shown: vec3f) -> vec3f {
    var light = shown;
    if has_feature(TONE_MAPPED) {
        if view.tone_mapping == 1u {
            light = undo_neutral(shown);
        } else if view.tone_mapping == 2u {
            light = undo_aces(shown);
        } else {
            light = undo_agx(shown);
        }
    }
    return max(light, vec3f()) / max(view.exposure, 1e-20);
}
