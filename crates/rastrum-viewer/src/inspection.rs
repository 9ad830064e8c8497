//! Showing normals, depth and ids as colours.

use rastrum::{Frame, Outputs, PixelBuffer};

/// What the surfaces show.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Channel {
    /// Their materials.
    #[default]
    Color,
    /// Their normals in the world, with x, y and z from -1 to 1 as red, green and blue.
    Normals,
    /// Their depth, from white for the nearest in view to dark for the farthest.
    Depth,
    /// A colour for each object.
    Ids,
}

impl Channel {
    pub(crate) fn output(self) -> Outputs {
        [Outputs::COLOR, Outputs::NORMALS, Outputs::DEPTH, Outputs::IDS][self as usize]
    }

    /// Paints over the pixels that show a surface.
    pub(crate) fn paint(self, frame: &mut Frame) {
        fn each<T: bytemuck::Pod>(
            from: &Option<PixelBuffer<T>>,
            to: &mut [[u8; 4]],
            color: impl Fn(T) -> Option<[u8; 3]>,
        ) {
            for (&value, pixel) in from.as_ref().map_or(&[][..], PixelBuffer::pixels).iter().zip(to) {
                *pixel = color(value).map_or(*pixel, |[red, green, blue]| [red, green, blue, 255]);
            }
        }
        let Some(picture) = frame.color.as_mut().map(PixelBuffer::pixels_mut) else { return };
        match self {
            Channel::Color => {}
            Channel::Normals => each(&frame.normals, picture, |normal| {
                (normal != [0.0; 3]).then(|| normal.map(|x| (x * 127.5 + 128.0) as u8))
            }),
            Channel::Ids => each(&frame.ids, picture, |id| {
                (id != 0).then(|| [97, 157, 211].map(|step| (id.wrapping_mul(step) % 200) as u8 + 55))
            }),
            Channel::Depth => {
                let seen = frame.depth.iter().flat_map(PixelBuffer::pixels).filter(|depth| depth.is_finite());
                let (near, far) =
                    seen.fold((f32::MAX, f32::MIN), |(near, far), &depth| (near.min(depth), far.max(depth)));
                let scale = 160.0 / (far - near).max(f32::MIN_POSITIVE * 160.0);
                each(&frame.depth, picture, |depth| {
                    depth.is_finite().then(|| [255 - ((depth - near) * scale) as u8; 3])
                });
            }
        }
    }
}
