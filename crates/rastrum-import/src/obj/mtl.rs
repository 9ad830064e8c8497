//! MTL files, with the keys that were added to them for physically based rendering.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use glam::{Vec3, Vec4};
use rastrum_scene::{AlphaMode, Assets, Color, MapKind, Material, MaterialHandle};
use rustc_hash::{FxHashMap, FxHashSet};

use super::maps::{Images, Map};
use super::statements::{Statements, for_each_statement};
use crate::budget::MATERIAL_BYTES;
use crate::error::Result;
use crate::geometry::plain_material;
use crate::input::text_of;
use crate::scanner::{Scanner, Words};
use crate::side_files::Purpose;
use crate::source::Source;

/// One `newmtl`, by keyword in lower case.
#[derive(Default)]
pub(super) struct Definition {
    values: FxHashMap<String, Vec<f32>>,
    pub maps: BTreeMap<&'static str, Map>,
}

/// The keywords of maps, each with the one that it means the same as.
const MAPS: [(&str, &str); 12] = [
    ("map_kd", "map_kd"),
    ("map_d", "map_d"),
    ("map_opacity", "map_d"),
    ("map_ke", "map_ke"),
    ("map_pr", "map_pr"),
    ("map_pm", "map_pm"),
    ("map_ps", "map_ps"),
    ("norm", "norm"),
    ("map_norm", "norm"),
    ("map_kn", "norm"),
    ("bump", "bump"),
    ("map_bump", "bump"),
];

/// The bytes that one statement takes in the tables of definitions, on average and besides its text.
const STATEMENT_BYTES: u64 = 512;

/// The materials of a model, by the number of their name.
pub(super) struct Materials {
    defined: FxHashMap<u32, MaterialHandle>,
    /// Without and with vertex colours.
    plain: [Option<MaterialHandle>; 2],
}

impl Materials {
    pub fn get(&mut self, number: u32, has_colors: bool, assets: &mut Assets) -> MaterialHandle {
        let plain = &mut self.plain[usize::from(has_colors)];
        let default = || *plain.get_or_insert_with(|| assets.materials.add(plain_material(has_colors)));
        self.defined.get(&number).copied().unwrap_or_else(default)
    }
}

pub(super) fn load(
    file: &Statements,
    used: BTreeSet<u32>,
    assets: &mut Assets,
    source: &mut Source,
) -> Result<Materials> {
    let (mut definitions, mut seen, mut is_whole) = (FxHashMap::default(), FxHashSet::default(), true);
    for line in file.libraries.iter().filter(|line| !line.is_empty() && seen.insert(line.as_str())).collect::<Vec<_>>()
    {
        for library in find_libraries(line, source) {
            let read = library.and_then(|path| {
                let name = path.file_name().unwrap_or_default().to_owned();
                parse(&path, source, &mut definitions).map_err(|cause| format!("{name:?}: {cause}"))
            });
            if let Err(cause) = read {
                is_whole = false;
                source.warn(format!("material file {cause}"))?;
            }
        }
    }
    let (names, mut wanted) = (file.materials.list(), Vec::new());
    for number in used.into_iter().filter(|&number| number != 0) {
        let name = String::from_utf8_lossy(names[number as usize]);
        match definitions.get(names[number as usize]) {
            Some(definition) => wanted.push((number, name, definition)),
            // Blender writes these for faces that have no material.
            None if !is_whole || file.libraries.is_empty() || name == "(null)" || name == "None" => {}
            None => source.warn(format!("material {name:?} is in no material file"))?,
        }
    }
    let mut images = Images::load(wanted.iter().flat_map(|(_, _, definition)| definition.maps.values()), source)?;
    let mut defined = FxHashMap::default();
    for (number, name, definition) in wanted {
        source.budget.retain(MATERIAL_BYTES, "the materials")?;
        let mut material = Material { name: name.into(), ..definition.material() };
        images.apply(definition, &mut material, assets, source)?;
        if material.maps.contains_key(&MapKind::BaseColor)
            && definition.color("kd").is_none_or(|color| color == Vec3::ZERO)
        {
            material.base_color = Vec3::ONE.extend(material.base_color.w);
        }
        defined.insert(number, assets.materials.add(material));
    }
    Ok(Materials { defined, plain: [None; 2] })
}

/// The line is one name with spaces in it if there is such a file, and else several names.
fn find_libraries(line: &str, source: &Source) -> Vec<Result<PathBuf>> {
    let find = |name: &str| source.find(&[name], None, Purpose::Appearance);
    let whole = find(unquote_name(line));
    let names = split_library_names(line);
    if whole.is_ok() || names.is_empty() { vec![whole] } else { names.into_iter().map(find).collect() }
}

pub(crate) fn unquote_name(name: &str) -> &str {
    name.trim_matches(|letter: char| letter == '"' || letter.is_whitespace())
}

/// Returns the names in an `mtllib` line that has several, each of which ends in `.mtl`. Otherwise it returns none.
pub(crate) fn split_library_names(line: &str) -> Vec<&str> {
    let ends: Vec<usize> =
        line.to_ascii_lowercase().match_indices(".mtl").map(|(start, found)| start + found.len()).collect();
    if ends.len() < 2 {
        return Vec::new();
    }
    [0].iter().chain(&ends).zip(&ends).map(|(&start, &end)| unquote_name(&line[start..end])).collect()
}

fn parse(path: &Path, source: &mut Source, definitions: &mut FxHashMap<Vec<u8>, Definition>) -> Result<()> {
    if source.files.iter().any(|read| read == path) {
        return Ok(());
    }
    let (bytes, mut name) = (source.read_found(path)?, Vec::new());
    let damage =
        for_each_statement(&mut Scanner::new(text_of(&*bytes), &source.budget)?, |keyword, mut words: Words| {
            if matches!(keyword, [] | [b'#', ..]) {
                return Ok(());
            }
            let text_bytes = 3 * (keyword.len() + words.0.len()) as u64;
            source.budget.retain(text_bytes + STATEMENT_BYTES, "the materials")?;
            let keyword = String::from_utf8_lossy(keyword).to_lowercase();
            if keyword == "newmtl" {
                name = words.name().to_vec();
                definitions.insert(name.clone(), Definition::default());
            } else if let Some(definition) = definitions.get_mut(&name) {
                if let Some(&(_, meaning)) = MAPS.iter().find(|map| map.0 == keyword) {
                    definition.maps.extend(Map::parse(words, path).map(|map| (meaning, map)));
                } else {
                    // Words among the numbers, as in `d -halo 0.5`, say nothing that is used.
                    let numbers = std::iter::from_fn(|| (!words.is_done()).then(|| words.number().ok())).flatten();
                    definition
                        .values
                        .insert(keyword, numbers.map(|n| n as f32).filter(|n| n.is_finite()).take(3).collect());
                }
            }
            Ok(())
        })?;
    damage.map_or(Ok(()), Err)
}

impl Definition {
    fn number(&self, key: &str) -> Option<f32> {
        self.values.get(key)?.first().copied()
    }

    fn fraction(&self, key: &str) -> Option<f32> {
        Some(self.number(key)?.clamp(0.0, 1.0))
    }

    /// One number is a grey.
    fn color(&self, key: &str) -> Option<Vec3> {
        let color = self.values.get(key)?.first_chunk().copied().map(Vec3::from_array);
        Some(color.or(self.number(key).map(Vec3::splat))?.max(Vec3::ZERO))
    }

    /// Colours that were meant for a display are sRGB.
    fn display_color(&self, key: &str) -> Option<Vec3> {
        let color = self.color(key)?;
        let bytes = if color.max_element() > 2.0 { color } else { color * 255.0 }.round().to_array().map(|c| c as u8);
        Some(Color::rgb(bytes[0], bytes[1], bytes[2]).to_linear().truncate())
    }

    fn material(&self) -> Material {
        let plain = plain_material(false);
        // Some tools write `Tr` for opacity, and none means to hide a material altogether.
        let from_transparency = self.fraction("tr").filter(|&transparency| transparency < 1.0).map(|t| 1.0 - t);
        let alpha = self.fraction("d").or(from_transparency).unwrap_or(1.0);
        // A Blinn-Phong exponent n has the width of a GGX lobe whose alpha squared is 2 / (n + 2).
        let is_matte = self.color("ks") == Some(Vec3::ZERO);
        let from_exponent = self.number("ns").map(|exponent| (2.0 / (exponent.max(0.0) + 2.0)).powf(0.25));
        Material {
            base_color: Vec4::from((self.display_color("kd").unwrap_or(plain.base_color.truncate()), alpha)),
            alpha_mode: if alpha < 1.0 { AlphaMode::Blend } else { AlphaMode::Opaque },
            emissive: self.color("ke").unwrap_or_default(),
            roughness: self.fraction("pr").or(is_matte.then_some(1.0)).or(from_exponent).unwrap_or(0.6),
            metallic: self.fraction("pm").unwrap_or(0.0),
            sheen_color: Vec3::splat(self.fraction("ps").unwrap_or(0.0)),
            sheen_roughness: 0.5,
            clearcoat: self.fraction("pc").unwrap_or(0.0),
            clearcoat_roughness: self.fraction("pcr").unwrap_or(0.0),
            anisotropy: self.fraction("aniso").unwrap_or(0.0),
            anisotropy_rotation: self.number("anisor").unwrap_or(0.0) * std::f32::consts::TAU,
            ..plain
        }
    }
}
