//! The passes for editors, and the cheap material.

use std::sync::{Arc, Mutex};

use crate::support::*;

const ORANGE: Color = Color::rgb(255, 150, 20);

fn with_pass(
    renderer: &mut Renderer,
    scene: &Scene,
    view: &CameraView,
    side: u32,
    pass: impl RenderPass + 'static,
) -> Frame {
    let mut frame = Frame::new([side; 2], Outputs::ALL).unwrap();
    let mut request = CameraRenderRequest::new(scene, view.clone(), &renderer.surface(&frame.target())).unwrap();
    request.post_scene.push(pass);
    renderer.render_requests(scene, [request], &mut frame).unwrap();
    let plain = draw(renderer, scene, view, side);
    assert!(frame.ids == plain.ids && frame.normals == plain.normals, "an overlay changed more than the colour");
    frame
}

fn places(frame: &Frame, is_wanted: impl Fn([u8; 4]) -> bool) -> Vec<Vec2> {
    let width = frame.size()[0] as usize;
    let found = frame.colors().iter().enumerate().filter(|(_, pixel)| is_wanted(**pixel));
    found.map(|(k, _)| Vec2::new((k % width) as f32, (k / width) as f32)).collect()
}

#[test]
fn the_grid_has_lines_at_its_spacing_fades_and_is_hidden_by_what_is_above() {
    let mut scene = dark_scene();
    scene.up = UpAxis::Z;
    add_square(&mut scene, Material::unlit(YELLOW), [-0.5, -0.5, 1.0], 0.2);
    add_square(&mut scene, Material::unlit(YELLOW), [0.5, -0.5, -1.0], 0.2);
    on_every_device(|renderer| {
        let frame =
            with_pass(renderer, &scene, &front_view(), 101, GridPass::new(&scene, Vec3::ZERO, 1.0, 20.0 / 101.0));
        let alpha = |x, y| frame.color_at(x, y).0[3];
        assert!(alpha(60, 45) > 60 && alpha(55, 40) > 60 && alpha(55, 45) == 0 && alpha(0, 0) == 0);
        assert!((1..alpha(60, 45) / 2).contains(&alpha(90, 45)));
        assert!(frame.color_at(55, 50).0[0] > 200 && frame.color_at(50, 45).0[1] > 160, "x is red and y is green");
        assert!(frame.color_at(30, 70) == YELLOW && frame.color_at(70, 70) != YELLOW);
    });
    assert_eq!(GridPass::under(&scene).spacing(), 0.1);
}

#[test]
fn the_outline_goes_round_what_is_seen_of_the_chosen_ids() {
    let mut scene = dark_scene();
    for (id, centre) in
        [(7, [-0.5, 0.5, 0.0]), (8, [0.5, 0.5, 0.0]), (u32::MAX, [-0.5, -0.5, 0.0]), (9000, [-0.25, -0.5, 1.0])]
    {
        let square = add_square(&mut scene, Material::unlit(BLUE), centre, 0.25);
        scene.set_id(square, id).unwrap();
    }
    on_every_device(|renderer| {
        let frame =
            with_pass(renderer, &scene, &front_view(), 64, OutlinePass::new((1..3000).step_by(2).chain([u32::MAX])));
        let touched = |y| Vec::from_iter((0..64).filter(|&x| frame.color_at(x, y).0[0] > 0));
        assert_eq!((touched(16), touched(48)), (vec![6, 7, 24, 25], vec![6, 7, 16, 17]));
        assert!(difference(frame.color_at(7, 16).0, ORANGE.0) <= 1 && frame.color_at(16, 16) == BLUE);
        let none = with_pass(renderer, &scene, &front_view(), 64, OutlinePass::new([]));
        assert_eq!(none.color, draw(renderer, &scene, &front_view(), 64).color);
    });
}

#[test]
fn edges_that_can_be_seen_are_whole_and_hidden_ones_are_absent() {
    let eye = Vec3::new(2.0, 1.6, 2.6);
    for (scale, projection) in [(1.0, Camera::default().projection), (1e4, Projection::Orthographic { height: 2.4e4 })]
    {
        let mut scene = dark_scene();
        scene.add_mesh(
            "cube",
            Mesh::cube(),
            Material::unlit(Color::WHITE),
            Transform::IDENTITY.scaled([-scale, scale, scale]),
        );
        let view = CameraView::new(
            Camera { projection, background: Color::WHITE, ..Camera::default() },
            Transform::at(eye * scale).looking_at(Vec3::ZERO),
        );
        let camera = RenderSceneExtractor::default().extract(&view, [128; 2]).camera;
        on_every_device(|renderer| {
            let [features, wireframe] = [EdgesPass::features(), EdgesPass::wireframe()]
                .map(|pass| with_pass(renderer, &scene, &view, 128, pass.with_width(2.0)));
            let is_dark = |frame: &Frame, point: Vec3| {
                let pixel = (camera.projection * camera.view).project_point3(point * scale).truncate()
                    * Vec2::new(64.0, -64.0)
                    + 64.0;
                frame.color_at(pixel.x as i32, pixel.y as i32).0[0] < 140
            };
            let mut crossings = 0;
            for (axis, along) in (0..3).flat_map(|axis| [-0.2, -0.1, 0.05, 0.15].map(|along| (axis, along))) {
                for [a, b] in [[0.5, 0.5], [0.5, -0.5], [-0.5, 0.5], [-0.5, -0.5]] {
                    let mut point = [along, a, b];
                    point.rotate_right(axis);
                    let (is_drawn, is_seen) = (is_dark(&features, point.into()), a + b > -1.0);
                    assert!(is_drawn || !is_seen, "at {point:?}");
                    crossings += usize::from(is_drawn && !is_seen);
                }
            }
            assert!(crossings <= 2, "hidden edges are dark only where the two that cross them are");
            assert!(is_dark(&wireframe, Vec3::Z * 0.5) && !is_dark(&features, Vec3::Z * 0.5));
        });
    }
}

#[test]
fn edges_follow_a_mesh_that_changes() {
    let mut scene = dark_scene();
    add_square(&mut scene, Material::unlit(Color::WHITE), [0.0; 3], 0.5);
    let (mut renderer, pass) = (renderer(1), Arc::new(Mutex::new(EdgesPass::features().with_color(RED))));
    assert_eq!(with_pass(&mut renderer, &scene, &front_view(), 64, pass.clone()).color_at(16, 32), RED);
    let mesh = scene.assets.meshes.iter().next().unwrap().0;
    *scene.assets.meshes.get_mut(mesh).unwrap() = Mesh::cube();
    let frame = with_pass(&mut renderer, &scene, &front_view(), 64, pass);
    assert_eq!([frame.color_at(16, 32), frame.color_at(24, 32)], [Color::TRANSPARENT, RED]);
}

#[test]
fn the_axes_point_as_the_camera_sees_them() {
    on_every_device(|renderer| {
        for (eye, colors) in [([0.0, 0.0, 5.0], [0, 1]), ([-5.0, 0.0, 0.0], [2, 1])] {
            let frame = with_pass(renderer, &dark_scene(), &view_from(eye), 120, AxesPass::new(40.0));
            let strongest =
                |x, y| (0..3).max_by_key(|&k| frame.color_at(x, y).0[k]).filter(|_| frame.color_at(x, y).0[3] == 255);
            assert_eq!(
                [strongest(78, 62), strongest(58, 42), strongest(38, 62)],
                [Some(colors[0]), Some(colors[1]), None]
            );
        }
    });
}

#[test]
fn text_sits_in_its_corner_wraps_and_changes() {
    let is_ink = |pixel: [u8; 4]| pixel[0] > 150;
    on_every_device(|renderer| {
        let pass = Arc::new(Mutex::new(TextPass::new("", Corner::BottomRight)));
        let mut write = |text: &str| {
            pass.lock().unwrap().set_text(text);
            with_pass(renderer, &dark_scene(), &front_view(), 128, pass.clone())
        };
        let (bar, dash) = (places(&write("|"), is_ink), places(&write("—"), is_ink));
        let span = |places: &[Vec2]| {
            places.iter().fold(Vec2::MIN, |a, &b| a.max(b)) - places.iter().fold(Vec2::MAX, |a, &b| a.min(b))
        };
        assert!(span(&bar).y > 10.0 && span(&bar).x < 3.0 && span(&dash).x > 5.0 && span(&dash).y < 3.0);
        assert!(bar.iter().all(|place| place.min_element() > 96.0));
        let long = write(&"Žluťoučký кот ".repeat(5000));
        assert!(span(&places(&long, is_ink)).min_element() > 60.0 && long.color_at(3, 64).0[3] == 0);
        assert!(places(&write(""), |pixel| pixel[3] > 0).is_empty());
    });
}

#[test]
fn a_vertex_lit_surface_follows_lamberts_law_at_its_corners() {
    let mut scene = dark_scene();
    let texture = scene.assets.textures.add(Texture::from_bytes([1, 1], vec![255, 255, 0, 255]).unwrap());
    add_square(&mut scene, Material::vertex_lit(Color::WHITE).with_map(MapKind::BaseColor, texture), [0.0; 3], 1.0);
    add_light(&mut scene, Light::new(LightKind::Directional, 1.0), Vec3::new(0.0, 3f32.sqrt(), 1.0));
    add_light(&mut scene, Light { color: Vec3::X, ..Light::new(LightKind::Point, 8.0) }, Vec3::Z * 2f32.sqrt());
    let (sun, lamp) = (0.5 / std::f32::consts::PI, 8.0 / 4.0 * 0.5f32.sqrt() / std::f32::consts::PI);
    on_every_device(|renderer| {
        let frame = draw(renderer, &scene, &front_view(), 5);
        assert_color(frame.color_at(2, 2), [sun + lamp, sun, 0.0, 1.0]);
        assert_eq!((frame.id_at(2, 2), frame.normal_at(2, 2).round()), (1, Vec3::Z));
    });
}
