//! Seeded properties of the CPU rasterizer, on every instruction set.

use crate::support::*;

const HALF_WHITE: Color = Color([255, 255, 255, 128]);
const PATTERN: [[i64; 2]; 4] = [[96, 32], [224, 96], [32, 160], [160, 224]];

fn veil(positions: Vec<[f32; 3]>, triangles: Vec<[u32; 3]>) -> Scene {
    let mut scene = dark_scene();
    let mesh = Mesh::new(positions, triangles, Winding::Clockwise).unwrap();
    scene.add_mesh("veil", mesh, two_sided(Material::unlit(HALF_WHITE)), Transform::IDENTITY);
    scene
}

/// A grid whose inner vertices are shaken. `place` takes them from the square from -1 to 1.
fn shaken_grid(rng: &mut SmallRng, cells: u32, place: impl Fn(Vec2) -> Vec3) -> Scene {
    let (mut positions, mut triangles) = (Vec::new(), Vec::new());
    for (row, column) in (0..=cells).flat_map(|row| (0..=cells).map(move |column| (row, column))) {
        let at = Vec2::new(column as f32, row as f32) + random_vector(rng, 0.2).truncate();
        positions.push(place(at / cells as f32 * 2.0 - 1.0).to_array());
        let (a, b) = (row * (cells + 1) + column, (row + 1) * (cells + 1) + column);
        if row < cells && column < cells {
            triangles.extend(if rng.random() {
                [[a, a + 1, b], [a + 1, b + 1, b]]
            } else {
                [[a, a + 1, b + 1], [a, b + 1, b]]
            });
        }
    }
    veil(positions, triangles)
}

/// A sample that is drawn twice, or never, has a different alpha.
fn assert_covered_once(scene: &Scene, view: &CameraView) {
    for samples in [1, 4] {
        for mut renderer in instruction_sets(samples) {
            let frame = renderer.render_view(scene, view, [150, 131], Outputs::COLOR).unwrap();
            let wrong = frame.colors().iter().position(|pixel| pixel[3] != 128);
            assert_eq!(wrong, None, "on {} with {samples} samples", renderer.device_name());
        }
    }
}

#[test]
fn shared_edges_cover_each_sample_exactly_once() {
    let mut rng = SmallRng::seed_from_u64(1);
    for cells in [3, 17, 160] {
        assert_covered_once(&shaken_grid(&mut rng, cells, |at| (at * 1.6).extend(0.0)), &front_view());
        // Vertices on pixel centres put many samples exactly on edges.
        let on_centres = |at: Vec2| ((at * 110.0).round() + Vec2::new(0.5, 0.0)).extend(0.0);
        assert_covered_once(
            &shaken_grid(&mut rng, cells.min(17), on_centres),
            &CameraView::new(orthographic(131.0), front()),
        );
    }
}

#[test]
fn shared_edges_cover_each_sample_exactly_once_after_clipping() {
    let mut rng = SmallRng::seed_from_u64(2);
    for (cells, reach) in [(2, 3e3), (5, 400.0), (40, 300.0), (9, 1e5)] {
        // A floor that fills the view, and passes behind the camera and far outside the guard band.
        let scene = shaken_grid(&mut rng, cells, |at| Vec3::new(at.x, 0.0, at.y) * reach);
        let turn = Vec3::new(rng.random_range(0.7..1.2), rng.random_range(0.0..6.0), 0.0);
        for near in [Some(0.3), None] {
            let view =
                CameraView::new(Camera { near, ..Camera::default() }, Transform::at([0.3, 1.0, 0.1]).rotated(turn));
            assert_covered_once(&scene, &view);
        }
    }
}

/// The top-left rule in exact integers. Positions are in 256ths of a pixel, with y down.
fn covers(mut corners: [[i64; 2]; 3], [x, y]: [i64; 2]) -> bool {
    let side = |[ax, ay]: [i64; 2], [bx, by]: [i64; 2], [x, y]: [i64; 2]| (bx - ax) * (y - ay) - (by - ay) * (x - ax);
    if side(corners[0], corners[1], corners[2]) < 0 {
        corners.swap(1, 2);
    }
    side(corners[0], corners[1], corners[2]) != 0
        && (0..3).map(|k| (corners[k], corners[(k + 1) % 3])).all(|(from, to)| {
            let is_top_or_left = to[1] < from[1] || (to[1] == from[1] && to[0] > from[0]);
            side(from, to, [x, y]) + i64::from(is_top_or_left) > 0
        })
}

#[test]
fn coverage_equals_an_exact_top_left_oracle() {
    const SIDE: i64 = 256;
    let mut rng = SmallRng::seed_from_u64(3);
    let mut renderers: Vec<Renderer> = instruction_sets(1).chain(instruction_sets(4)).collect();
    for case in 0..48 {
        let (reach, grid) = ([300, 3_000, 60_000, 1_900_000][case % 4], [1, 32, 128][case / 4 % 3]);
        let centre = [(); 2].map(|()| rng.random_range(0..SIDE * 256));
        let corners = [(); 3].map(|()| centre.map(|middle| (middle + rng.random_range(-reach..reach)) / grid * grid));
        let positions = corners.map(|[x, y]| [x as f32 / 256.0 - 128.0, 128.0 - y as f32 / 256.0, 0.0]);
        let mut scene = dark_scene();
        let mesh = Mesh::new(positions.to_vec(), vec![[0, 1, 2]], Winding::Clockwise).unwrap();
        scene.add_mesh("triangle", mesh, two_sided(Material::unlit(Color::WHITE)), Transform::IDENTITY);

        let count = |pixel: i64, places: &[[i64; 2]]| {
            places.iter().filter(|[x, y]| covers(corners, [pixel % SIDE * 256 + x, pixel / SIDE * 256 + y])).count()
                as u32
        };
        let wanted = [&[[128, 128]][..], &PATTERN]
            .map(|places| (0..SIDE * SIDE).map(|pixel| count(pixel, places)).collect::<Vec<_>>());
        for renderer in &mut renderers {
            let samples = renderer.settings.samples;
            let frame = draw(renderer, &scene, &CameraView::new(orthographic(SIDE as f32), front()), SIDE as u32);
            let found: Vec<u32> =
                frame.colors().iter().map(|pixel| (u32::from(pixel[3]) * samples + 127) / 255).collect();
            assert!(
                found == wanted[samples as usize / 4],
                "{corners:?} on {} with {samples} samples",
                renderer.device_name()
            );
            assert!(frame.ids.unwrap().pixels() == wanted[0], "the ids of {corners:?}");
        }
    }
}

/// The distance along `ray` and the weights of the corners (Möller and Trumbore, 1997).
fn hit(ray: DVec3, [a, b, c]: [DVec3; 3]) -> (f64, DVec3) {
    let (across, up) = (ray.cross(c - a), (-a).cross(b - a));
    let [u, v, distance] = [(-a).dot(across), ray.dot(up), (c - a).dot(up)].map(|value| value / (b - a).dot(across));
    (distance, DVec3::new(1.0 - u - v, u, v))
}

#[test]
fn depth_and_attributes_match_a_ray_cast() {
    let mut rng = SmallRng::seed_from_u64(4);
    let view = CameraView::new(Camera::default(), Transform { position: Vec3::ZERO, ..front() });
    let mut errors = Vec::new();
    for case in 0..24 {
        // Every other triangle reaches behind the camera.
        let mut corners = [(); 3].map(|()| random_vector(&mut rng, 2.0) - Vec3::Z * 4.0);
        corners[0].z += 6.0 * (case % 2) as f32;
        let colors = [(); 3].map(|()| random_vector(&mut rng, 0.45) + 0.5);
        let normals = [(); 3].map(|()| (random_vector(&mut rng, 0.5) + Vec3::Z).normalize());
        let mesh = Mesh::new(corners.map(Into::into).to_vec(), vec![[0, 1, 2]], Winding::Clockwise).unwrap();
        let mesh = mesh.with(Attribute::Color, colors.map(<[f32; 3]>::from).to_vec()).unwrap();
        let mut scene = dark_scene();
        let mesh = mesh.with(Attribute::Normal, normals.map(<[f32; 3]>::from).to_vec()).unwrap();
        scene.add_mesh("triangle", mesh, two_sided(Material::unlit(Color::WHITE)), Transform::IDENTITY);

        for frame in instruction_sets(1).map(|mut renderer| draw(&mut renderer, &scene, &view, 160)) {
            for (x, y) in (0..160).flat_map(|x| (0..160).map(move |y| (x, y))) {
                let [right, down] = [x, y].map(|k| (f64::from(k) + 0.5 - 80.0) / 80.0 * 22.5f64.to_radians().tan());
                let ray = DVec3::new(right, -down, -1.0);
                let (distance, weights) = hit(ray, corners.map(|corner| corner.as_dvec3()));
                if weights.min_element() < -0.01 || distance < 0.0 {
                    assert_eq!(frame.depth_at(x, y), f32::INFINITY);
                } else if weights.min_element() > 0.01 {
                    // Snapping moves the triangle by a small part of a pixel, and the depth with it.
                    let beside = |step| hit(ray + step * 0.005, corners.map(|corner| corner.as_dvec3())).0 - distance;
                    let error = (f64::from(frame.depth_at(x, y)) - distance).abs();
                    assert!(
                        error < (beside(DVec3::X).abs() + beside(DVec3::Y).abs()) / 200.0 + distance * 1e-6,
                        "case {case}"
                    );
                    errors.push(error / distance);
                    let mix = |values: [Vec3; 3]| (0..3).map(|k| values[k] * weights[k] as f32).sum::<Vec3>();
                    assert_color(frame.color_at(x, y), mix(colors).extend(1.0));
                    assert!(frame.normal_at(x, y).dot(mix(normals).normalize()).abs() > 0.99999);
                }
            }
        }
    }
    errors.sort_by(f64::total_cmp);
    assert!(errors.len() > 50_000 && errors[errors.len() / 2] < 5e-6, "the median is {}", errors[errors.len() / 2]);
}

fn views(seed: u64) -> [CameraView; 3] {
    let mut rng = SmallRng::seed_from_u64(seed);
    let from_above = CameraView { camera: orthographic(7.0), ..view_from([3.0, 9.0, 4.0]) };
    [
        view_from(random_vector(&mut rng, 1.0) + Vec3::new(0.0, 1.0, 8.0)),
        view_from(random_vector(&mut rng, 1.9)),
        from_above,
    ]
}

#[test]
fn culling_changes_nothing() {
    for (seed, samples) in [(5, 1), (6, 4)] {
        let scene = busy_scene(seed);
        for isa in Isa::available() {
            let [mut on, mut off] = [true, false].map(|culling| cpu(CpuOptions { isa, culling }, 2, samples));
            for view in views(seed) {
                assert!(
                    draw(&mut on, &scene, &view, 200) == draw(&mut off, &scene, &view, 200),
                    "seed {seed} on {}",
                    isa.name()
                );
            }
        }
    }
}

#[test]
fn images_are_identical_across_runs_and_thread_counts() {
    for (seed, samples) in [(7, 1), (8, 4)] {
        let (scene, view) = (busy_scene(seed), &views(seed)[0]);
        for isa in Isa::available() {
            let mut renderers = [1, 2, 7].map(|threads| cpu(CpuOptions { isa, culling: true }, threads, samples));
            let first = draw(&mut renderers[0], &scene, view, 400);
            assert!(
                renderers.iter_mut().all(|renderer| draw(renderer, &scene, view, 400) == first),
                "on {}",
                isa.name()
            );
        }
    }
}

#[test]
fn instruction_sets_give_the_same_ids_and_depth_and_nearly_the_same_colours() {
    let scene = busy_scene(9);
    for (view, samples) in views(9).iter().zip([1, 4, 1]) {
        let frames: Vec<Frame> =
            instruction_sets(samples).map(|mut renderer| draw(&mut renderer, &scene, view, 200)).collect();
        for frame in &frames {
            assert!(frame.ids == frames[0].ids && frame.depth == frames[0].depth);
            assert!(frame.colors().iter().zip(frames[0].colors()).all(|(&a, &b)| difference(a, b) <= 1));
        }
    }
}

#[test]
fn many_views_in_one_call_equal_one_call_for_each() {
    let (scene, views, mut renderer) = (busy_scene(10), views(10), renderer(4));
    let mut frames = [(); 3].map(|()| Frame::new([96; 2], Outputs::ALL).unwrap());
    renderer.render_views(&scene, views.iter().zip(frames.iter_mut().map(Frame::target))).unwrap();
    assert!(frames == views.map(|view| draw(&mut renderer, &scene, &view, 96)));
}

#[test]
fn large_outputs_are_written_like_small_ones() {
    // Past a few megabytes, pixels bypass the cache.
    let (scene, view) = (busy_scene(11), &views(11)[0]);
    for mut renderer in instruction_sets(1) {
        let all = draw(&mut renderer, &scene, view, 656);
        assert!(renderer.render_view(&scene, view, [656; 2], Outputs::COLOR).unwrap().color == all.color);
        assert!(renderer.render_view(&scene, view, [656; 2], Outputs::DEPTH).unwrap().depth == all.depth);
    }
}

#[test]
fn degenerate_non_finite_huge_and_hidden_triangles_are_harmless() {
    let mut rng = SmallRng::seed_from_u64(12);
    let good = vec![[-1.0, -1.0, 0.0], [0.0, 1.0, 0.0], [1.0, -1.0, 0.0]];
    let mut bad = vec![
        [[0.0; 3]; 3],
        [[0.0, 0.0, 1.0], [0.5, 0.0, 1.0], [1.0, 0.0, 1.0]],
        [[0.0, 0.0, 11.0], [9.0, 0.0, 12.0], [0.0, 9.0, 10.0]],
    ];
    for poison in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY].repeat(30) {
        let mut corners = [(); 3].map(|()| random_vector(&mut rng, 2.0).to_array());
        corners[rng.random_range(0..3)][rng.random_range(0..3)] = poison;
        bad.push(corners);
    }
    bad.extend([1e8, 1e19, 3e38].map(|far| [[far, far, 0.0], [far / 2.0, far, 0.0], [far, far / 2.0, 0.0]]));
    let all = |positions: Vec<[f32; 3]>| {
        let triangles =
            (0..positions.len() as u32 / 3).map(|k| [3 * k, 3 * k + 1, 3 * k + 2]).chain([[0, 0, 1]]).collect();
        veil(positions, triangles)
    };
    let (clean, dirty) = (all(good.clone()), all([good, bad.concat()].concat()));
    let view = CameraView::new(Camera { near: Some(0.1), far: Some(100.0), ..Camera::default() }, front());
    let wild =
        |rng: &mut SmallRng| [(); 3].map(|()| rng.random_range(-1.0..1.0) * 10f32.powi(rng.random_range(-30..38)));
    let storm = all((0..900).map(|_| wild(&mut rng)).collect());
    for mut renderer in instruction_sets(1).chain(instruction_sets(4)) {
        let wanted = draw(&mut renderer, &clean, &view, 140);
        assert!(wanted.id_at(70, 70) == 1 && draw(&mut renderer, &dirty, &view, 140) == wanted);
        assert!(draw(&mut renderer, &storm, &view, 140).depth.unwrap().pixels().iter().all(|&depth| depth >= 0.099));
    }
}

#[test]
fn a_stray_far_vertex_does_not_cut_away_the_rest() {
    let mut scene = dark_scene();
    add_square(&mut scene, Material::unlit(RED), [0.0; 3], 1.0);
    add_square(&mut scene, Material::unlit(BLUE), [0.0, 0.0, -1e15], 1.0);
    assert_eq!(draw(&mut renderer(1), &scene, &view_from([0.0, 0.0, 3.0]), 16).color_at(8, 8), RED);
}

#[test]
fn blended_triangles_keep_their_order_within_a_mesh() {
    let mut rng = SmallRng::seed_from_u64(13);
    let (mut positions, mut colors, mut wanted) = (Vec::new(), Vec::new(), Vec3::ZERO);
    for _ in 0..300 {
        let (shift, color) = (random_vector(&mut rng, 1.0), random_vector(&mut rng, 0.5) + 0.5);
        positions.extend(
            [[-9.0, -3.0, 0.0], [0.0, 9.0, 0.0], [9.0, -3.0, 0.0]]
                .map(|corner| (Vec3::from(corner) + shift).to_array()),
        );
        colors.extend([color.extend(0.4).to_array(); 3]);
        wanted = wanted.lerp(color, 0.4);
    }
    let mesh =
        Mesh::new(positions, (0..300).map(|k| [3 * k, 3 * k + 1, 3 * k + 2]).collect(), Winding::Clockwise).unwrap();
    let (mut scene, material) =
        (dark_scene(), Material { alpha_mode: AlphaMode::Blend, ..Material::unlit(Color::WHITE) });
    scene.add_mesh("layers", mesh.with(Attribute::Color, colors).unwrap(), material, Transform::IDENTITY);
    for mut renderer in instruction_sets(1).chain(instruction_sets(4)) {
        assert_color(draw(&mut renderer, &scene, &front_view(), 64).color_at(30, 33), wanted.extend(1.0));
    }
}
