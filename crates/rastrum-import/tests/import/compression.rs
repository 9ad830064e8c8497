//! Compressed geometry and images.

use draco_core::{
    DataType, EncoderBuffer, EncoderOptions, FaceIndex, GeometryAttributeType, MeshEncoder, PointAttribute,
};
use meshoptimizer_rs::{Workspace, codec};

use crate::support::*;

fn detach_positions(gltf: &mut Gltf) {
    gltf.json["accessors"][0].as_object_mut().unwrap().remove("bufferView");
}

pub fn draco() -> Gltf {
    let (mut mesh, mut positions) = (draco_core::Mesh::new(), PointAttribute::new());
    positions.init(GeometryAttributeType::Position, 3, DataType::Float32, false, 3);
    positions.buffer_mut().write(0, bytemuck::cast_slice(&TRIANGLE));
    mesh.add_attribute(positions);
    mesh.set_num_faces(1);
    mesh.set_face(FaceIndex(0), [0u32, 1, 2].map(Into::into));
    let (mut encoder, mut stream, mut gltf) = (MeshEncoder::new(), EncoderBuffer::new(), Gltf::triangle());
    encoder.set_mesh(mesh);
    encoder.encode(&EncoderOptions::new(), &mut stream).unwrap();
    let view = gltf.view(stream.data());
    detach_positions(&mut gltf);
    gltf.primitive()["extensions"] =
        json!({ "KHR_draco_mesh_compression": { "bufferView": view, "attributes": { "POSITION": 0 } } });
    gltf
}

pub fn meshopt(extension: &str) -> Gltf {
    let (mut gltf, plain) = (Gltf::triangle(), bytemuck::cast_slice(&TRIANGLE));
    let packed = codec::encode_vertex_buffer(plain, 3, 12, Default::default(), &mut Workspace::default()).unwrap();
    gltf.binary.fill(0);
    gltf.view(&packed);
    let view = json!({ "buffer": 0, "byteOffset": 36, "byteLength": packed.len(), "byteStride": 12, "count": 3, "mode": "ATTRIBUTES" });
    (gltf.json["bufferViews"][0]["extensions"][extension], gltf.json["extensionsRequired"]) =
        (view, json!([extension]));
    gltf
}

/// A KTX2 file of one UASTC block, in the mode that holds one colour.
fn ktx2(pixel: [u8; 4]) -> Vec<u8> {
    let header = [0, 1, 4, 4, 0, 0, 1, 1, 0, 104, 44, 0, 0, 0, 0, 0, 0, 160, 0, 16, 0, 16, 0];
    let format = [44, 0, 0x0028_0002, 0x0002_01a6, 0x0303, 16, 0, 0x037f_0000, 0, 0, u32::MAX, 0, 0, 0];
    let block = 0x17 | u128::from(u32::from_le_bytes(pixel)) << 5;
    b"\xabKTX 20\xbb\r\n\x1a\n"
        .iter()
        .copied()
        .chain(header.into_iter().chain(format).flat_map(u32::to_le_bytes))
        .chain(block.to_le_bytes())
        .collect()
}

pub fn with_image(extension: &str) -> Gltf {
    let (mut gltf, mut webp) = (Gltf::triangle(), std::io::Cursor::new(Vec::new()));
    image::RgbaImage::from_pixel(4, 4, [9, 8, 7, 255].into()).write_to(&mut webp, image::ImageFormat::WebP).unwrap();
    let image = if extension == "EXT_texture_webp" { webp.into_inner() } else { ktx2([9, 8, 7, 255]) };
    gltf.json["materials"][0]["emissiveTexture"] = gltf.embedded(&image);
    gltf.json["textures"][0] = json!({ "extensions": { extension: { "source": 0 } } });
    gltf
}

#[test]
fn draco_and_both_meshopt_extensions_unpack_to_the_same_triangle() {
    for gltf in [draco(), meshopt("EXT_meshopt_compression"), meshopt("KHR_meshopt_compression")] {
        let model = load(gltf.glb());
        assert_eq!((areas(&model), bounds(&model)), (vec![1.0], [[0.0; 3], [1.0, 1.0, 0.0]]));
    }
}

#[test]
fn basis_and_webp_images_are_decoded() {
    for extension in ["KHR_texture_basisu", "EXT_texture_webp"] {
        let model = load(with_image(extension).glb());
        assert_eq!(texel(&model, drawn(&model)[0].1, MapKind::Emissive), Some([9, 8, 7, 255]), "{:?}", model.warnings);
    }
}
