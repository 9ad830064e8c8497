//! Loading files, which each test writes for itself.

#[cfg(feature = "codecs")]
mod compression;
mod damage;
mod gltf;
mod mutation;
mod obj;
mod ply;
mod rigs;
mod scene_file;
mod side_files;
mod stl;
mod support;
mod vertex_order;
