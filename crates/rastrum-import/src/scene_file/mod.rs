//! Rastrum's scene file: objects, cameras and lights in TOML.

mod components;
mod contents;
mod placement;
mod table;

use contents::Contents;
use placement::{Extent, Place};
use rastrum_scene::{Object, ObjectHandle};
use rustc_hash::FxHashMap;
use table::{Entry, Table, at_line, nearest};
use toml::de::DeTable;

use crate::budget::LoadBudget;
use crate::error::{Result, ensure};
use crate::source::Source;
use crate::{Format, Model, ModelCamera};

const VERSION: u32 = 1;
/// The most memory that one byte of a file turns into: tokens, the parsed document and objects.
const MAX_TEXT_EXPANSION: u64 = 160;
const PLACEMENT_KEYS: &[&str] = &["name", "parent", "position", "rotation_degrees", "look_at", "active"];

/// Whether the first line that says anything is a table's header or sets a key.
pub(crate) fn recognises(text: &[u8]) -> bool {
    let mut lines = text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    let first = lines.find(|line| !line.is_empty() && !line.starts_with(b"#")).unwrap_or_default();
    let key = first.iter().take_while(|&&byte| byte.is_ascii_alphanumeric() || b"_-\"'".contains(&byte)).count();
    first.starts_with(b"[") || (key > 0 && first[key..].trim_ascii().starts_with(b"="))
}

pub(crate) fn reserve_document_memory(bytes: &[u8], budget: &LoadBudget) -> Result<()> {
    budget.retain(bytes.len() as u64 * MAX_TEXT_EXPANSION, "parsing the scene file")
}

pub(crate) fn import(bytes: &[u8], source: &mut Source) -> Result<Model> {
    ensure!(!source.is_part, "it is a scene file, and one scene file cannot hold another");
    reserve_document_memory(bytes, &source.budget)?;
    let text = str::from_utf8(bytes).map_err(|error| {
        at_line(&String::from_utf8_lossy(bytes), error.valid_up_to(), "the text is not UTF-8; save the file as UTF-8")
    })?;
    let document = DeTable::parse(text)
        .map_err(|error| at_line(text, error.span().map_or(0, |span| span.start), error.message()))?;
    // The version comes first, as a later one may have keys that this one does not know.
    let version = Table::new(text, document.get_ref(), &[])?.entry("version");
    if let Some(version) = version.filter(|version| version.number() != Ok(VERSION.into())) {
        return Err(version
            .error(&format!("the file has version {}, and this Rastrum reads version {VERSION}", version.written())));
    }
    let root = Table::new(text, document.get_ref(), &[&["version", "object", "camera", "light"]])?;
    ensure!(version.is_some(), "line 1: a scene file must start with `version = {VERSION}`");
    let tables = |key: &str, own: &[&str]| -> Result<Vec<Table>> {
        root.entry(key).into_iter().flat_map(Entry::items).map(|entry| entry.table(&[PLACEMENT_KEYS, own])).collect()
    };
    let objects = tables("object", &["model", "shape", "scale", "layer", "material"])?;
    let (cameras, lights) = (tables("camera", components::CAMERA_KEYS)?, tables("light", components::LIGHT_KEYS)?);
    source.options.limits.check_objects((objects.len() + cameras.len() + lights.len()) as u64)?;

    let mut model = Model::new(Format::Scene);
    let mut handles = Vec::new();
    for table in &objects {
        handles.push(model.scene.add(components::object(table, false)?));
    }
    for (index, table) in cameras.iter().enumerate() {
        let object = components::object(table, true)?.with_camera(components::camera(table)?);
        let camera = ModelCamera { index, name: object.name.clone(), object: model.scene.add(object) };
        handles.push(camera.object);
        model.cameras.push(camera);
    }
    for table in &lights {
        handles.push(
            model.scene.add(Object { light: Some(components::light(table)?), ..components::object(table, true)? }),
        );
    }
    let all: Vec<_> = objects.iter().chain(&cameras).chain(&lights).zip(handles).collect();
    set_parents(&mut model, &all)?;

    let (mut contents, mut places) = (Contents::new(&mut model, &cameras, source), FxHashMap::default());
    for (index, &(table, handle)) in all.iter().enumerate() {
        let extent = if index < objects.len() { contents.fill(table, handle)? } else { Some(Extent::default()) };
        places.insert(handle, Place { position: components::position(table)?, extent });
    }
    placement::recentre(&mut model.scene, &places);
    Ok(model)
}

fn set_parents(model: &mut Model, all: &[(&Table, ObjectHandle)]) -> Result<()> {
    let mut named: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
    for (index, (table, _)) in all.iter().enumerate() {
        table.get("name", Entry::string)?.into_iter().for_each(|name| named.entry(name).or_default().push(index));
    }
    let find = |entry: Entry| {
        let name = entry.string()?;
        match named.get(name).map(Vec::as_slice) {
            Some(&[index]) => Ok(index),
            Some(_) => Err(entry.error(&format!("the parent {name:?} is ambiguous: several things have that name"))),
            None => {
                Err(entry.error(&format!("the parent {name:?} does not exist{}", nearest(name, named.keys().copied()))))
            }
        }
    };
    let parents: Vec<Option<usize>> = all.iter().map(|(table, _)| table.get("parent", find)).collect::<Result<_>>()?;

    // Each walk marks what it passes with its own start, so meeting that mark again means a cycle.
    let mut walked = vec![None; all.len()];
    for start in 0..all.len() {
        let mut at = Some(start);
        while let Some(index) = at.filter(|&index| walked[index].is_none()) {
            (walked[index], at) = (Some(start), parents[index]);
        }
        if let Some(entry) =
            at.filter(|&index| walked[index] == Some(start)).and_then(|index| all[index].0.entry("parent"))
        {
            return Err(entry
                .error(&format!("the parent {:?} leads back to this object, which makes a cycle", entry.string()?)));
        }
    }
    for (&(_, child), parent) in all.iter().zip(parents) {
        if let Some(parent) = parent {
            model.scene.set_parent(child, Some(all[parent].1)).map_err(|error| error.to_string())?;
        }
    }
    Ok(())
}
