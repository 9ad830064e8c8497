//! What there is to draw: a tree of objects with transforms, cameras, lights and meshes, and the assets they share.
//!
//! The world is right-handed with +Y up and +Z forward, as in glTF. Nothing here knows how it will be rendered.

mod animation;
mod assets;
mod bounds;
mod camera;
mod color;
mod copying;
mod deformer;
mod factors;
mod framing;
mod light;
mod material;
mod mesh;
mod object;
mod scene;
mod shapes;
mod texture;
mod transform;

pub use animation::*;
pub use assets::*;
pub use bounds::*;
pub use camera::*;
pub use color::*;
pub use copying::*;
pub use deformer::*;
pub use framing::*;
pub use light::*;
pub use material::*;
pub use mesh::*;
pub use object::*;
pub use scene::*;
pub use texture::*;
pub use transform::*;
