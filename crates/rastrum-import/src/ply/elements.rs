//! Gathering a PLY file's vertices, faces, strips and edges.

use glam::DVec3;

use super::header::{Element, Property, Scalar, Values};
use crate::Limits;
use crate::budget::LoadBudget;
use crate::error::{Result, ensure};
use crate::geometry::Geometry;
use crate::polygons::{Polygons, fan};

/// The first spherical harmonic, which turns a Gaussian splat's coefficients into its colour.
const HARMONIC: f64 = 0.282_094_791_773_878_14;

#[derive(Default)]
pub(super) struct Elements {
    pub positions: Vec<DVec3>,
    /// Without its positions. Colours are sRGB.
    pub geometry: Geometry,
    pub polygons: Polygons,
    /// These are empty, or have a value for each triangle.
    pub face_uvs: Vec<[[f32; 2]; 3]>,
    pub face_colors: Vec<[f32; 3]>,
    pub face_textures: Vec<u32>,
    /// How many faces at the end of the file have no corners, or only vertex 0, as zero bytes would give them.
    pub trailing_zero_face_count: usize,
}

/// Makes room for `count` more values, doubling the capacity as `Vec` would, and charges that to `budget`.
#[inline]
fn reserve_values<T>(values: &mut Vec<T>, count: usize, budget: &LoadBudget) -> Result<()> {
    if values.capacity() - values.len() < count {
        let capacity = (values.len() + count).max(2 * values.capacity());
        budget.retain(((capacity - values.capacity()) * size_of::<T>()) as u64, "the file's vertices and faces")?;
        values.reserve_exact(capacity - values.len());
    }
    Ok(())
}

#[inline]
fn push_value<T>(values: &mut Vec<T>, value: Option<T>, budget: &LoadBudget) -> Result<()> {
    if let Some(value) = value {
        reserve_values(values, 1, budget)?;
        values.push(value);
    }
    Ok(())
}

/// Lengthens `values` to `length` with copies of `value`.
fn pad_values<T: Clone>(values: &mut Vec<T>, length: usize, value: T, budget: &LoadBudget) -> Result<()> {
    reserve_values(values, length.saturating_sub(values.len()), budget)?;
    values.resize(length, value);
    Ok(())
}

impl Element {
    /// Where the properties of the first spelling that is all there are.
    fn find<const N: usize>(&self, spellings: &[[&str; N]], is_list: bool) -> Option<[usize; N]> {
        let place = |name| self.properties.iter().position(|p| p.name == name && p.length.is_some() == is_list);
        spellings
            .iter()
            .find_map(|names| names.iter().map(|&name| place(name)).collect::<Option<Vec<_>>>()?.try_into().ok())
    }

    /// What gives an item's colour, if it has one.
    fn color(&self) -> Option<impl Fn(&[f64]) -> [f32; 3] + use<>> {
        let spellings = [["red", "green", "blue"], ["diffuse_red", "diffuse_green", "diffuse_blue"], ["r", "g", "b"]];
        let (places, scale, offset) = match self.find(&spellings, false) {
            Some(places) => match self.properties[places[0]].scalar {
                Scalar::U8 => (places, 1.0 / 255.0, 0.0),
                Scalar::U16 => (places, 1.0 / 65535.0, 0.0),
                _ => (places, 1.0, 0.0),
            },
            None => (self.find(&[["f_dc_0", "f_dc_1", "f_dc_2"]], false)?, HARMONIC, 0.5),
        };
        let most = if offset == 0.0 { f64::MAX } else { 1.0 };
        Some(move |values: &[f64]| places.map(|place| (values[place] * scale + offset).min(most) as f32))
    }

    fn each(&self, values: &mut Values, visit: impl FnMut(&[f64], &[Vec<f64>]) -> Result<()>) -> Result<()> {
        self.each_of(self.count, values, visit)
    }

    fn each_of(
        &self,
        count: u64,
        values: &mut Values,
        mut visit: impl FnMut(&[f64], &[Vec<f64>]) -> Result<()>,
    ) -> Result<()> {
        let (mut scalars, mut lists) = (vec![0.0; self.properties.len()], vec![Vec::new(); self.properties.len()]);
        // Items with no properties take no bytes, so nothing would end a huge count of them.
        for _ in 0..if self.properties.is_empty() { 0 } else { count } {
            values.item(self, &mut scalars, &mut lists)?;
            visit(&scalars, &lists)?;
        }
        Ok(())
    }
}

/// A negative index becomes one that is out of range.
fn index(value: f64) -> u32 {
    if value < 0.0 { u32::MAX } else { value as u32 }
}

const INDEX_NAMES: &[[&str; 1]] = &[["vertex_indices"], ["vertex_index"], ["indices"]];

impl Elements {
    pub fn read(&mut self, element: &Element, values: &mut Values, limits: &Limits) -> Result<()> {
        let budget = &values.scanner.budget.clone();
        match element.name.as_str() {
            "vertex" if self.positions.is_empty() => self.vertices(element, values, budget),
            "face" if element.count > 0 && self.geometry.triangles.is_empty() => {
                self.faces(element, values, limits, budget)
            }
            "tristrips" => self.strips(element, values, budget),
            "edge" if let Some(ends) = element.find(&[["vertex1", "vertex2"]], false) => element
                .each(values, |item, _| {
                    push_value(&mut self.geometry.segments, Some(ends.map(|end| index(item[end]))), budget)
                }),
            _ => element.each(values, |_, _| Ok(())),
        }?;
        limits.check_triangles(self.geometry.triangles.len() as u64)
    }

    fn vertices(&mut self, element: &Element, values: &mut Values, budget: &LoadBudget) -> Result<()> {
        let position = element.find(&[["x", "y", "z"]], false).ok_or("its vertices have no x, y and z")?;
        let normal = element.find(&[["nx", "ny", "nz"], ["normal_x", "normal_y", "normal_z"]], false);
        let uv = element.find(&[["s", "t"], ["u", "v"], ["texture_u", "texture_v"], ["texture_s", "texture_t"]], false);
        let (color, geometry) = (element.color(), &mut self.geometry);
        element.each(values, |item, _| {
            push_value(&mut self.positions, Some(position.map(|place| item[place]).into()), budget)?;
            push_value(&mut geometry.normals, normal.map(|places| places.map(|place| item[place] as f32)), budget)?;
            push_value(&mut geometry.uvs[0], uv.map(|[u, v]| [item[u] as f32, 1.0 - item[v] as f32]), budget)?;
            push_value(&mut geometry.colors, color.as_ref().map(|color| color(item)), budget)
        })
    }

    fn faces(&mut self, element: &Element, values: &mut Values, limits: &Limits, budget: &LoadBudget) -> Result<()> {
        limits.check_triangles(element.count)?;
        let [indices] = element.find(INDEX_NAMES, true).ok_or("its faces have no list of vertex indices")?;
        let (uvs, texture) = (element.find(&[["texcoord"]], true), element.find(&[["texnumber"]], false));
        let (color, triangles) = (element.color(), &mut self.geometry.triangles);
        let mut read = 0;
        if let [Property { length: Some(Scalar::U8), scalar: Scalar::I32 | Scalar::U32, .. }] = element.properties[..] {
            while read < element.count
                && let Some(run) = values.triangles(element.count - read)?
            {
                read += run.len() as u64;
                reserve_values(triangles, run.len(), budget)?;
                triangles.extend(run);
            }
        }
        element.each_of(element.count - read, values, |item, lists| {
            let is_zero = lists[indices].iter().all(|&value| value == 0.0);
            self.trailing_zero_face_count = if is_zero { self.trailing_zero_face_count + 1 } else { 0 };
            reserve_values(triangles, lists[indices].len().saturating_sub(2), budget)?;
            self.polygons.add(triangles.len(), lists[indices].len());
            triangles.extend(fan(&lists[indices]).map(|corners| corners.map(index)));
            if let Some([uvs]) = uvs {
                let flipped = |[u, v]: [f64; 2]| [u as f32, 1.0 - v as f32];
                reserve_values(&mut self.face_uvs, lists[uvs].len() / 2, budget)?;
                self.face_uvs.extend(fan(lists[uvs].as_chunks().0).map(|corners| corners.map(flipped)));
                pad_values(&mut self.face_uvs, triangles.len(), Default::default(), budget)?;
            }
            color
                .iter()
                .try_for_each(|color| pad_values(&mut self.face_colors, triangles.len(), color(item), budget))?;
            texture.iter().try_for_each(|&[place]| {
                pad_values(&mut self.face_textures, triangles.len(), index(item[place]), budget)
            })
        })
    }

    /// A negative index starts a new strip.
    fn strips(&mut self, element: &Element, values: &mut Values, budget: &LoadBudget) -> Result<()> {
        let [indices] = element.find(INDEX_NAMES, true).ok_or("its strips have no list of vertex indices")?;
        let has_face_values =
            !(self.face_uvs.is_empty() && self.face_colors.is_empty() && self.face_textures.is_empty());
        ensure!(
            !has_face_values || element.count == 0,
            "it mixes strips with faces that have their own colours or textures"
        );
        element.each(values, |_, lists| {
            reserve_values(&mut self.geometry.triangles, lists[indices].len(), budget)?;
            for strip in lists[indices].split(|&value| index(value) == u32::MAX) {
                self.geometry.triangles.extend(crate::polygons::strip(strip).map(|corners| corners.map(index)));
            }
            Ok(())
        })
    }
}
