//! Shaders that are loaded at run time.

use crate::support::*;

fn covering(wgsl: &str, change: impl FnOnce(Material, &mut Assets) -> Material) -> Scene {
    let mut scene = dark_scene();
    let material = shaded(&mut scene.assets, wgsl);
    let material = change(material, &mut scene.assets);
    add_square(&mut scene, material, [0.0; 3], 1.0);
    scene
}

/// Checks `fn f(x: f32, n: i32) -> f32` in 16 columns, where n counts them and x runs from 0 to 1.
#[track_caller]
fn check(functions: &str, wanted: impl Fn(f32, i32) -> f32) {
    check_on(every_device(1), functions, wanted);
}

#[track_caller]
fn check_on(renderers: impl Iterator<Item = Renderer>, functions: &str, wanted: impl Fn(f32, i32) -> f32) {
    // The id output is the one way to get all 32 bits out.
    let wgsl = format!(
        "{functions}
        struct Out {{ @location(0) color: vec4f, @location(1) id: u32, @location(2) normal: vec3f }}
        @fragment fn forward(in: Surface) -> Out {{ return Out(vec4f(), bitcast<u32>(f(in.uv.x, i32(in.clip.x))), vec3f()); }}"
    );
    let scene = covering(&wgsl, |material, _| material);
    for mut renderer in renderers {
        let frame = draw(&mut renderer, &scene, &front_view(), 16);
        for n in 0..16 {
            let (found, wanted) = (f32::from_bits(frame.id_at(n, 5)), wanted((n as f32 + 0.5) / 16.0, n));
            assert!(
                (found - wanted).abs() <= 2e-4 * wanted.abs().max(1.0),
                "{functions}\ngives {found} at {n}, not {wanted}"
            );
        }
    }
}

#[track_caller]
fn check_value(expression: &str, wanted: impl Fn(f32, i32) -> f32) {
    check(&format!("fn f(x: f32, n: i32) -> f32 {{ return f32({expression}); }}"), wanted);
}

#[test]
fn scalar_built_ins_match_the_standard_library() {
    check_value("sin(x * 9.0) + cos(x * 5.0) * 2.0 + tan(x) * 4.0", |x, _| {
        (x * 9.0).sin() + (x * 5.0).cos() * 2.0 + x.tan() * 4.0
    });
    check_value("asin(x) + acos(-x) * 2.0 + atan(x * 9.0) * 4.0", |x, _| {
        x.asin() + (-x).acos() * 2.0 + (x * 9.0).atan() * 4.0
    });
    check_value("atan2(x - 0.3, 0.6 - x) + atan2(-x, x - 2.0)", |x, _| (x - 0.3).atan2(0.6 - x) + (-x).atan2(x - 2.0));
    check_value("sinh(x) + cosh(x) * 2.0 + tanh(x - 0.5) * 4.0", |x, _| {
        x.sinh() + x.cosh() * 2.0 + (x - 0.5).tanh() * 4.0
    });
    check_value("asinh(x) + acosh(x + 1.0) * 2.0 + atanh(x) * 4.0", |x, _| {
        x.asinh() + (x + 1.0).acosh() * 2.0 + x.atanh() * 4.0
    });
    check_value("pow(x, 2.2) + exp(x) + log(x) + exp2(x) * log2(x)", |x, _| {
        x.powf(2.2) + x.exp() + x.ln() + x.exp2() * x.log2()
    });
    check_value("sqrt(x) + inverseSqrt(x) + degrees(x) + radians(x)", |x, _| {
        x.sqrt() + 1.0 / x.sqrt() + x.to_degrees() + x.to_radians()
    });
    check_value("floor(x * 7.0 - 3.0) + ceil(x * 3.0) * 9.0 + fract(-x) + trunc(-x * 5.0) + round(x * 3.0)", |x, _| {
        (x * 7.0 - 3.0).floor() + (x * 3.0).ceil() * 9.0 + (1.0 - x) + (-x * 5.0).trunc() + (x * 3.0).round()
    });
    check_value(
        "smoothstep(0.2, 0.8, x) + step(0.5, x) * 2.0 + sign(x - 0.3) * 4.0 + mix(3.0, 9.0, x) + (x * 5.0 - 2.0) % 0.7",
        |x, _| {
            let t = ((x - 0.2) / 0.6).clamp(0.0, 1.0);
            t * t * (3.0 - 2.0 * t)
                + f32::from(x >= 0.5) * 2.0
                + (x - 0.3).signum() * 4.0
                + 3.0
                + 6.0 * x
                + (x * 5.0 - 2.0) % 0.7
        },
    );
    check_value("modf(x * 5.0).whole + frexp(x * 9.0).fract + ldexp(x, n - 8)", |x, n| {
        (x * 5.0).trunc() + x * 9.0 / ((x * 9.0).log2().floor() + 1.0).exp2() + x * 2f32.powi(n - 8)
    });
}

#[test]
fn integer_operations_follow_wgsl() {
    check_value("(n - 7) / 3 + (n - 7) % 3 * 10 + 100 / (n - 2) + 7 % (n - 2)", |_, n| {
        ((n - 7) / 3
            + (n - 7) % 3 * 10
            + 100i32.checked_div(n - 2).unwrap_or(100)
            + 7i32.checked_rem(n - 2).unwrap_or(0)) as f32
    });
    check_value(
        "((n - 9) >> 1u) + i32(u32(n - 9) >> 28u) + ((n << 2u) ^ (n | 5)) + abs(n - 9) + clamp(n, 3, 9) + sign(n - 4)",
        |_, n| {
            (((n - 9) >> 1)
                + ((n - 9) as u32 >> 28) as i32
                + ((n << 2) ^ (n | 5))
                + (n - 9).abs()
                + n.clamp(3, 9)
                + (n - 4).signum()) as f32
        },
    );
    check_value(
        "countOneBits(n) + countLeadingZeros(n) * 5 + firstTrailingBit(n) * 200 + firstLeadingBit(n) * 1000",
        |_, n| {
            let (lowest, highest) = if n == 0 { (-1, -1) } else { (n.trailing_zeros() as i32, n.ilog2() as i32) };
            (n.count_ones() as i32 + n.leading_zeros() as i32 * 5 + lowest * 200 + highest * 1000) as f32
        },
    );
    check_value("extractBits(n, 1u, 2u) + insertBits(255, n, 2u, 3u) * 4", |_, n| {
        ((n << 29 >> 30) + (0b1110_0011 | (n & 7) << 2) * 4) as f32
    });
    check_value("unpack4x8unorm(pack4x8unorm(vec4f(0.0, x, 1.0, 0.0))).y", |x, _| (x * 255.0).round() / 255.0);
}

#[test]
fn vectors_and_matrices_match_glam() {
    let vector = |x: f32| Vec3::new(x, 1.0 - x, 0.5);
    let with = |expression: &str| {
        format!(
            "fn f(x: f32, n: i32) -> f32 {{ let v = vec3f(x, 1.0 - x, 0.5); let w = vec3f(0.6, 0.0, 0.8); return {expression}; }}"
        )
    };
    let w = Vec3::new(0.6, 0.0, 0.8);
    check(
        &with(
            "dot(cross(v, w), v.zxy) + length(v) + distance(v, w) + reflect(v, w).x + refract(-normalize(v), w, 0.7).z",
        ),
        |x, _| {
            let v = vector(x);
            v.cross(w).dot(Vec3::new(v.z, v.x, v.y))
                + v.length()
                + v.distance(w)
                + v.reflect(w).x
                + (-v.normalize()).refract(w, 0.7).z
        },
    );
    check(
        &with(
            "(mat3x3f(v, w, v * v) * transpose(mat3x3f(w, v, w)) * v).y + (w * mat2x3f(v, w)).x + determinant(mat3x3f(v, w, v * v))",
        ),
        |x, _| {
            let (v, matrix) = (vector(x), glam::Mat3::from_cols);
            (matrix(v, w, v * v) * matrix(w, v, w).transpose() * v).y + w.dot(v) + matrix(v, w, v * v).determinant()
        },
    );
    check(&with("f32(all(v > vec3f(0.2))) + 2.0 * f32(any(v > vec3f(0.8))) + select(v, w, v < w)[n % 3]"), |x, n| {
        f32::from(vector(x).min_element() > 0.2)
            + 2.0 * f32::from(vector(x).max_element() > 0.8)
            + vector(x).max(w)[n as usize % 3]
    });
}

#[test]
fn lanes_may_branch_loop_and_return_differently() {
    let collatz = "fn f(x: f32, n: i32) -> f32 {
        var value = n + 1; var steps = 0.0;
        while value != 1 { if value % 2 == 0 { value /= 2; } else { value = 3 * value + 1; } steps += 1.0; if steps > 15.0 { return -1.0; } }
        return steps; }";
    check(collatz, |_, n| [0, 1, 7, 2, 5, 8, -1, 3, -1, 6, 14, 9, 9, -1, -1, 4][n as usize] as f32);
    let nested = "fn f(x: f32, n: i32) -> f32 {
        var sum = 0; var a = 1; var b = 2;
        for (var i = 0; i < 6; i++) {
            let t = a; a = b; b = t;
            if i == n % 4 { continue; }
            var j = 0;
            loop { if j > n { break; } let step = j * a; continuing { sum += step; j++; break if j > i; } }
            switch n + i { case 3, 4: { sum += 100; } case 7: { if a == 1 { break; } continue; } default: { sum += 1; } }
            sum += 1000;
        }
        return f32(sum); }";
    check(nested, |_, n| {
        let term = |i: i32| {
            let (a, case) = (2 - i % 2, n + i);
            (0..=n.min(i)).sum::<i32>() * a
                + if case == 3 || case == 4 {
                    1100
                } else if case != 7 {
                    1001
                } else {
                    1000 * (2 - a)
                }
        };
        (0..6).filter(|&i| i != n % 4).map(term).sum::<i32>() as f32
    });
    // This loop would not end in the lanes that skip it.
    check("fn f(x: f32, n: i32) -> f32 { var k = n; if n < 9 { while k != 9 { k++; } } return f32(k); }", |_, n| {
        n.max(9) as f32
    });
}

#[test]
fn structs_arrays_pointers_and_private_variables_work() {
    let source = "
        struct Pair { low: vec2f, list: array<f32, 3> }
        var<private> calls = 10.0;
        const TABLE = array(5.0, 6.0, 7.0, 8.0);
        fn bump(pair: ptr<function, Pair>, k: i32) -> bool { (*pair).list[k] += 2.0; calls += 1.0; return true; }
        fn f(x: f32, n: i32) -> f32 {
            var pairs = array(Pair(vec2f(x), array(1.0, 2.0, 3.0)), Pair());
            var pair = pairs[n % 2];
            if n > 7 && bump(&pair, n % 3) { pair.low.y = 9.0; }
            pairs[n % 2] = pair;
            return pairs[0].list[1] + pairs[1].list[n % 3] * 10.0 + pairs[0].low.y + TABLE[n % 4] * 100.0 + calls * 1000.0; }";
    check(source, |x, n| {
        let (bumped, even) = (n > 7, n % 2 == 0);
        let lists = 2.0 + 2.0 * f32::from(bumped && even && n % 3 == 1) + 20.0 * f32::from(bumped && !even);
        lists + if bumped && even { 9.0 } else { x } + (5 + n % 4) as f32 * 100.0 + (10.0 + f32::from(bumped)) * 1000.0
    });
}

#[test]
fn indexing_out_of_range_is_safe() {
    let source = "fn f(x: f32, n: i32) -> f32 { var a = array(1.0, 2.0, 3.0); var guard = 7.0; a[n * 99999 - 5] = 9.0; return a[n] + guard; }";
    check(source, |_, n| 7.0 + [1.0, 2.0, 9.0][n.min(2) as usize]);
    // What a GPU reads outside a buffer or texture is up to its driver.
    let source = "fn f(x: f32, n: i32) -> f32 {
        return lighting.lights[n * 1000000 + 50].color.x + textureLoad(base_color_texture, vec2i(n * 9999, -n), n).x; }";
    check_on(instruction_sets(1), source, |_, _| 1.0);
}

#[test]
fn derivatives_follow_values_through_functions_and_branches() {
    check_value("dpdx(x) + dpdy(x) * 50.0", |_, _| 1.0 / 16.0);
    check(
        "fn g(x: f32) -> f32 { var y = x; for (var i = 0; i < 2; i++) { y *= 3.0; } return -y; }
           fn f(x: f32, n: i32) -> f32 { return dpdx(g(x)) + fwidth(g(x)) * 10.0; }",
        |_, _| 81.0 / 16.0,
    );
}

#[test]
fn varyings_can_be_flat_or_linear_and_the_position_is_known() {
    let wgsl = "
        struct Io { @builtin(position) at: vec4f, @location(0) @interpolate(linear) x: f32, @location(1) @interpolate(flat) k: f32 }
        @vertex fn place(in: Vertex) -> Io {
            let clip = place_vertex(per_object[in.instance], in).clip;
            return Io(clip, clip.x / clip.w, 0.75);
        }
        @fragment fn forward(in: Io) -> @location(0) vec4f { return vec4f(in.x * 0.5 + 0.5 + dpdx(in.x), in.k, in.at.w * 4.0, 1.0); }";
    let mut scene = covering(wgsl, |material, _| material);
    scene
        .set_transform(scene.find("square").unwrap(), Transform::IDENTITY.rotated([0.0, 0.9, 0.0]).scaled([6.0; 3]))
        .unwrap();
    on_every_device(|renderer| {
        let frame = draw(renderer, &scene, &CameraView::new(Camera::default(), front()), 32);
        for x in [4, 16, 22] {
            assert_color(frame.color_at(x, 16), [(x as f32 + 2.5) / 32.0, 0.75, 4.0 / frame.depth_at(x, 16), 1.0]);
        }
    });
}

#[test]
fn ids_and_depth_follow_what_a_shader_displaces_and_discards() {
    let wgsl = "
        struct Io { @builtin(position) clip: vec4f, @location(3) uv: vec2f }
        @vertex fn vs(@location(0) position: vec3f, @location(3) uv: vec2f, @location(15) index: u32) -> Io {
            let x = per_object[index].x.w - 50.0;
            return Io(view.clip_from_offset * vec4f(position + vec3f(x, 0.0, 3.0) - view.eye, 1.0), uv);
        }
        @fragment fn fs(in: Io) -> @location(0) vec4f { if in.uv.x > 0.5 { discard; } return vec4f(0.0, 1.0, 0.0, 1.0); }";
    // Its mesh is far out of view, so it must not be culled by its bounds.
    let mut scene = covering(wgsl, |material, _| material);
    scene.set_transform(scene.find("square").unwrap(), Transform::at([50.0, 0.0, 0.0])).unwrap();
    add_square(&mut scene, Material::unlit(BLUE), [0.0; 3], 1.0);
    on_every_device(|renderer| {
        let frame = draw(renderer, &scene, &front_view(), 4);
        assert_eq!(
            [1, 2].map(|x| (frame.color_at(x, 1), frame.id_at(x, 1), frame.depth_at(x, 1).round())),
            [(GREEN, 1, 7.0), (BLUE, 2, 10.0)]
        );
    });
}

#[test]
fn declared_bounds_widen_culling_by_that_much() {
    let wgsl = "//! pass forward bounds=3
        @vertex fn shift(in: Vertex) -> Surface { var moved = in; moved.position.x -= 3.0; return place_vertex(per_object[in.instance], moved); }
        @fragment fn forward(in: Surface) -> @location(0) vec4f { return vec4f(1.0); }";
    let mut scene = covering(wgsl, |material, _| material);
    let (square, mut extractor) = (scene.find("square").unwrap(), RenderSceneExtractor::default());
    scene.set_transform(square, Transform::at([3.0, 0.0, 0.0])).unwrap();
    on_every_device(|renderer| assert_eq!(draw(renderer, &scene, &front_view(), 4).id_at(1, 1), 1));
    scene.set_transform(square, Transform::at([5.1, 0.0, 0.0])).unwrap();
    extractor.update(&scene);
    assert!(extractor.extract(&front_view(), [4, 4]).visible_items.is_empty());
}

#[test]
fn a_pass_sets_its_own_render_state() {
    on_every_device(|renderer| {
        for (state, z, wanted) in [
            ("blend=add", 1.0, [0.25, 0.0, 1.0, 1.0]),
            ("blend=alpha", 1.0, [0.25, 0.0, 0.5, 1.0]),
            ("blend=premultiplied", 1.0, [0.5, 0.0, 0.5, 1.0]),
            ("blend=alpha", -1.0, [0.0, 0.0, 1.0, 1.0]),
            ("blend=alpha depth_test=false", -1.0, [0.25, 0.0, 0.5, 1.0]),
            ("cull=front", 1.0, [0.0, 0.0, 1.0, 1.0]),
            ("depth_write=false", 1.0, [0.0, 0.0, 1.0, 1.0]),
        ] {
            let wgsl = format!(
                "//! pass forward {state}\n@fragment fn main() -> @location(0) vec4f {{ return vec4f(0.5, 0.0, 0.0, 0.5); }}"
            );
            let mut scene = covering(&wgsl, |material, _| material);
            add_square(&mut scene, Material::unlit(BLUE), [0.0, 0.0, -z], 1.0);
            assert_color(draw(renderer, &scene, &front_view(), 4).color_at(1, 2), wanted);
        }
    });
}

#[test]
fn parameters_fill_the_material_struct_by_name() {
    let wgsl = "
        struct Own { count: i32, tint: vec3f, turn: mat2x2f, roughness: f32 }
        @group(2) @binding(0) var<uniform> material: Own;
        @fragment fn forward() -> @location(0) vec4f {
            return vec4f(material.tint.y * f32(-material.count), (material.turn * vec2f(0.0, 1.0)).x, material.roughness, 1.0); }";
    let fill = |material: Material, _: &mut Assets| {
        material
            .with_parameter("count", [-2])
            .with_parameter("tint", [0.0, 0.2, 0.0])
            .with_parameter("turn", [0.0, 0.1, 0.3, 0.9])
    };
    on_every_device(|renderer| {
        assert_color(draw(renderer, &covering(wgsl, fill), &front_view(), 4).color_at(1, 1), [0.4, 0.3, 0.6, 1.0])
    });
    for (name, wanted) in
        [("tnit", "reads no `material.tnit`; its material has [count, tint"), ("tint", "takes 3 numbers, not 1")]
    {
        let message = failure(&covering(wgsl, |material, _| material.with_parameter(name, [1])));
        assert!(message.contains(wanted), "{message}");
    }
}

#[test]
fn cube_textures_have_their_faces_in_order_and_no_seams() {
    let wgsl = "
        struct Own { direction: vec3f }
        @group(2) @binding(0) var<uniform> material: Own;
        @group(3) @binding(0) var base_color_texture: texture_cube<f32>;
        @fragment fn forward() -> @location(0) vec4f { return textureSample(base_color_texture, linear_clamp_sampler, material.direction); }";
    // Red counts the faces, and green is bright in each face's top left texel.
    let texels: Vec<u8> = (0..24).flat_map(|k| [k / 4 * 50, if k % 4 == 0 { 255 } else { 0 }, 0, 255]).collect();
    on_every_device(|renderer| {
        let mut look = |direction: [f32; 3]| {
            let scene = covering(wgsl, |material, assets| {
                let cube = assets.textures.add(Texture::cube_from_bytes(2, texels.clone()).unwrap());
                material.with_map(MapKind::BaseColor, cube).with_parameter("direction", direction)
            });
            draw(renderer, &scene, &front_view(), 2).color_at(0, 0)
        };
        let top_lefts = [[2., 1., 1.], [-2., 1., -1.], [-1., 2., -1.], [-1., -2., 1.], [-1., 1., 2.], [1., 1., -2.]];
        (0..).zip(top_lefts).for_each(|(face, direction)| assert_eq!(look(direction), Color::rgb(face * 50, 255, 0)));
        assert!(difference(look([1.0, 0.3, 0.999]).0, look([0.999, 0.3, 1.0]).0) <= 1);
    });
}

#[test]
fn a_shader_may_reuse_the_librarys_names() {
    let wgsl = "\u{feff}const PI = 0.5;\r\nstruct Vertex { a: f32 }\r\nfn tone_map(v: Vertex) -> f32 { return v.a * PI; }\r\n/* @fragment fn no() {} */
        @fragment fn shade(@location(3) uv: vec2f) -> @location(0) vec4f { return vec4f(vec3f(tone_map(Vertex(1.0))), 1.0); }";
    let frame = draw(&mut renderer(4), &covering(wgsl, |material, _| material), &front_view(), 4);
    assert_color(frame.color_at(1, 1), [0.5, 0.5, 0.5, 1.0]);
    assert_eq!(frame.id_at(1, 1), 1);
}

fn failure(scene: &Scene) -> String {
    renderer(1).render_view(scene, &front_view(), [300, 300], Outputs::COLOR).unwrap_err().to_string()
}

#[test]
fn faults_give_the_file_line_and_column() {
    let in_body = |line: &str| {
        format!("@fragment fn forward(in: Surface) -> @location(0) vec4f {{\n  {line}\n  return vec4f();\n}}")
    };
    for (source, place, cause) in [
        (in_body("let é = 1.0 +;"), "2:16", "expected expression"),
        (in_body("let a = missing;"), "2:11", "missing"),
        (in_body("let a = in.uv + in.normal;"), "2:11", "Add"),
        (
            in_body("let a = textureSample(base_color_texture, linear_clamp_sampler, in.uv, vec2i(1));"),
            "2:11",
            "a texture offset is not supported",
        ),
        (in_body("var a: array<vec4f, 99999>;"), "2:3", "more than 4096 numbers"),
        (format!("\n//! pass forward blend=screen\n{}", in_body("")), "2:18", "`blend` is one of replace, alpha"),
        (format!("//! pass forward vertex=gone\n{}", in_body("")), "1:18", "no @vertex function called `gone`"),
        (
            "@fragment fn forward() -> @builtin(frag_depth) f32 {\n  return 0.5; }".to_owned(),
            "2:10",
            "FragDepth is not supported",
        ),
        ("@fragment fn forward() -> @location(0) vec4f {\n  return vec4f();".to_owned(), "2:18", "closing bracket"),
        ("fn helper() {}".to_owned(), "1:1", "no @fragment function"),
    ] {
        let message = failure(&covering(&source, |material, _| material));
        assert!(
            message.contains(&format!("test.wgsl:{place}: ")) && message.contains(cause),
            "{source}\ngives: {message}"
        );
    }
}

#[test]
fn an_endless_loop_ends_in_an_error() {
    for body in ["var x = in.uv.x; while x > 0.0 { x += 1.0; } return vec4f(x);", "loop {} return vec4f();"] {
        let wgsl = format!("@fragment fn forward(in: Surface) -> @location(0) vec4f {{ {body} }}");
        let message = failure(&covering(&wgsl, |material, _| material));
        assert!(message.contains("test.wgsl: a loop in `forward` did not end"), "{message}");
    }
}

#[test]
fn a_shader_that_explodes_when_inlined_is_refused() {
    let doubling: String =
        (1..40).map(|k| format!("fn g{k}(x: f32) -> f32 {{ return g{0}(x) + g{0}(x * 1.5); }}\n", k - 1)).collect();
    let wgsl = format!(
        "fn g0(x: f32) -> f32 {{ return x; }}\n{doubling}@fragment fn forward(in: Surface) -> @location(0) vec4f {{ return vec4f(g39(in.uv.x)); }}"
    );
    let message = failure(&covering(&wgsl, |material, _| material));
    assert!(message.contains("too large"), "{message}");
}

#[test]
fn the_built_in_shader_gives_the_same_images_when_it_is_loaded() {
    let (compiled, view) = (busy_scene(3), view_from([3.0, 2.0, 7.0]));
    let mut loaded = compiled.clone();
    let shader = loaded.assets.shaders.add(Shader::new("built-in.wgsl", BUILT_IN_SHADER));
    for (handle, _) in compiled.assets.materials.iter() {
        loaded.assets.materials.get_mut(handle).unwrap().shader = Some(shader);
    }
    on_every_device(|renderer| {
        renderer.settings.tone_mapping = ToneMapping::Neutral;
        assert!(draw(renderer, &compiled, &view, 96) == draw(renderer, &loaded, &view, 96));
    });
}

#[test]
fn an_opaque_material_has_no_alpha_unless_its_pass_asks() {
    for (setting, alpha) in [("cull=none", 255), ("blend=replace", 51)] {
        let wgsl = format!(
            "//! pass main {setting}\n@fragment fn main() -> @location(0) vec4f {{ return vec4f(1.0, 0.0, 0.0, 0.2); }}"
        );
        let scene = covering(&wgsl, |material, _| material);
        on_every_device(|renderer| assert!(difference(middle(renderer, &scene).0, [255, 0, 0, alpha]) <= 1));
    }
}

#[test]
fn a_misspelt_pass_is_an_error() {
    let wgsl = "//! pass foward blend=add\n@fragment fn forward() -> @location(0) vec4f { return vec4f(); }";
    assert!(check_shader(&Shader::new("typo", wgsl)).unwrap_err().to_string().contains("`foward`"));
}
