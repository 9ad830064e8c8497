//! Meshes. Each primitive becomes a mesh of its own, as each has its own attributes.

use std::collections::BTreeMap;
use std::sync::Arc;

use rastrum_scene::{Attribute, MaterialHandle, Mesh, MorphTarget, Topology};

use super::buffers::Buffers;
use super::compression::DracoMesh;
use super::material::{LoadedMaterial, Materials};
use super::schema::{Attributes, Primitive, Root};
use crate::budget::ScratchReservation;
use crate::error::{Result, ensure, item};
use crate::geometry::{Geometry, is_direction, picked};
use crate::polygons::{fan, strip};
use crate::source::Source;

const POINTS: u32 = 0;
const LINES: u32 = 1;
const LINE_LOOP: u32 = 2;
const LINE_STRIP: u32 = 3;
const TRIANGLES: u32 = 4;
const STRIP: u32 = 5;
const FAN: u32 = 6;

/// The working memory of the Draco decoder for each vertex and each index that a primitive declares.
const DRACO_BYTES_PER_VERTEX: u64 = 128;
const DRACO_BYTES_PER_INDEX: u64 = 32;
const PURPOSE: &str = "the mesh";

/// The vertices of one or more primitives that differ only in their materials.
pub(super) struct Shape {
    pub mesh: Mesh,
    pub targets: Arc<[MorphTarget]>,
    pub influences: Arc<[(u16, f32)]>,
}

pub(super) struct Meshes {
    pub shapes: Vec<Shape>,
    /// For each of the file's meshes, the shape and material of each primitive. Those that are not used have none.
    pub parts: Vec<Vec<(usize, MaterialHandle)>>,
}

impl Primitive {
    /// The vertices and the indices that it declares.
    fn counts(&self, root: &Root) -> [usize; 2] {
        let count = |index: Option<usize>| root.accessors.get(index?).map(|accessor| accessor.count);
        let vertices = count(self.attributes.get("POSITION").copied()).unwrap_or(0);
        [vertices, count(self.indices).unwrap_or(vertices)]
    }

    /// Its triangles, and its points or lines.
    pub fn size(&self, root: &Root) -> [u64; 2] {
        let corners = self.counts(root)[1] as u64;
        match self.mode.unwrap_or(TRIANGLES) {
            TRIANGLES => [corners / 3, 0],
            STRIP | FAN => [corners.saturating_sub(2), 0],
            LINES => [0, corners / 2],
            _ => [0, corners],
        }
    }

    pub fn material_in(&self, variant: Option<usize>) -> Option<usize> {
        let mut mappings = self.extensions.variants.mappings.iter();
        let mapping = variant.and_then(|variant| mappings.find(|mapping| mapping.variants.contains(&variant)));
        mapping.map(|mapping| mapping.material).or(self.material)
    }
}

pub(super) fn load(
    buffers: &Buffers,
    used: &[bool],
    materials: &Materials,
    variant: Option<usize>,
    source: &Source,
) -> Result<Meshes> {
    let meshes = &buffers.root.meshes;
    let (mut jobs, mut known, mut parts) = (Vec::new(), BTreeMap::new(), vec![Vec::new(); meshes.len()]);
    for (index, mesh) in meshes.iter().enumerate().filter(|&(index, _)| used[index]) {
        for primitive in &mesh.primitives {
            let material = &materials[&primitive.material_in(variant)];
            let Primitive { attributes, indices, mode, targets, extensions, .. } = primitive;
            let draco = extensions.draco.as_ref().map(|draco| draco.buffer_view);
            let key = (attributes, indices, mode, targets, draco, material.uv_sets, material.tangent_set);
            let shape = *known.entry(key).or_insert(jobs.len());
            jobs.extend((shape == jobs.len()).then_some((index, primitive, material)));
            parts[index].push((shape, material.handle));
        }
    }
    let shapes = source.workers.map(&jobs, |&(index, primitive, material)| {
        read(buffers, primitive, material).map_err(|cause| format!("mesh {index} {:?}: {cause}", meshes[index].name))
    });
    Ok(Meshes { shapes: shapes.into_iter().collect::<Result<_>>()?, parts })
}

/// Where a primitive's vertices come from.
struct Vertices<'a> {
    buffers: &'a Buffers<'a>,
    attributes: &'a Attributes,
    draco: Option<(DracoMesh, &'a Attributes)>,
    /// The ones in use, where many primitives share one long accessor.
    picks: Option<Vec<u32>>,
    scratch: ScratchReservation,
}

impl<'a> Vertices<'a> {
    /// Also returns the indices, if there are any.
    fn open(buffers: &'a Buffers, primitive: &'a Primitive) -> Result<(Vertices<'a>, Option<Vec<u32>>)> {
        let scratch = buffers.budget.reserve_scratch(0, "decoding a primitive")?;
        let mut vertices = Vertices { buffers, attributes: &primitive.attributes, draco: None, picks: None, scratch };
        let counts = primitive.counts(buffers.root);
        let has_plain_copy =
            || vertices.accessor("POSITION").is_ok_and(|found| found.is_some_and(|a| a.buffer_view.is_some()));
        if let Some(draco) = primitive.extensions.draco.as_ref().filter(|_| !has_plain_copy()) {
            buffers.spend(counts[0].max(counts[1]), 4)?;
            vertices.scratch.ensure_capacity(
                counts[0] as u64 * DRACO_BYTES_PER_VERTEX + counts[1] as u64 * DRACO_BYTES_PER_INDEX,
            )?;
            let mesh = DracoMesh::decode(buffers.view(draco.buffer_view)?, counts)?;
            let indices = mesh.indices();
            vertices.draco = Some((mesh, &draco.attributes));
            return Ok((vertices, indices));
        }
        let Some(accessor) = primitive.indices.filter(|_| counts[0] > 0) else { return Ok((vertices, None)) };
        let mut indices = buffers.read::<u32, 1>(accessor)?.into_flattened();
        let (low, high) = indices.iter().fold((u32::MAX, 0), |(low, high), &index| (low.min(index), high.max(index)));
        if indices.len().min(high.saturating_sub(low) as usize) < counts[0] / 2 {
            vertices.scratch.ensure_capacity(2 * size_of_val(&*indices) as u64)?;
            let mut picks = indices.clone();
            radsort::sort(&mut picks);
            picks.dedup();
            indices.iter_mut().for_each(|index| *index = picks.partition_point(|pick| pick < index) as u32);
            vertices.picks = Some(picks);
        }
        Ok((vertices, Some(indices)))
    }

    fn accessor(&self, name: &str) -> Result<Option<&'a super::schema::Accessor>> {
        self.attributes.get(name).map(|&index| item(&self.buffers.root.accessors, index, "accessor")).transpose()
    }

    /// Empty if it has no such attribute.
    fn read<const N: usize>(&self, name: &str) -> Result<Vec<[f32; N]>> {
        let Some(accessor) = self.accessor(name)? else { return Ok(Vec::new()) };
        match self.draco.as_ref().and_then(|(mesh, ids)| Some((mesh, *ids.get(name)?))) {
            Some((mesh, id)) => {
                let scale = accessor.scale();
                self.buffers
                    .budget
                    .retain((accessor.count as u64).saturating_mul(size_of::<[f32; N]>() as u64), PURPOSE)?;
                Ok(mesh
                    .attribute(id, N)?
                    .as_chunks()
                    .0
                    .iter()
                    .map(|value| value.map(|number| number / scale))
                    .collect())
            }
            None => self.buffers.read_some(self.attributes[name], self.picks.as_deref()),
        }
    }

    fn geometry(&self, material: &LoadedMaterial) -> Result<Geometry> {
        let [uv, uv1] = material.uv_sets.map(|set| self.read(&format!("TEXCOORD_{set}")));
        let mut geometry = Geometry {
            positions: self.read("POSITION")?,
            normals: self.read("NORMAL")?,
            uvs: [uv?, uv1?],
            ..Geometry::default()
        };
        // Some exporters fill what they have no values for with zeros.
        if geometry.normals.iter().any(|normal| is_direction(normal)) {
            geometry.tangents =
                Some(self.read("TANGENT")?).filter(|all| all.iter().any(|t| is_direction(t))).unwrap_or_default();
        } else {
            geometry.normals = Vec::new();
        }
        if self.accessor("COLOR_0")?.is_some_and(|accessor| accessor.components() == 4) {
            let colors = self.read::<4>("COLOR_0")?;
            self.buffers.budget.retain(size_of_val(&*colors) as u64, PURPOSE)?;
            (geometry.colors, geometry.alphas) = colors.into_iter().map(|[r, g, b, a]| ([r, g, b], a)).unzip();
        } else {
            geometry.colors = self.read("COLOR_0")?;
        }
        if let Some(picks) = &self.picks {
            self.buffers.budget.retain(size_of_val(&**picks) as u64, PURPOSE)?;
            geometry.source_indices = picks.clone();
            geometry.source_count = self.accessor("POSITION")?.map_or(0, |accessor| accessor.count);
        }
        Ok(geometry)
    }

    /// An attribute for which every one of `count` vertices must have a value, in the order of `origins`.
    fn read_for<const N: usize>(
        &self,
        name: &str,
        (count, origins): (usize, &Option<Vec<u32>>),
    ) -> Result<Vec<[f32; N]>> {
        let values = self.read(name)?;
        ensure!(values.len() == count || values.is_empty(), "its attributes differ in count");
        self.buffers.budget.retain((origins.as_ref().map_or(0, Vec::len) * size_of::<[f32; N]>()) as u64, PURPOSE)?;
        Ok(origins.as_ref().map(|origins| picked(&values, origins)).unwrap_or(values))
    }

    fn influences(&self, order: (usize, &Option<Vec<u32>>)) -> Result<Arc<[(u16, f32)]>> {
        let mut sets = Vec::new();
        for set in (0..).take_while(|set| self.attributes.contains_key(&format!("JOINTS_{set}"))) {
            let [joints, weights] =
                ["JOINTS", "WEIGHTS"].map(|name| self.read_for::<4>(&format!("{name}_{set}"), order));
            let (joints, weights) = (joints?, weights?);
            ensure!(joints.len() == weights.len(), "it has joints without weights");
            // They are collected in a growing list, and then copied.
            self.buffers.budget.retain(2 * (size_of_val(&*joints) + size_of_val(&*weights)) as u64, PURPOSE)?;
            sets.push((joints, weights));
        }
        let of_vertex = |k: usize| {
            sets.iter().flat_map(move |(joints, weights)| joints[k].map(|j| j as u16).into_iter().zip(weights[k]))
        };
        Ok((0..sets.iter().map(|set| set.0.len()).min().unwrap_or(0)).flat_map(of_vertex).collect())
    }

    fn target(&self, material: &LoadedMaterial, order: (usize, &Option<Vec<u32>>)) -> Result<MorphTarget> {
        let [uv, uv1] = material.uv_sets.map(|set| format!("TEXCOORD_{set}"));
        let names = ["POSITION", "NORMAL", "TANGENT", &uv, &uv1, "COLOR_0"];
        let change = |(attribute, name): (Attribute, &str)| {
            let values = match self.accessor(name)?.map(|accessor| accessor.components()) {
                Some(2) => self.read_for::<2>(name, order)?.into_flattened(),
                Some(4) => self.read_for::<4>(name, order)?.into_flattened(),
                _ => self.read_for::<3>(name, order)?.into_flattened(),
            };
            Ok((attribute, values))
        };
        Attribute::ALL
            .into_iter()
            .zip(names)
            .filter(|(_, name)| self.attributes.contains_key(*name))
            .map(change)
            .collect()
    }
}

fn read(buffers: &Buffers, primitive: &Primitive, material: &LoadedMaterial) -> Result<Shape> {
    let (mut vertices, indices) = Vertices::open(buffers, primitive)?;
    let mut geometry = vertices.geometry(material)?;
    let (count, mut origins) = (geometry.positions.len(), None);
    let mode =
        if vertices.draco.is_some() && indices.is_some() { TRIANGLES } else { primitive.mode.unwrap_or(TRIANGLES) };
    let budget = &buffers.budget;
    let corner_bytes = (indices.as_ref().map_or(count, Vec::len) * size_of::<u32>()) as u64;
    let copy_count = match mode {
        POINTS | TRIANGLES => 0,
        LINES => 1,
        _ => 3,
    };
    budget.retain(corner_bytes * (copy_count + u64::from(indices.is_none())), PURPOSE)?;
    let mut corners = indices.unwrap_or_else(|| (0..count as u32).collect());
    geometry.topology = match mode {
        POINTS => Topology::Points,
        LINES | LINE_LOOP | LINE_STRIP => Topology::Lines,
        _ => Topology::Triangles,
    };
    match mode {
        POINTS => {
            ensure!(corners.iter().all(|&index| (index as usize) < count), "the index of a point is out of range")
        }
        LINES => geometry.segments = corners.as_chunks().0.to_vec(),
        LINE_LOOP | LINE_STRIP => {
            corners.extend(corners.first().copied().filter(|_| mode == LINE_LOOP));
            geometry.segments = corners.array_windows().copied().collect();
        }
        TRIANGLES => {
            corners.truncate(corners.len() / 3 * 3);
            let triangles = bytemuck::allocation::try_cast_vec(std::mem::take(&mut corners));
            geometry.triangles = triangles.unwrap_or_else(|(_, corners)| corners.as_chunks().0.to_vec());
        }
        STRIP => geometry.triangles = strip(&corners).collect(),
        FAN => geometry.triangles = fan(&corners).map(|[first, a, b]| [a, b, first]).collect(),
        unknown => return Err(format!("its primitive mode {unknown} is unknown")),
    }
    geometry.check()?;
    let tangent_set = material.tangent_set.filter(|&set| geometry.tangents.is_empty() && !geometry.uvs[set].is_empty());
    if mode == POINTS {
        geometry = Geometry { topology: Topology::Points, ..geometry.picked(&corners, budget)? };
        origins = Some(corners);
    } else if let (Some(set), Topology::Triangles) = (tangent_set, geometry.topology) {
        origins = Some(geometry.add_tangents(set, budget)?);
    }

    let influences = vertices.influences((count, &origins))?;
    let mut targets = Vec::new();
    vertices.draco = None;
    for target in &primitive.targets {
        vertices.attributes = target;
        targets.push(vertices.target(material, (count, &origins))?);
    }
    Ok(Shape { mesh: geometry.into_mesh(budget)?, targets: targets.into(), influences })
}
