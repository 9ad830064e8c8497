//! Drawing into the caller's own pixels.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use crate::support::*;

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: it passes every call on unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(memory, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// Asserts that going through twelve frames comes to allocate nothing. Threads take other tiles in each round, so
/// with several it may take a few rounds until each has met the fullest.
#[track_caller]
fn assert_settles(threads: usize, mut draw: impl FnMut(f32)) {
    let mut round = |_| {
        let before = ALLOCATIONS.get();
        (0..12).for_each(|frame| draw(frame as f32 / 2.0));
        ALLOCATIONS.get() - before
    };
    assert!(round(0) > 0, "the first round is counted");
    assert!((0..if threads == 1 { 3 } else { 30 }).map(round).any(|count| count == 0), "with {threads} threads");
}

#[test]
fn each_format_has_the_picture_and_padding_is_untouched() {
    let (mut scene, size) = (dark_scene(), [6, 4]);
    add_square(&mut scene, Material::unlit(Color::rgb(255, 0, 132)), [-1.0, 0.0, 0.0], 1.0);
    add_square(&mut scene, Material::unlit(Color([255, 255, 255, 55])), [1.0, 1.5, 0.0], 1.0);
    let formats = [
        (PixelFormat::Rgba8, [vec![255, 0, 132, 255], vec![0; 4], vec![255, 255, 255, 55]]),
        (PixelFormat::Xrgb8888, [0xffff_0084u32, 0xff00_0000, 0xff80_8080].map(|word| word.to_ne_bytes().into())),
        (PixelFormat::Rgb565, [0xf810u16, 0, 0x7bef].map(|word| word.to_ne_bytes().into())),
    ];
    on_every_device(|renderer| {
        for (format, [solid, empty, sheer]) in &formats {
            let (layout, step) =
                (PixelLayout { size, format: *format, stride: 6 * format.bytes() + 3 }, format.bytes());
            let mut bytes = vec![0xaa; layout.bytes()];
            renderer.render_to_pixels(&scene, &front_view(), layout, &mut bytes).unwrap();
            let at = |x: usize, y: usize| &bytes[y * layout.stride + x * step..][..step];
            assert_eq!([at(0, 0), at(5, 3), at(4, 0)], [solid, empty, sheer], "{format:?}");
            assert!(bytes.chunks_exact(layout.stride).all(|row| row.ends_with(&[0xaa; 3])));
        }
    });
}

#[test]
fn dithering_keeps_the_mean_of_every_level() {
    let (layout, mut picture) =
        (PixelLayout::packed([4, 4], PixelFormat::Rgb565), Frame::new([4, 4], Outputs::COLOR).unwrap().color.unwrap());
    for level in 0..=255 {
        let mut pixels = [0u16; 16];
        picture.pixels_mut().fill([level, level, level, 255]);
        layout.write(&picture, bytemuck::cast_slice_mut(&mut pixels)).unwrap();
        for (shift, most) in [(11, 31), (5, 63), (0, 31)] {
            let mean = pixels.iter().map(|pixel| f32::from(pixel >> shift & most) / f32::from(most)).sum::<f32>()
                * 255.0
                / 16.0;
            assert!((mean - f32::from(level)).abs() < 0.3, "{level} became {mean}");
        }
    }
}

#[test]
fn a_layout_that_does_not_fit_is_refused() {
    let fits = PixelLayout::packed([4, 4], PixelFormat::Rgb565);
    let cases = [
        (PixelLayout { stride: 7, ..fits }, "stride of 8"),
        (PixelLayout { stride: usize::MAX, ..fits }, "not 32"),
        (PixelLayout { size: [0, 4], ..fits }, "empty"),
    ];
    for (layout, wanted) in cases {
        let error = renderer(1).render_to_pixels(&dark_scene(), &front_view(), layout, &mut [0; 32]).unwrap_err();
        assert!(error.to_string().contains(wanted), "{error}");
    }
}

#[test]
fn a_warm_renderer_allocates_nothing_while_things_lights_and_the_camera_move() {
    for (threads, samples) in [(1, 1), (3, 4)] {
        let (mut scene, mut renderer) = (busy_scene(1), cpu(CpuOptions::default(), threads, samples));
        let (movers, layout) = (
            ["thing 3", "light"].map(|name| scene.find(name).unwrap()),
            PixelLayout::packed([136, 72], PixelFormat::Rgb565),
        );
        let (crumb, mut rng) =
            (scene.object(scene.find("thing 1").unwrap()).unwrap().clone(), SmallRng::seed_from_u64(1));
        (0..300).for_each(|_| {
            _ = scene.add(crumb.clone().with_transform(Transform::at(random_vector(&mut rng, 2.0)).scaled([0.02; 3])))
        });
        let mut bytes = vec![0; layout.bytes()];
        assert_settles(threads, |time| {
            movers.iter().for_each(|&mover| scene.set_transform(mover, Transform::at([time.sin(), 1.0, 0.0])).unwrap());
            renderer
                .render_to_pixels(&scene, &view_from([8.0 * time.sin(), 3.0, 8.0 * time.cos()]), layout, &mut bytes)
                .unwrap();
        });
    }
}

#[test]
fn a_warm_stack_with_overlays_allocates_nothing() {
    let (mut scene, mut renderer) = (Scene::new(), cpu(CpuOptions::default(), 1, 4));
    let cube = scene.add_mesh("cube", Mesh::cube(), Material::vertex_lit(RED), Transform::IDENTITY);
    add_camera(&mut scene, "main", Camera::default());
    add_camera(
        &mut scene,
        "inset",
        Camera { viewport: Viewport::new(0.5, 0.5, 0.4, 0.4), stack: CameraStack::Overlay, ..Camera::default() },
    );
    let mut frame = Frame::new([64, 48], Outputs::COLOR).unwrap();
    let mut requests = renderer.plan(&scene, &mut frame).unwrap();
    requests[0].post_scene = RenderPassSequence::default()
        .with(GridPass::under(&scene))
        .with(EdgesPass::features())
        .with(OutlinePass::new([1]));
    requests[0].overlay =
        RenderPassSequence::default().with(AxesPass::new(10.0)).with(TextPass::new("60", Corner::TopLeft));
    assert_settles(1, |time| {
        scene.set_transform(cube, Transform::IDENTITY.rotated([time; 3])).unwrap();
        renderer.render_requests(&scene, &mut requests, &mut frame).unwrap();
    });
}
