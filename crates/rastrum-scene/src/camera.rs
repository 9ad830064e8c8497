//! Cameras. A camera looks along its object's `forward`, with `up` up.

use std::sync::{Arc, LazyLock};

use glam::Affine3A;

use crate::{Color, TextureHandle, Transform};

/// How a camera sees, and how its picture joins those of other cameras.
#[derive(Clone, Debug, PartialEq)]
pub struct Camera {
    /// Whether it renders.
    pub enabled: bool,
    /// Its lens. The width of the view follows the shape of its area.
    pub projection: Projection,
    /// The distance of the near plane. `None` takes it from the scene's bounds.
    pub near: Option<f32>,
    /// The distance of the far plane. `None` takes it from the scene's bounds.
    pub far: Option<f32>,
    /// Whether left and right are swapped, as in a rear-view mirror.
    pub mirrored: bool,
    /// Base cameras draw before overlay cameras.
    pub stack: CameraStack,
    /// Within the bases and within the overlays, lower depths draw first.
    pub depth: f32,
    /// What it clears before it draws.
    pub clear: ClearMode,
    /// What it clears colour to.
    pub background: Color,
    /// Its share of the surface.
    pub viewport: Viewport,
    /// It sees an object if bit `layer` of this is set.
    pub layers: u32,
    /// A texture from [`crate::Texture::rendered`] to draw into, in place of the surface.
    pub target: Option<TextureHandle>,
}

impl Default for Camera {
    fn default() -> Self {
        Camera {
            enabled: true,
            projection: Projection::Perspective { fov: 45f32.to_radians() },
            near: None,
            far: None,
            mirrored: false,
            stack: CameraStack::Base,
            depth: 0.0,
            clear: ClearMode::Auto,
            background: Color::TRANSPARENT,
            viewport: Viewport::FULL,
            layers: u32::MAX,
            target: None,
        }
    }
}

/// A lens.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Projection {
    /// Far things look smaller.
    Perspective {
        /// The vertical field of view, in radians.
        fov: f32,
    },
    /// A calibrated camera, whatever the shape of its area. All is in fractions of the picture's width and height.
    Pinhole {
        /// The focal length along x and along y.
        focal: [f32; 2],
        /// Where the axis meets the picture, from its top left corner.
        centre: [f32; 2],
    },
    /// Things keep their size.
    Orthographic {
        /// The height of the view, in scene units.
        height: f32,
    },
}

/// A camera's part in a stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CameraStack {
    /// Draws the world.
    Base,
    /// Draws over all base cameras.
    Overlay,
}

/// What a camera clears in its own area.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClearMode {
    /// Everything if it is the first camera, else depth. Pixels that no earlier camera covered get its background.
    Auto,
    /// Colour, depth, ids and normals.
    ColorAndDepth,
    /// Depth.
    DepthOnly,
    /// Nothing: what it draws is tested against the depth that is there.
    None,
}

/// A rectangle in fractions of a surface's render area, from its top left.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs, reason = "the fields are the rectangle")]
pub struct Viewport {
    pub x: f32,
    pub y: f32,
    pub width: f32,
    pub height: f32,
}

impl Viewport {
    /// The whole area.
    pub const FULL: Viewport = Viewport::new(0.0, 0.0, 1.0, 1.0);

    /// A viewport.
    pub const fn new(x: f32, y: f32, width: f32, height: f32) -> Viewport {
        Viewport { x, y, width, height }
    }
}

/// A camera and where it stands. It need not be in any scene.
#[derive(Clone, Debug, PartialEq)]
pub struct CameraView {
    /// The name that messages use.
    pub name: Arc<str>,
    /// The camera.
    pub camera: Camera,
    /// Its place in the world. Scale has no effect.
    pub world: Affine3A,
}

impl CameraView {
    /// A camera with this transform in the world.
    pub fn new(camera: Camera, transform: Transform) -> CameraView {
        static UNNAMED: LazyLock<Arc<str>> = LazyLock::new(|| "camera".into());
        CameraView { name: UNNAMED.clone(), camera, world: transform.matrix() }
    }
}
