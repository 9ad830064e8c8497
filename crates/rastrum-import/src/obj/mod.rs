//! Wavefront OBJ. Each `o` is an object or, in a file with none, each `g`.
//!
//! `tobj` is not used: it refuses text that is not UTF-8 and joined lines, and cuts concave polygons as fans.

mod maps;
mod mtl;
mod statements;

use std::collections::BTreeMap;
use std::ops::Range;

pub(crate) use maps::Map;
pub(crate) use mtl::{split_library_names, unquote_name};
use rastrum_scene::{MapKind, Object, Topology};
pub(crate) use statements::for_each_statement;
use statements::{ABSENT, Statements};

use crate::budget::{LoadBudget, count_object_bytes};
use crate::coordinates::recentre;
use crate::error::{Result, ensure};
use crate::geometry::{Geometry, Renumbering, decode_colors, extend, is_direction, picked, split};
use crate::input::Input;
use crate::polygons::reorder;
use crate::scanner::{Scanner, Words};
use crate::source::Source;
use crate::{Format, Model, normals};

/// Whether any line is an OBJ statement, or there are only comments so far.
pub(crate) fn recognises(start: &[u8]) -> bool {
    let keywords = start.split(|&byte| byte == b'\n' || byte == b'\r').map(|line| Words(line).word());
    let mut statements = keywords.filter(|word| !word.is_empty() && !word.starts_with(b"#")).peekable();
    statements.peek().is_none() || statements.any(|word| matches!(word, b"v" | b"vn" | b"vt" | b"mtllib" | b"o" | b"g"))
}

/// Returns whether a line of `text` is `v` and three numbers, which no other format is likely to have.
pub(crate) fn has_vertex_statement(text: &[u8]) -> bool {
    let is_vertex = |mut words: Words| words.word() == b"v" && (0..3).all(|_| words.number().is_ok());
    text.split(|&byte| byte == b'\n' || byte == b'\r').map(Words).any(is_vertex)
}

/// The elements of one kind that share an object and a material.
type Parts = BTreeMap<(u32, u32, Topology), Vec<Range<usize>>>;

pub(crate) fn import(input: Input, source: &mut Source) -> Result<Model> {
    let budget = source.budget.clone();
    let (mut file, _reservation) = Statements::read(Scanner::new(input, &budget)?, source)?;
    ensure!(!file.positions.is_empty(), "it has no geometry");
    // The recentred positions, their renumbering and whether each has a colour.
    budget.retain(file.positions.len() as u64 * 17, "the mesh")?;
    let (mut model, (positions, origin)) = (Model::new(Format::Obj), recentre(std::mem::take(&mut file.positions)));
    (model.triangles, model.scene.origin) = (file.triangles[0].len() as u64, origin);
    file.check_indices(positions.len())?;
    let [triangles, others @ ..] = &mut file.triangles;
    std::mem::take(&mut file.polygons).recut(&positions, triangles, &budget, |first, order| {
        others.iter_mut().for_each(|other| reorder(other, first, order))
    })?;
    file.fill_normals(&positions, source)?;
    let has_color: Vec<bool> = file.colors.iter().map(|color| !color[0].is_nan()).collect();
    file.colors.iter_mut().filter(|color| color[0].is_nan()).for_each(|color| *color = [0.0; 3]);
    decode_colors(&mut file.colors);
    file.colors.iter_mut().zip(&has_color).filter(|(_, has)| !**has).for_each(|(color, _)| *color = [1.0; 3]);

    // An entry of the map for each kind of element in each run.
    budget.retain(file.runs.len() as u64 * 3 * 160, "the objects")?;
    let parts = file.parts(positions.len());
    source.options.limits.check_objects(parts.len() as u64)?;
    source.options.limits.check_strokes((file.segments.len() + file.points.len()) as u64)?;
    let used = parts.keys().map(|&(_, material, _)| material);
    let mut materials = mtl::load(&file, used.collect(), &mut model.scene.assets, source)?;
    let names = if file.objects.0.is_empty() { file.groups.list() } else { file.objects.list() };
    let (mut renumbering, mut objects) = (Renumbering::new(positions.len()), BTreeMap::new());
    for ((object, material, topology), ranges) in parts {
        let mut geometry = file.geometry(&positions, topology, &ranges, &mut renumbering, &budget)?;
        geometry.origin = origin;
        if !picked(&has_color, &geometry.source_indices).contains(&true) {
            geometry.colors = Vec::new();
        }
        let assets = &mut model.scene.assets;
        let material = materials.get(material, !geometry.colors.is_empty(), assets);
        let has_normal_map = assets.materials.get(material).is_some_and(|m| m.maps.contains_key(&MapKind::Normal));
        if has_normal_map && !geometry.uvs[0].is_empty() {
            geometry.add_tangents(0, &budget)?;
        }
        let name =
            || if object == 0 { source.stem.clone() } else { String::from_utf8_lossy(names[object as usize]).into() };
        let whole = objects.remove(&object).unwrap_or_else(|| Object::new(name()));
        objects.insert(object, whole.with_mesh(assets.meshes.add(geometry.into_mesh(&budget)?), material));
        budget.retain(2 * size_of::<Object>() as u64, "the objects")?;
    }
    for object in objects.into_values() {
        budget.retain(count_object_bytes(&object), "the objects")?;
        model.scene.add(object);
    }
    Ok(model)
}

impl Statements {
    fn check_indices(&mut self, vertices: usize) -> Result<()> {
        let [triangles, uvs, normals] = &mut self.triangles;
        // Some exporters number coordinates and normals that they never write.
        for (indices, _) in
            [(&mut *uvs, self.uvs.len()), (&mut *normals, self.normals.len())].into_iter().filter(|list| list.1 == 0)
        {
            *indices = Vec::new();
        }
        let lists = [
            (triangles.as_flattened(), vertices, "vertices"),
            (self.segments.as_flattened(), vertices, "vertices"),
            (&self.points, vertices, "vertices"),
            (uvs.as_flattened(), self.uvs.len(), "texture coordinates"),
            (normals.as_flattened(), self.normals.len(), "normals"),
        ];
        for (indices, count, what) in lists {
            let highest = indices.iter().map(|index| index.wrapping_add(1)).max().unwrap_or(0);
            ensure!(highest as usize <= count, "index {highest} is out of range: there are {count} {what}");
        }
        Ok(())
    }

    /// Gives a normal to each corner that has none, or one of no length.
    fn fill_normals(&mut self, positions: &[[f32; 3]], source: &Source) -> Result<()> {
        let [triangles, _, indices] = &mut self.triangles;
        let is_usable: Vec<bool> = self.normals.iter().map(|normal| is_direction(normal)).collect();
        let lacks = |index: u32| is_usable.get(index as usize) != Some(&true);
        if triangles.is_empty() || (!indices.is_empty() && !indices.as_flattened().iter().any(|&index| lacks(index))) {
            return Ok(());
        }
        source.budget.retain((size_of_val(&**triangles) + size_of_val(&*self.normals)) as u64, "computing normals")?;
        let (mut made, given) = (triangles.clone(), std::mem::take(indices));
        let groups = std::mem::take(&mut self.smoothing);
        let (mut normals, _) =
            normals::smooth(positions, &mut made, &groups, source.crease_angle(), &source.workers, &source.budget)?;
        for (index, &given) in
            made.as_flattened_mut().iter_mut().zip(given.as_flattened()).filter(|(_, given)| !lacks(**given))
        {
            *index = normals.len() as u32 + given;
        }
        normals.reserve_exact(self.normals.len());
        normals.append(&mut self.normals);
        self.normals = normals;
        *indices = made;
        Ok(())
    }

    fn parts(&mut self, vertices: usize) -> Parts {
        let (mut parts, by_group) = (Parts::new(), self.objects.0.is_empty());
        for runs in self.runs.windows(2) {
            for (kind, topology) in [Topology::Triangles, Topology::Lines, Topology::Points].into_iter().enumerate() {
                let (run, range) = (runs[0], runs[0].starts[kind]..runs[1].starts[kind]);
                if !range.is_empty() {
                    parts
                        .entry((if by_group { run.group } else { run.object }, run.material, topology))
                        .or_default()
                        .push(range);
                }
            }
        }
        // Scanners write a point cloud as bare vertices.
        if parts.is_empty() {
            self.points = (0..vertices as u32).collect();
            parts.entry((0, 0, Topology::Points)).or_default().push(0..vertices);
        }
        parts
    }

    /// One part.
    fn geometry(
        &self,
        positions: &[[f32; 3]],
        topology: Topology,
        ranges: &[Range<usize>],
        renumbering: &mut Renumbering,
        budget: &LoadBudget,
    ) -> Result<Geometry> {
        fn gather<T: Copy>(values: &[T], ranges: &[Range<usize>]) -> Vec<T> {
            ranges.iter().map(|range| &values[range.clone()]).collect::<Vec<_>>().concat()
        }
        let element_count: usize = ranges.iter().map(Range::len).sum();
        let index_count = element_count
            * match topology {
                Topology::Triangles => 3,
                Topology::Lines => 2,
                Topology::Points => 1,
            };
        budget.retain((index_count * size_of::<u32>()) as u64, "the mesh")?;
        let _origins_scratch =
            budget.reserve_scratch((2 * index_count.min(positions.len()) * size_of::<u32>()) as u64, "the mesh")?;
        let retain_values = |count: usize, component_count: usize| {
            budget.retain((count * component_count * size_of::<f32>()) as u64, "the mesh")
        };
        let mut geometry = Geometry { topology, source_count: positions.len(), ..Geometry::default() };
        let mut origins = match topology {
            Topology::Triangles => {
                geometry.triangles = gather(&self.triangles[0], ranges);
                let indices = geometry.triangles.as_flattened_mut();
                let (mut origins, [_, uvs, normals]) = (renumbering.apply(indices), &self.triangles);
                let places = ranges.iter().flat_map(|range| range.start * 3..range.end * 3);
                let corner =
                    |at: usize| [uvs.as_flattened().get(at).copied().unwrap_or(ABSENT), normals.as_flattened()[at]];
                let (corners, copies) = split(indices, origins.len(), places.map(corner), budget)?;
                let _corners_scratch =
                    budget.reserve_scratch((size_of_val(&*corners) + size_of_val(&*copies)) as u64, "the mesh")?;
                retain_values(corners.len(), if uvs.is_empty() { 3 } else { 5 })?;
                extend(&mut origins, &copies);
                geometry.normals = corners.iter().map(|&[_, normal]| self.normals[normal as usize]).collect();
                if corners.iter().any(|&[uv, _]| uv != ABSENT) {
                    geometry.uvs[0] =
                        corners.iter().map(|&[uv, _]| self.uvs.get(uv as usize).copied().unwrap_or_default()).collect();
                }
                origins
            }
            Topology::Lines => {
                geometry.segments = gather(&self.segments, ranges);
                renumbering.apply(geometry.segments.as_flattened_mut())
            }
            Topology::Points => {
                let origins = gather(&self.points, ranges);
                if self.triangles[0].is_empty()
                    && self.normals.len() == positions.len()
                    && self.normals.iter().any(|n| is_direction(n))
                {
                    retain_values(origins.len(), 3)?;
                    geometry.normals = picked(&self.normals, &origins);
                }
                origins
            }
        };
        origins.shrink_to_fit();
        retain_values(origins.len(), if self.colors.is_empty() { 4 } else { 7 })?;
        (geometry.positions, geometry.colors) = (picked(positions, &origins), picked(&self.colors, &origins));
        Ok(Geometry { source_indices: origins, ..geometry })
    }
}
