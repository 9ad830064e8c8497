//! Draco and meshopt, through their libraries.

#[cfg(feature = "codecs")]
pub(super) use with_codecs::*;
#[cfg(not(feature = "codecs"))]
pub(super) use without_codecs::*;

#[cfg(feature = "codecs")]
mod with_codecs {
    use draco_core::{DecodeLimits, DecoderBuffer, MeshDecoder, PointCloudDecoder};
    use meshoptimizer_rs::{Limits, Workspace, codec};

    use crate::error::{Result, ensure, guarded};
    use crate::gltf::schema::Meshopt;

    pub fn unpack_meshopt(view: &Meshopt, bytes: &[u8]) -> Result<Vec<u8>> {
        let (count, stride) = (view.count, view.byte_stride);
        let decode = match view.mode.as_str() {
            "ATTRIBUTES" => codec::decode_vertex_buffer,
            "TRIANGLES" => codec::decode_index_buffer,
            "INDICES" => codec::decode_index_sequence,
            unknown => return Err(format!("the meshopt mode {unknown:?} is unknown")),
        };
        let filter = match view.filter.as_str() {
            "" | "NONE" => |_: &mut [u8], _, _, _: &mut Workspace| Ok(()),
            "OCTAHEDRAL" => codec::decode_filter_oct,
            "QUATERNION" => codec::decode_filter_quat,
            "EXPONENTIAL" => codec::decode_filter_exp,
            "COLOR" => codec::decode_filter_color,
            unknown => return Err(format!("the meshopt filter {unknown:?} is unknown")),
        };
        guarded(|| {
            let workspace = &mut Workspace::new(Limits { max_bytes: usize::MAX, max_work: u64::MAX });
            let values = decode(count, stride, bytes, workspace)
                .and_then(|mut values| filter(&mut values, count, stride, workspace).map(|()| values));
            values.map_err(|error| format!("its meshopt data is broken: {error}"))
        })
    }

    pub struct DracoMesh(draco_core::Mesh);

    impl DracoMesh {
        /// The stream may hold little more than the file says it does.
        pub fn decode(bytes: &[u8], [vertices, corners]: [usize; 2]) -> Result<DracoMesh> {
            let most = (vertices.max(corners) as u64).saturating_mul(2).saturating_add(1 << 10);
            let limits = DecodeLimits::default().with_max_points(most).with_max_faces(most);
            let mut stream =
                DecoderBuffer::new(bytes).with_limits(limits.with_max_decoded_bytes(most.saturating_mul(256)));
            guarded(|| {
                let mut mesh = draco_core::Mesh::new();
                // The eighth byte of the header tells a point cloud from a mesh.
                let outcome = match bytes.get(7) {
                    Some(0) => PointCloudDecoder::new().decode(&mut stream, &mut mesh),
                    _ => MeshDecoder::new().decode(&mut stream, &mut mesh),
                };
                outcome.map_err(|error| format!("its Draco data is broken: {error}"))?;
                ensure!(mesh.num_points() as u64 <= most, "its Draco data has more vertices than it declares");
                Ok(DracoMesh(mesh))
            })
        }

        pub fn indices(&self) -> Option<Vec<u32>> {
            (self.0.num_faces() > 0).then(|| self.0.faces().as_flattened().iter().map(|index| index.0).collect())
        }

        /// An attribute's numbers as they are stored, which may be integers.
        pub fn attribute(&self, id: usize, components: usize) -> Result<Vec<f32>> {
            let attribute =
                self.0.attribute_by_unique_id(id as u32).ok_or(format!("its Draco data has no attribute {id}"))?;
            guarded(|| Ok(attribute.read_f32s(self.0.num_points(), components)))
        }
    }
}

#[cfg(not(feature = "codecs"))]
mod without_codecs {
    use crate::error::Result;
    use crate::gltf::schema::Meshopt;

    const ABSENT: &str = "it is compressed, and this build has no `codecs`";

    pub fn unpack_meshopt(_: &Meshopt, _: &[u8]) -> Result<Vec<u8>> {
        Err(ABSENT.to_owned())
    }

    pub enum DracoMesh {}

    impl DracoMesh {
        pub fn decode(_: &[u8], _: [usize; 2]) -> Result<DracoMesh> {
            Err(ABSENT.to_owned())
        }

        pub fn indices(&self) -> Option<Vec<u32>> {
            match *self {}
        }

        pub fn attribute(&self, _: usize, _: usize) -> Result<Vec<f32>> {
            match *self {}
        }
    }
}
