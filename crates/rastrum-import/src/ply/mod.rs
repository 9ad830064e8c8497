//! Stanford PLY: meshes, strips, edges and point clouds, as text or in either byte order.
//!
//! `ply-rs` and its forks are not used: they hand over each value by name, which is several times too slow.

mod elements;
mod header;

use std::collections::BTreeMap;

use elements::Elements;
pub(crate) use header::parse_texture_comment;
use header::{Header, Values};
use rastrum_scene::{MapKind, Material, Object, Topology};

use crate::budget::{LoadBudget, MATERIAL_BYTES};
use crate::coordinates::recentre;
use crate::error::{Result, ensure};
use crate::geometry::{Geometry, Renumbering, decode_colors, is_direction, plain_material};
use crate::input::Input;
use crate::polygons::reorder;
use crate::scanner::{Scanner, Words};
use crate::source::Source;
use crate::{Format, Model, images};

/// A file that ends in this many faces of zero bytes was allocated in full and then not written in full.
const MAX_ZERO_FACES: usize = 8;

pub(crate) fn recognises(start: &[u8]) -> bool {
    let mut words = Words(start);
    words.word().eq_ignore_ascii_case(b"ply") && !words.word().starts_with(b"=")
}

pub(crate) fn import(input: Input, source: &mut Source) -> Result<Model> {
    let budget = &source.budget.clone();
    let mut scanner = Scanner::new(input, budget)?;
    let header = Header::read(&mut scanner)?;
    let list_reservation = budget.reserve_scratch(0, "a list of values")?;
    let mut values = Values { scanner, encoding: header.encoding, list_reservation };
    let mut elements = Elements::default();
    for element in &header.elements {
        elements.read(element, &mut values, &source.options.limits)?;
    }
    let zero_face_count = elements.trailing_zero_face_count;
    ensure!(zero_face_count < MAX_ZERO_FACES, "the file is truncated: its last {zero_face_count} faces are zero bytes");
    if let Some(warning) = values.check_end()? {
        source.warn(warning)?;
    }
    let Elements { positions, mut geometry, polygons, mut face_uvs, mut face_colors, face_textures, .. } = elements;
    ensure!(!positions.is_empty(), "it has no geometry");
    let mut model = Model::new(Format::Ply);
    budget.retain(
        (positions.len() * size_of::<[f32; 3]>() + 2 * polygons.len() * size_of::<[u32; 2]>()) as u64,
        "the mesh",
    )?;
    (geometry.positions, geometry.origin) = recentre(positions);
    model.scene.origin = geometry.origin;
    geometry.check()?;
    polygons.recut(&geometry.positions, &mut geometry.triangles, budget, |first, order| {
        reorder(&mut face_uvs, first, order)
    })?;
    model.triangles = geometry.triangles.len() as u64;

    decode_colors(&mut geometry.colors);
    // Scanners leave a few normals at zero, and other tools all of them.
    let broken = geometry.normals.iter().filter(|normal| !is_direction(*normal)).count();
    if broken > if geometry.triangles.is_empty() { geometry.normals.len() / 2 } else { 0 } {
        geometry.normals = Vec::new();
    }
    if geometry.triangles.is_empty() {
        geometry.topology = if geometry.segments.is_empty() { Topology::Points } else { Topology::Lines };
        source.options.limits.check_strokes(geometry.segments.len().max(geometry.positions.len()) as u64)?;
    } else {
        // Beside faces, edges only say how they connect.
        geometry.segments = Vec::new();
        if geometry.normals.is_empty() {
            geometry.add_normals(source.crease_angle(), &source.workers, budget)?;
        }
    }
    if !face_uvs.is_empty() {
        geometry.uvs[0] = geometry.split_by(face_uvs.as_flattened().iter().copied(), budget)?.0;
    }
    if !face_colors.is_empty() && geometry.colors.is_empty() {
        decode_colors(&mut face_colors);
        geometry.colors = geometry.split_by(face_colors.iter().flat_map(|&color| [color; 3]), budget)?.0;
    }
    let has_several = header.textures.len() > 1 && !face_textures.is_empty();
    let parts = if has_several { by_texture(&geometry, &face_textures, budget)? } else { vec![(0, geometry)] };

    let mut object = Object::new(source.stem.clone());
    for (texture, mut geometry) in parts {
        let name = header.textures.get(texture as usize).filter(|_| !geometry.uvs[0].is_empty());
        let texture = name.map(|name| images::load(name, source)).transpose()?.flatten();
        let material: Material = match texture {
            Some(texture) => {
                // Scanners store the same colours in both.
                geometry.colors = Vec::new();
                plain_material(true).with_map(MapKind::BaseColor, model.scene.assets.textures.add(texture))
            }
            None => plain_material(!geometry.colors.is_empty()),
        };
        budget.retain(MATERIAL_BYTES, "the materials")?;
        let assets = &mut model.scene.assets;
        object = object.with_mesh(assets.meshes.add(geometry.into_mesh(budget)?), assets.materials.add(material));
    }
    model.scene.add(object);
    Ok(model)
}

fn by_texture(whole: &Geometry, textures: &[u32], budget: &LoadBudget) -> Result<Vec<(u32, Geometry)>> {
    budget
        .retain(2 * (size_of_val(&*whole.triangles) + whole.positions.len() * size_of::<u32>()) as u64, "the mesh")?;
    let mut groups = BTreeMap::<u32, Vec<[u32; 3]>>::new();
    textures
        .iter()
        .zip(&whole.triangles)
        .for_each(|(&texture, &triangle)| groups.entry(texture).or_default().push(triangle));
    let mut renumbering = Renumbering::new(whole.positions.len());
    let part = |(texture, mut triangles): (u32, Vec<[u32; 3]>)| {
        let origins = renumbering.apply(triangles.as_flattened_mut());
        budget.retain(2 * size_of::<Geometry>() as u64, "the mesh")?;
        Ok((texture, Geometry { triangles, ..whole.picked(&origins, budget)? }))
    };
    groups.into_iter().map(part).collect()
}
