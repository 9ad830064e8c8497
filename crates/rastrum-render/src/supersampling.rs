//! Colour drawn larger and averaged. Depth, ids and normals are drawn apart, at their own size.

use std::sync::LazyLock;

use glam::Vec4;
use rastrum_rhi::Workers;
use rastrum_scene::{Color, Scene};

use crate::*;

pub(crate) fn render(
    renderer: &mut SceneRenderer,
    scene: &Scene,
    requests: &[CameraRenderRequest],
    targets: &mut [RenderTarget],
    factor: u32,
) -> Result<(), RenderError> {
    let mut frames = Vec::new();
    let mut reservation = renderer.camera_renderer.device().budget().create_reservation();
    for target in targets.iter() {
        if target.texture.is_some() {
            return Err(requests[0].invalid("supersampling needs its colour in host memory"));
        }
        let (size, n) = (target.size.map(|side| side * factor), factor as usize);
        renderer.check_size(size, requests.iter().map(|request| request.surface.samples).max().unwrap_or(1))?;
        let outputs = target.outputs() & Outputs::COLOR;
        reservation.grow(outputs.count_bytes(size), "a supersampled image")?;
        let mut frame = Frame::new(size, outputs)?;
        if let (Some(large), Some(small)) = (&mut frame.color, &target.color) {
            let rows = small.chunks(target.size[0] as usize).flat_map(|row| std::iter::repeat_n(row, n));
            large.pixels_mut().chunks_mut(n).zip(rows.flatten()).for_each(|(copies, &pixel)| copies.fill(pixel));
        }
        frame.state = *target.state;
        frames.push(frame);
    }
    let (mut large, mut plain) = (requests.to_vec(), requests.to_vec());
    for RenderSurface { size, render_area, attachments, effects, .. } in
        large.iter_mut().map(|r| &mut r.surface).filter(|s| is_callers(s))
    {
        let Rect { x, y, width, height } = render_area;
        size.iter_mut().chain([x, y, width, height]).for_each(|pixels| *pixels *= factor);
        (*attachments, effects.supersampling) = (*attachments & Outputs::COLOR, factor);
    }
    plain.retain(|request| is_callers(&request.surface));
    for surface in plain.iter_mut().map(|request| &mut request.surface) {
        (surface.attachments, surface.effects.supersampling) =
            (surface.attachments & (Outputs::DEPTH | Outputs::IDS | Outputs::NORMALS), 1);
    }
    renderer.render_at_size(scene, &mut large, &mut frames.iter_mut().map(Frame::target).collect::<Vec<_>>())?;
    renderer.render_at_size(scene, &mut plain, targets)?;
    for (frame, target) in frames.iter().zip(targets) {
        if let (Some(large), Some(small)) = (&frame.color, &mut target.color) {
            average(large, small, factor as usize, renderer.camera_renderer.device().workers());
        }
    }
    Ok(())
}

fn is_callers(surface: &RenderSurface) -> bool {
    matches!(surface.target, SurfaceTarget::Target(_))
}

/// In linear light, each pixel counting by its alpha.
fn average(large: &FrameBuffer, small: &mut [[u8; 4]], n: usize, workers: &Workers) {
    const STEPS: f32 = 16_383.0;
    static LINEAR: LazyLock<[f32; 256]> =
        LazyLock::new(|| std::array::from_fn(|byte| Color([byte as u8; 4]).to_linear().x));
    static ENCODED: LazyLock<Vec<u8>> =
        LazyLock::new(|| (0..=STEPS as u16).map(|k| Color::from_linear(Vec4::X * f32::from(k) / STEPS).0[0]).collect());
    let (width, linear, encoded) = (large.size()[0] as usize, &*LINEAR, &*ENCODED);
    let rows = small.chunks_mut(width / n).zip(large.pixels().chunks(width * n));
    workers.for_each(&mut vec![(); workers.threads()], rows, |(), (row, band)| {
        for (x, out) in row.iter_mut().enumerate() {
            let (first, mut sum, mut differs) = (band[x * n], Vec4::ZERO, false);
            for &pixel in band.chunks(width).flat_map(|line| &line[x * n..][..n]) {
                sum += Vec4::from(pixel.map(|byte| linear[usize::from(byte)])).with_w(1.0) * f32::from(pixel[3]);
                differs |= pixel != first;
            }
            let [red, green, blue, _] =
                (sum * (STEPS / sum.w.max(1.0)) + 0.5).to_array().map(|step| encoded[step as usize]);
            *out = if differs { [red, green, blue, (sum.w / (n * n) as f32 + 0.5) as u8] } else { first };
        }
    });
}
