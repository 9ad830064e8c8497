//! Meshes as clusters: small groups of triangles with their own copy of their vertices, component by component.

mod build;

use std::ops::Range;

pub(crate) use build::build_part;
use rastrum_ir::ATTRIBUTE_LOCATIONS;
use rastrum_spmd::shuffle::prefetch;
use rastrum_spmd::{LANES, Lanes};

pub(crate) const CLUSTER_VERTICES: usize = 64;
pub(crate) const CLUSTER_TRIANGLES: usize = 128;
/// Meshes are clustered in parts of this many triangles, which threads can build and cull independently.
pub(crate) const PART_TRIANGLES: usize = 1 << 17;
/// A triangle is one word: three indices into its cluster, of this many bits each, the first lowest.
pub(crate) const CORNER_BITS: u32 = 6;

/// Whether clustering may reorder triangles. Blending depends on their order.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Order {
    Spatial,
    Given,
}

#[derive(Clone, Copy)]
pub(crate) struct Cluster {
    /// Where its triangles start in `Part::geometry`. Its x, y and z follow them.
    geometry: u32,
    /// Where its other components start in `Part::attributes`.
    attributes: u32,
    pub triangles: u8,
    /// The vectors in each component. Spare lanes repeat a vertex.
    pub vectors: u8,
}

impl Cluster {
    fn triangle_vectors(self) -> usize {
        usize::from(self.triangles).div_ceil(LANES)
    }
}

/// The bounds of 16 clusters.
#[derive(Clone, Copy, Default)]
pub(crate) struct Bounds {
    pub centre: [Lanes; 3],
    pub half_size: [Lanes; 3],
    /// The mean direction of `(b - a) × (c - a)` over the triangles.
    pub cone_axis: [Lanes; 3],
    /// The sine of the largest angle from that axis, or more than 1 if the cone is no use.
    pub cone_sine: Lanes,
}

pub(crate) struct Part {
    pub clusters: Vec<Cluster>,
    pub bounds: Vec<Bounds>,
    /// What visibility needs lies apart from the rest, which only visible clusters read.
    geometry: Vec<Lanes>,
    attributes: Vec<Lanes>,
    /// For each location × 4 + component, its place among a cluster's components. Position comes first.
    places: [Option<u8>; ATTRIBUTE_LOCATIONS * 4],
    components: usize,
    _reservation: rastrum_rhi::Reservation,
}

impl Part {
    #[inline(always)]
    pub fn triangles(&self, cluster: Cluster) -> &[Lanes] {
        &self.geometry[cluster.geometry as usize..][..cluster.triangle_vectors()]
    }

    /// One component of a cluster's vertices, if the mesh has it.
    #[inline(always)]
    pub fn component(&self, cluster: Cluster, slot: u8) -> Option<&[Lanes]> {
        let (place, vectors) = (usize::from(self.places[usize::from(slot)]?), usize::from(cluster.vectors));
        Some(match place.checked_sub(3) {
            None => {
                &self.geometry[cluster.geometry as usize + cluster.triangle_vectors() + place * vectors..][..vectors]
            }
            Some(place) => &self.attributes[cluster.attributes as usize + place * vectors..][..vectors],
        })
    }

    #[inline(always)]
    pub fn prefetch_geometry(&self, cluster: Cluster) {
        let length = cluster.triangle_vectors() + 3 * usize::from(cluster.vectors);
        prefetch_all(&self.geometry, cluster.geometry as usize..cluster.geometry as usize + length);
    }

    #[inline(always)]
    pub fn prefetch_attributes(&self, cluster: Cluster) {
        let length = (self.components - 3) * usize::from(cluster.vectors);
        prefetch_all(&self.attributes, cluster.attributes as usize..cluster.attributes as usize + length);
    }
}

#[inline(always)]
fn prefetch_all(vectors: &[Lanes], range: Range<usize>) {
    range.for_each(|index| prefetch(vectors, index));
}
