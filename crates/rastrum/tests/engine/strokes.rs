//! Points, lines and posed meshes on screen.

use crate::support::*;

fn covered(frame: &Frame) -> usize {
    frame.ids.as_ref().unwrap().pixels().iter().filter(|&&id| id != 0).count()
}

#[test]
fn a_point_is_a_square_and_a_line_a_band_of_the_size_asked_for() {
    let material = Material { point_size: Some(4.0), line_width: 2.0, ..Material::colored(RED) };
    let line = Mesh::lines(vec![[-3.0, 0.0, 0.0], [3.0, 0.0, 0.0]], vec![[0, 1]]).unwrap();
    on_every_device(|renderer| {
        for (mesh, pixels) in [(Mesh::point_cloud(vec![[0.0; 3]]), 16), (line.clone(), 32)] {
            let mut scene = dark_scene();
            scene.add_mesh("stroke", mesh, material.clone(), Transform::IDENTITY);
            let frame = draw(renderer, &scene, &front_view(), 16);
            assert_eq!((covered(&frame), frame.color_at(8, 8)), (pixels, RED));
            assert_near(frame.depth_at(8, 8), 10.0);
        }
    });
}

#[test]
fn a_line_that_passes_behind_the_eye_is_clipped() {
    let (mut scene, line) = (dark_scene(), Mesh::lines(vec![[0.0, -1.0, -5.0], [0.0, -1.0, 50.0]], vec![[0, 1]]));
    scene.add_mesh("rail", line.unwrap(), Material { line_width: 2.0, ..Material::unlit(RED) }, Transform::IDENTITY);
    on_every_device(|renderer| {
        let frame = draw(renderer, &scene, &CameraView::new(Camera::default(), front()), 32);
        assert_eq!([(16, 31), (16, 22), (16, 8), (19, 31)].map(|(x, y)| frame.id_at(x, y)), [1, 1, 0, 0]);
    });
}

#[test]
fn the_points_of_a_scanned_surface_close_up() {
    let grid = (0..40_000).map(|k| [(k % 200) as f32 / 80.0 - 1.25, (k / 200) as f32 / 80.0 - 1.25, 0.0]);
    let mut scene = dark_scene();
    scene.add_mesh("scan", Mesh::point_cloud(grid.collect()), Material::default(), Transform::IDENTITY);
    assert_eq!(covered(&draw(&mut renderer(1), &scene, &front_view(), 400)), 400 * 400);
}

#[test]
fn a_mesh_that_is_posed_into_view_is_not_culled() {
    let mut scene = dark_scene();
    let object = add_square(&mut scene, Material::unlit(RED), [30.0, 0.0, 0.0], 1.0);
    let targets = [vec![(Attribute::Position, [-30.0, 0.0, 0.0].repeat(4))]].into();
    let mesh = scene.object(object).unwrap().renderers[0].mesh;
    scene.deformers.push(Deformer { object, mesh, rest: square(), targets, skin: None });
    on_every_device(|renderer| {
        for (weight, wanted) in [(0.0, Color::TRANSPARENT), (1.0, RED)] {
            scene.object_mut(object).unwrap().morph_weights = vec![weight];
            scene.deform();
            assert_eq!(draw(renderer, &scene, &front_view(), 4).color_at(2, 2), wanted);
        }
    });
}
