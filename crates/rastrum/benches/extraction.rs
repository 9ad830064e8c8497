//! Times planning and extraction while a tenth of the objects move each frame, at three sizes of scene.

use std::hint::black_box;
use std::time::Instant;

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use rastrum::*;

const FRAMES: usize = 101;

fn main() {
    for count in [10_000, 100_000, 1_000_000] {
        println!("{count:>9} objects: {:.3} ms a frame", median_frame(count));
    }
}

fn median_frame(count: usize) -> f64 {
    let (mut scene, mut rng) = (Scene::new(), SmallRng::seed_from_u64(1));
    let mesh = scene.assets.meshes.add(Mesh::cube());
    let materials = [(); 32].map(|()| scene.assets.materials.add(Material::default()));
    let somewhere =
        |rng: &mut SmallRng| Transform::at([rng.random_range(-500.0..500.0), 0.0, rng.random_range(-500.0..500.0)]);
    let object =
        |k: usize| scene.add(Object::new("").with_mesh(mesh, materials[k % 32]).with_transform(somewhere(&mut rng)));
    let objects: Vec<ObjectHandle> = (0..count).map(object).collect();
    // From here about two thirds of the objects are in view.
    scene.add(
        Object::new("")
            .with_camera(Camera::default())
            .with_transform(Transform::at([0.0, 300.0, 600.0]).looking_at([0.0; 3])),
    );

    let (mut extractor, surface) = (RenderSceneExtractor::default(), RenderSurface::new([1920, 1080], Outputs::COLOR));
    let frame = |_| {
        for index in rand::seq::index::sample(&mut rng, count, count / 10) {
            scene.set_transform(objects[index], somewhere(&mut rng)).unwrap();
        }
        let start = Instant::now();
        extractor.update(&scene);
        for request in SceneRenderRequestPlanner::default().plan(&scene, &surface).unwrap() {
            assert!(black_box(extractor.extract(&request.view, surface.size)).visible_items.len() > count / 2);
        }
        start.elapsed().as_secs_f64() * 1000.0
    };
    let mut times: Vec<f64> = (0..FRAMES).map(frame).collect();
    times.sort_by(f64::total_cmp);
    times[FRAMES / 2]
}
