//! Axes, matrices, winding, pixels, depth, colour and ids.

use std::f32::consts::{FRAC_PI_2, PI};

use crate::support::*;

fn camera_data(view: &CameraView) -> CameraData {
    RenderSceneExtractor::default().extract(view, [200, 100]).camera
}

#[test]
fn the_world_is_right_handed_with_y_up_and_z_forward() {
    let plain = Transform::IDENTITY;
    assert_eq!([plain.right(), plain.up(), plain.forward()], Vec3::AXES);
    let turned = plain.rotated([0.0, FRAC_PI_2, 0.0]);
    assert!(
        turned.forward().abs_diff_eq(Vec3::X, 1e-6) && turned.right().cross(turned.up()).abs_diff_eq(Vec3::X, 1e-6)
    );
    assert_eq!([turned.left(), turned.down(), turned.back()], [-turned.right(), -turned.up(), -turned.forward()]);
}

#[test]
fn a_matrix_is_translation_times_rotation_times_scale_and_leaves_as_rows() {
    let transform = Transform::at([1.0, 2.0, 3.0]).rotated([0.1, 0.2, 0.3]).scaled([2.0, 3.0, 4.0]);
    let rotation = Mat4::from_rotation_z(0.3) * Mat4::from_rotation_y(0.2) * Mat4::from_rotation_x(0.1);
    let wanted = Mat4::from_translation(transform.position) * rotation * Mat4::from_scale(transform.scale);
    assert!(Mat4::from(transform.matrix()).abs_diff_eq(wanted, 1e-6));
    assert_eq!(transform.to_rows().map(|row| row[3]), [1.0, 2.0, 3.0, 1.0]);
}

#[test]
fn any_matrix_survives_a_transform() {
    let mut rng = SmallRng::seed_from_u64(1);
    for case in 0..400 {
        // Sheared, mirrored, and with each choice of collapsed axes.
        let [x, y, z] = [1, 2, 4].map(|axis| random_vector(&mut rng, 2.0) * if case & axis == 0 { 1.0 } else { 0.0 });
        let rows = Mat4::from(Affine3A::from_cols(x.into(), y.into(), z.into(), Vec3::ONE.into())).transpose();
        let back = Mat4::from_cols_array_2d(&Transform::from_rows(rows.to_cols_array_2d()).to_rows());
        assert!(back.abs_diff_eq(rows, 1e-4), "{rows} came back as {back}");
    }
}

#[test]
fn a_camera_looks_along_forward_and_mirrors_nothing_unless_asked() {
    let mut view = view_from([1.0, 2.0, 5.0]);
    let (data, forward) = (camera_data(&view), Vec3::from(view.world.z_axis));
    assert!(data.view.row(2).truncate().abs_diff_eq(-forward, 1e-6));
    assert!(data.view.row(0).truncate().abs_diff_eq(forward.cross(view.world.y_axis.into()), 1e-6));
    assert_eq!(data.projection.row(3), Vec4::NEG_Z);

    let mut scene = dark_scene();
    add_square(&mut scene, Material::unlit(RED), [0.5, 0.5, 0.0], 0.5);
    view = front_view();
    on_every_device(|renderer| {
        for mirrored in [false, true] {
            view.camera.mirrored = mirrored;
            let frame = draw(renderer, &scene, &view, 2);
            let top = if mirrored { [RED.0, [0; 4]] } else { [[0; 4], RED.0] };
            assert_eq!(frame.colors(), [top, [[0; 4]; 2]].concat());
        }
    });
}

#[test]
fn the_projection_maps_what_is_visible_to_the_unit_cube() {
    let perspective = Camera { projection: Projection::Perspective { fov: FRAC_PI_2 }, ..orthographic(1.0) };
    for (camera, far_corner) in
        [(perspective, Vec3::new(66.0, 33.0, -33.0)), (orthographic(2.0), Vec3::new(2.0, 1.0, -33.0))]
    {
        let projection = camera_data(&CameraView::new(camera, front())).projection;
        assert!(projection.project_point3(Vec3::new(-2.0, -1.0, -1.0)).abs_diff_eq(Vec3::NEG_ONE, 1e-5));
        assert!(projection.project_point3(far_corner).abs_diff_eq(Vec3::ONE, 1e-5));
    }
}

#[test]
fn what_is_partly_visible_is_clipped_at_the_near_and_far_planes() {
    let mut scene = dark_scene();
    scene.add_mesh("floor", Mesh::plane(), Material::unlit(RED), Transform::at([0.0, -1.0, 0.0]).scaled([100.0; 3]));
    let camera = Camera {
        projection: Projection::Perspective { fov: FRAC_PI_2 },
        near: Some(2.0),
        far: Some(8.0),
        ..Camera::default()
    };
    on_every_device(|renderer| {
        let frame = draw(renderer, &scene, &CameraView::new(camera.clone(), front()), 64);
        assert_eq!((0..64).filter(|&y| frame.id_at(20, y) == 1).collect::<Vec<_>>(), (36..48).collect::<Vec<_>>());
    });
}

#[test]
fn depth_is_as_precise_far_away_as_reversed_float_z() {
    let mut scene = dark_scene();
    add_square(&mut scene, Material::unlit(GREEN), [0.0, 0.0, -100_000.0], 1e5);
    // Its centre is nearer, so it draws first in one case and last in the other.
    let behind = add_square(&mut scene, Material::unlit(RED), [0.0, 0.0, -100_000.2], 1e5);
    let view = CameraView::new(Camera { near: Some(0.001), ..Camera::default() }, front());
    for queue in [RenderQueue(1), RenderQueue(2400)] {
        let material = scene.object(behind).unwrap().renderers[0].materials[0];
        scene.assets.materials.get_mut(material).unwrap().queue = Some(queue);
        on_every_device(|renderer| {
            assert!(draw(renderer, &scene, &view, 16).colors().iter().all(|&pixel| pixel == GREEN.0))
        });
    }
}

#[test]
fn front_faces_are_stored_clockwise_and_a_negative_determinant_flips_the_test() {
    let clockwise = vec![[-1.0, -1.0, 0.0], [0.0, 1.0, 0.0], [1.0, -1.0, 0.0]];
    assert_eq!(
        Mesh::new(clockwise.clone(), vec![[0, 2, 1]], Winding::CounterClockwise).unwrap().triangles(),
        [[0, 1, 2]]
    );
    on_every_device(|renderer| {
        for (winding, scale, seen) in [
            (Winding::Clockwise, [1.0, 1.0, 1.0], true),
            (Winding::CounterClockwise, [1.0, 1.0, 1.0], false),
            (Winding::Clockwise, [-1.0, 1.0, 1.0], true),
            (Winding::Clockwise, [1.0, 1.0, -1.0], false),
        ] {
            let (mut scene, mesh) = (dark_scene(), Mesh::new(clockwise.clone(), vec![[0, 1, 2]], winding).unwrap());
            scene.add_mesh("triangle", mesh, Material::unlit(RED), Transform::IDENTITY.scaled(scale));
            assert_eq!(
                draw(renderer, &scene, &front_view(), 8).color_at(4, 4) == RED,
                seen,
                "{winding:?} scaled by {scale:?}"
            );
        }
    });
}

#[test]
fn buffers_expose_pixels_from_the_top_left_and_ignore_writes_outside() {
    let Frame { color: Some(mut color), depth: Some(mut depth), .. } = Frame::new([3, 2], Outputs::ALL).unwrap() else {
        panic!()
    };
    for (x, y) in [(-1, 0), (3, 0), (0, -1), (0, 2), (i32::MAX, i32::MIN), (2, 0)] {
        color.set(x, y, RED.0);
        depth.set(x, y, 5.0);
    }
    assert_eq!(color.pixels(), [[0; 4], [0; 4], RED.0, [0; 4], [0; 4], [0; 4]]);
    assert_eq!([depth.get(2, 0), depth.get(0, 1), depth.get(3, 0)], [Some(5.0), Some(f32::INFINITY), None]);
}

#[test]
fn depth_is_distance_along_the_view_axis_and_decides_occlusion() {
    let mut scene = dark_scene();
    add_square(&mut scene, Material::unlit(RED), [0.0, 0.0, 2.0], 0.5);
    add_square(&mut scene, Material::unlit(BLUE), [0.0, 0.0, -3.0], 4.0);
    on_every_device(|renderer| {
        let frame = draw(renderer, &scene, &CameraView::new(Camera::default(), front()), 32);
        assert_eq!([frame.color_at(16, 16), frame.color_at(6, 6)], [RED, BLUE]);
        assert_near(frame.depth_at(16, 16), 8.0);
        assert_near(frame.depth_at(6, 6), 13.0);
        assert_eq!(frame.depth_at(0, 0), f32::INFINITY);

        // A depth that the user wrote hides what is behind it.
        let mut scene = scene.clone();
        add_camera(&mut scene, "keeps", Camera { clear: ClearMode::None, ..Camera::default() });
        let mut frame = Frame::new([32; 2], Outputs::ALL).unwrap();
        frame.depth.as_mut().unwrap().pixels_mut().fill(10.0);
        renderer.render(&scene, &mut frame).unwrap();
        assert_eq!([frame.color_at(16, 16), frame.color_at(6, 6)], [RED, Color::TRANSPARENT]);
        assert_near(frame.depth_at(6, 6), 10.0);
    });
}

#[test]
fn blending_is_linear_and_alpha_is_straight() {
    let mut scene = dark_scene();
    add_square(
        &mut scene,
        Material { base_color: Vec4::new(1.0, 0.2, 0.0, 0.25), ..Material::unlit(Color([0; 4])) },
        [0.0; 3],
        1.0,
    );
    on_every_device(|renderer| {
        assert_color(draw(renderer, &scene, &front_view(), 4).color_at(1, 1), [1.0, 0.2, 0.0, 0.25]);
        renderer.settings.background = Some(BLUE);
        assert_color(draw(renderer, &scene, &front_view(), 4).color_at(1, 1), [0.25, 0.05, 0.75, 1.0]);
    });
}

#[test]
fn unlit_materials_and_backgrounds_are_not_tone_mapped() {
    let (mut scene, color) = (Scene::new(), Color::rgb(250, 128, 3));
    add_square(&mut scene, Material::unlit(color), [-1.0, 0.0, 0.0], 1.0);
    on_every_device(|renderer| {
        for tone_mapping in [ToneMapping::Neutral, ToneMapping::Aces, ToneMapping::Agx] {
            renderer.settings =
                RenderSettings { tone_mapping, exposure: 3.0, background: Some(GREY), ..renderer.settings };
            let frame = draw(renderer, &scene, &front_view(), 4);
            assert_eq!([frame.color_at(0, 0), frame.color_at(3, 0)], [color, GREY]);
        }
    });
}

#[test]
fn depth_ids_and_normals_come_from_the_pixel_centre_with_or_without_msaa() {
    let (scene, view) = (busy_scene(1), view_from([2.0, 3.0, 7.0]));
    let [plain, smooth] = [1, 4].map(|samples| draw(&mut renderer(samples), &scene, &view, 120));
    assert!(plain.color != smooth.color && plain.depth == smooth.depth && plain.ids == smooth.ids);
    for (x, y) in (0..120).flat_map(|x| (0..120).map(move |y| (x, y))) {
        assert_eq!(plain.id_at(x, y) == 0, plain.depth_at(x, y) == f32::INFINITY);
        assert_near(plain.normal_at(x, y).length(), if plain.id_at(x, y) == 0 { 0.0 } else { 1.0 });
        assert!(plain.normal_at(x, y).abs_diff_eq(smooth.normal_at(x, y), 1e-5));
    }
}

#[test]
fn cut_out_texels_never_count_and_blended_surfaces_count_unless_nearly_clear() {
    on_every_device(|renderer| {
        for (alpha_mode, alpha, counts) in [
            (AlphaMode::CutOut(0.8), 0.7, false),
            (AlphaMode::CutOut(0.2), 0.3, true),
            (AlphaMode::Blend, 0.02, false),
            (AlphaMode::Blend, 0.03, true),
            (AlphaMode::Opaque, 0.0, true),
        ] {
            let mut scene = dark_scene();
            add_square(&mut scene, Material::unlit(BLUE), [0.0; 3], 1.0);
            let material = Material { alpha_mode, base_color: Vec4::ONE.with_w(alpha), ..Material::default() };
            scene.add_mesh("veil", square(), material, Transform::at([0.0, 0.0, 2.0]).rotated([0.0, 0.0, PI]));
            let frame = draw(renderer, &scene, &front_view(), 4);
            assert_eq!(frame.id_at(1, 2), 1 + u32::from(counts), "{alpha_mode:?} at {alpha}");
            assert_near(frame.depth_at(1, 2), if counts { 8.0 } else { 10.0 });
        }
    });
}

#[test]
fn the_alpha_threshold_decides_whether_a_blended_surface_counts_with_any_shader() {
    const SHADER: &str =
        "@fragment fn forward(in: Surface) -> @location(0) vec4f { return vec4f(1.0, 1.0, 1.0, 0.4); }";
    on_every_device(|renderer| {
        for has_own_shader in [false, true] {
            let mut scene = dark_scene();
            let material = if has_own_shader { shaded(&mut scene.assets, SHADER) } else { Material::default() };
            let material = Material { alpha_mode: AlphaMode::Blend, base_color: Vec4::ONE.with_w(0.4), ..material };
            add_square(&mut scene, material, [0.0; 3], 1.0);
            for (threshold, expected_id) in [(0.39, 1), (0.41, 0)] {
                renderer.settings.alpha_threshold = threshold;
                assert_eq!(draw(renderer, &scene, &front_view(), 4).id_at(1, 2), expected_id, "at {threshold}");
            }
        }
    });
}

#[test]
fn hierarchies_of_any_depth_are_walked_without_recursion() {
    let mut scene = dark_scene();
    let top = scene.add(Object::new("top"));
    let step = Object::new("link").with_transform(Transform::at([0.0, 0.0, -1.0 / 65_536.0]));
    let bottom = (0..131_072).fold(top, |parent, _| scene.add_child(parent, step.clone()).unwrap());
    let leaf = add_square(&mut scene, Material::unlit(RED), [0.0; 3], 1.0);
    scene.set_parent(leaf, Some(bottom)).unwrap();
    assert_eq!(scene.set_parent(top, Some(leaf)), Err(HierarchyError::Cycle));
    assert_near(draw(&mut renderer(1), &scene, &front_view(), 2).depth_at(0, 0), 12.0);
    scene.remove(top);
    assert_eq!(scene.object_count(), 0);
}

#[test]
fn an_orbit_frames_the_whole_scene_at_any_scale() {
    for (scale, camera) in [
        (1e-6, Camera::default()),
        (1.0, Camera { near: None, far: None, ..orthographic(1.0) }),
        (1e7, Camera::default()),
    ] {
        let mut scene = Scene::new();
        scene.add_mesh(
            "box",
            Mesh::cube(),
            Material::default(),
            Transform::at([3.0 * scale; 3]).scaled([scale, scale * 2.0, scale]),
        );
        let frame = draw(&mut renderer(1), &scene, &CameraView::orbit(&scene, camera, 0.6, 0.4, [100; 2]), 100);
        let off_centre = (0..10_000)
            .filter(|k| frame.id_at(k % 100, k / 100) == 1)
            .map(|k| (2 * (k / 100) - 99).abs().max((2 * (k % 100) - 99).abs()));
        assert!((86..=91).contains(&off_centre.max().unwrap()), "at scale {scale}");
        assert!(frame.color_at(50, 50).0[0] > 100);
    }
}
