//! Cutting triangles into clusters: sort them along a Morton curve, then fill one cluster after another.

use glam::{UVec4, Vec3A};
use rastrum_rhi::{Budget, BudgetError, Mesh};
use rastrum_spmd::{LANES, Lanes, allocate_zeroed, flat_mut};

use super::{Bounds, CLUSTER_TRIANGLES, CLUSTER_VERTICES, CORNER_BITS, Cluster, Order, PART_TRIANGLES, Part};

/// The most working memory that clustering takes for one triangle: its sort key twice, its corners and its packed form.
const SCRATCH_BYTES_PER_TRIANGLE: u64 = 40;
const PURPOSE: &str = "a mesh's clusters";

/// Clusters part `index` of a mesh. Triangles with a repeated or non-finite corner are left out.
pub(crate) fn build_part(mesh: &Mesh, index: usize, order: Order, budget: &Budget) -> Result<Part, BudgetError> {
    let positions = mesh.positions();
    let corners = mesh.corners().chunks(PART_TRIANGLES).nth(index).unwrap_or_default();
    let _scratch = budget.reserve(corners.len() as u64 * SCRATCH_BYTES_PER_TRIANGLE, PURPOSE)?;
    let third = |vertex: u32| Vec3A::from(positions[vertex as usize]) * (1.0 / 3.0);
    let centres = corners.iter().zip(0..).map(|(&[a, b, c], index)| {
        (if a != b && b != c && c != a { third(a) + third(b) + third(c) } else { Vec3A::NAN }, index)
    });
    let centres = centres.filter(|(centre, _)| centre.is_finite());

    let mut groups = Groups::new(corners.len());
    if order == Order::Spatial && corners.len() > LANES {
        let (low, high) = extent(centres.clone().map(|(centre, _)| centre));
        let scale = 1023.0 / (high - low).max_element();
        let mut keys: Vec<(u32, u32)> = Vec::with_capacity(corners.len());
        centres.for_each(|(centre, index)| keys.push((morton((centre - low) * scale), index)));
        radsort::sort_by_key(&mut keys, |&(key, _)| key);
        keys.iter().for_each(|&(_, index)| groups.add(&corners[index as usize]));
    } else {
        centres.for_each(|(_, index)| groups.add(&corners[index as usize]));
    }
    groups.close();
    lay_out(mesh, &groups, budget)
}

fn extent(points: impl Iterator<Item = Vec3A>) -> (Vec3A, Vec3A) {
    points.fold((Vec3A::INFINITY, Vec3A::NEG_INFINITY), |(low, high), point| (low.min(point), high.max(point)))
}

fn morton(point: Vec3A) -> u32 {
    let steps = [(16u32, 0x0300_00ff), (8, 0x0300_f00f), (4, 0x030c_30c3), (2, 0x0924_9249)];
    // Adding 2²³ leaves the whole part in the lowest bits.
    let whole = UVec4::from_array((point + 8_388_608.0).extend(0.0).to_array().map(f32::to_bits)) & 1023;
    let spread = steps.into_iter().fold(whole, |bits, (shift, mask)| (bits | bits << shift) & mask);
    spread.x | spread.y << 1 | spread.z << 2
}

/// Clusters as lists of mesh vertices and packed triangles.
struct Groups {
    vertices: Vec<u32>,
    triangles: Vec<i32>,
    /// Where each cluster ends in the two lists.
    ends: Vec<(usize, usize)>,
    /// The vertices of the cluster that is being filled, with room for a triangle too many.
    open: [u32; CLUSTER_VERTICES + 3],
    open_vertices: u8,
    open_triangles: usize,
    /// By hash of a mesh vertex, its last place in `open`. A collision only costs a second copy of the vertex.
    places: [u8; 4096],
}

impl Groups {
    fn new(triangles: usize) -> Groups {
        let (vertices, triangles) = (Vec::with_capacity(triangles), Vec::with_capacity(triangles));
        Groups {
            vertices,
            triangles,
            ends: Vec::new(),
            open: [0; _],
            open_vertices: 0,
            open_triangles: 0,
            places: [0; _],
        }
    }

    #[inline(always)]
    fn add(&mut self, triangle: &[u32; 3]) {
        loop {
            let (mut count, mut packed) = (self.open_vertices, 0);
            for (corner, &vertex) in (0..).zip(triangle) {
                let place = &mut self.places[(vertex.wrapping_mul(0x9e37_79b1) >> 20) as usize];
                let is_known = (*place < count) & (self.open[usize::from(*place)] == vertex);
                self.open[usize::from(count)] = vertex;
                *place = std::hint::select_unpredictable(is_known, *place, count);
                count += u8::from(!is_known);
                packed |= i32::from(*place) << (corner * CORNER_BITS);
            }
            if usize::from(count) <= CLUSTER_VERTICES && self.open_triangles < CLUSTER_TRIANGLES {
                (self.open_vertices, self.open_triangles) = (count, self.open_triangles + 1);
                return self.triangles.push(packed);
            }
            self.close();
        }
    }

    fn close(&mut self) {
        if std::mem::take(&mut self.open_triangles) > 0 {
            self.vertices.extend(&self.open[..std::mem::take(&mut self.open_vertices).into()]);
            self.ends.push((self.vertices.len(), self.triangles.len()));
        }
    }

    fn iter(&self) -> impl Iterator<Item = (&[u32], &[i32])> {
        let starts = std::iter::once(&(0, 0)).chain(&self.ends);
        starts.zip(&self.ends).map(|(start, end)| (&self.vertices[start.0..end.0], &self.triangles[start.1..end.1]))
    }
}

fn lay_out(mesh: &Mesh, groups: &Groups, budget: &Budget) -> Result<Part, BudgetError> {
    let mut places = [None; _];
    let mut columns = Vec::new();
    for (location, attribute) in mesh.attributes.iter().enumerate() {
        let Some(attribute) = attribute else { continue };
        for component in 0..attribute.components {
            places[location * 4 + component] = Some(columns.len() as u8);
            columns.push((attribute, component));
        }
    }
    let (mut geometry_length, mut attributes_length) = (0, 0);
    let describe = |(vertices, triangles): (&[u32], &[i32])| {
        let vectors = vertices.len().div_ceil(LANES);
        let (geometry, attributes) = (geometry_length as u32, attributes_length as u32);
        geometry_length += triangles.len().div_ceil(LANES) + 3 * vectors;
        attributes_length += (columns.len() - 3) * vectors;
        Cluster { geometry, attributes, triangles: triangles.len() as u8, vectors: vectors as u8 }
    };
    let clusters: Vec<Cluster> = groups.iter().map(describe).collect();

    let mut bounds = vec![Bounds::default(); clusters.len().div_ceil(LANES)];
    let mut reservation = budget.reserve((size_of_val(&*clusters) + size_of_val(&*bounds)) as u64, PURPOSE)?;
    let mut geometry = allocate_zeroed(geometry_length, &mut reservation, PURPOSE)?;
    let mut attributes = allocate_zeroed(attributes_length, &mut reservation, PURPOSE)?;
    for (index, (cluster, (vertices, triangles))) in clusters.iter().zip(groups.iter()).enumerate() {
        let (corners, positions) = geometry[cluster.geometry as usize..].split_at_mut(cluster.triangle_vectors());
        flat_mut(corners)[..triangles.len()].copy_from_slice(triangles);
        let vectors = usize::from(cluster.vectors);
        let rest = attributes[cluster.attributes as usize..].chunks_exact_mut(vectors);
        for (column, (attribute, component)) in positions.chunks_exact_mut(vectors).take(3).chain(rest).zip(&columns) {
            let (used, spare) = flat_mut(column).split_at_mut(vertices.len());
            for (lane, &vertex) in used.iter_mut().zip(vertices) {
                *lane = attribute.values[vertex as usize * attribute.components + component].to_bits() as i32;
            }
            spare.fill(used[0]);
        }
        bound(mesh.positions(), vertices, triangles, &mut bounds[index / LANES], index % LANES);
    }
    Ok(Part { clusters, bounds, geometry, attributes, places, components: columns.len(), _reservation: reservation })
}

fn bound(positions: &[[f32; 3]], vertices: &[u32], triangles: &[i32], bounds: &mut Bounds, lane: usize) {
    let mut points = [Vec3A::ZERO; CLUSTER_VERTICES];
    points.iter_mut().zip(vertices).for_each(|(point, &vertex)| *point = positions[vertex as usize].into());
    let (low, high) = extent(points[..vertices.len()].iter().copied());
    let (centre, half_size) = (low / 2.0 + high / 2.0, high / 2.0 - low / 2.0);

    let scale = 1.0 / half_size.max_element();
    let mut normals = [Vec3A::ZERO; CLUSTER_TRIANGLES];
    let normals = &mut normals[..triangles.len()];
    for (normal, triangle) in normals.iter_mut().zip(triangles) {
        let [a, b, c] =
            [0, 1, 2].map(|corner| points[(triangle >> (corner * CORNER_BITS)) as usize % CLUSTER_VERTICES]);
        *normal = ((b - a) * scale).cross((c - a) * scale).normalize_or_zero();
    }
    let axis = normals.iter().sum::<Vec3A>().normalize_or_zero();
    let cosine =
        normals.iter().filter(|&&normal| normal != Vec3A::ZERO).fold(1.0, |least, normal| normal.dot(axis).min(least));
    let sine = if cosine > 0.05 && axis != Vec3A::ZERO { (1.0 - cosine * cosine).max(0.0).sqrt() + 0.01 } else { 2.0 };

    // The box grows by more than the rounding in transforming it.
    let half_size = half_size + (centre.abs().max_element() + half_size.max_element()) * 2e-6;
    let set = |lanes: &mut Lanes, value: f32| lanes.0[lane] = value.to_bits() as i32;
    for k in 0..3 {
        set(&mut bounds.centre[k], centre[k]);
        set(&mut bounds.half_size[k], half_size[k]);
        set(&mut bounds.cone_axis[k], axis[k]);
    }
    set(&mut bounds.cone_sine, sine);
}
