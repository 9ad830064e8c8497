//! `rastrum info`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use rastrum::{LoadOptions, Model};
use serde_json::{Value, json};

use crate::options::InputOptions;
use crate::terminal;

/// Longer lists are cut short, except in JSON.
const LISTED: usize = 12;

#[derive(Args)]
pub struct Arguments {
    /// A model or scene file
    input: PathBuf,
    /// Print everything as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: InputOptions,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let reading = &arguments.reading;
    let options = LoadOptions { allow_empty: true, ..reading.load_options(reading.create_budget(None, None)) };
    let facts = facts(&reading.load(&arguments.input, &options)?);
    terminal::print(&if arguments.json { facts.to_string() } else { summary(&facts) })
}

fn facts(model: &Model) -> Value {
    let scene = &model.scene;
    // By way of text, so that 0.1 does not become 0.10000000149.
    let exact = |number: f32| number.to_string().parse().unwrap_or(0.0);
    let in_file = |point: rastrum::glam::Vec3| [0, 1, 2].map(|k| exact(point[k]) + scene.origin[k]);
    let named = |names: &[String]| names.iter().map(|name| json!({ "name": name })).collect::<Value>();
    let drawn = scene.objects().map(|(_, object)| object).filter(|object| !object.renderers.is_empty());
    let camera_name = |camera: &rastrum::ModelCamera| match scene.object(camera.object) {
        Some(object) if camera.name.is_empty() => object.name.clone(),
        _ => camera.name.clone(),
    };
    json!({
        "format": model.format.name(),
        "objects": drawn.map(|object| json!({ "id": object.id, "name": object.name })).collect::<Value>(),
        "triangles": model.triangles,
        "bounds": scene.bounds().map(|bounds| json!({ "min": in_file(bounds.min), "max": in_file(bounds.max) })),
        "materials": scene.assets.materials.iter().map(|(_, material)| json!({ "name": material.name })).collect::<Value>(),
        "textures": scene.assets.textures.iter().len(),
        "lights": scene.objects().filter(|(_, object)| object.light.is_some()).count(),
        "cameras": model.cameras.iter().map(|camera| json!({ "index": camera.index, "name": camera_name(camera) })).collect::<Value>(),
        "animations": scene.animations.iter().map(|a| json!({ "name": a.name, "seconds": exact(a.duration()) })).collect::<Value>(),
    "variants": named(&model.variants),
    "scenes": named(&model.scenes),
        "warnings": model.warnings,
    })
}

fn summary(facts: &Value) -> String {
    let line = |key: &str| {
        let text = match &facts[key] {
            Value::String(text) => text.clone(),
            Value::Null => "none".to_owned(),
            Value::Object(bounds) => format!("{} to {}", bounds["min"], bounds["max"]),
            Value::Array(items) => {
                let names: Vec<&str> =
                    items.iter().filter_map(|item| item["name"].as_str()).filter(|name| !name.is_empty()).collect();
                let more = if names.len() > LISTED { ", …" } else { "" };
                let names = names[..names.len().min(LISTED)].join(", ");
                if names.is_empty() { items.len().to_string() } else { format!("{}: {names}{more}", items.len()) }
            }
            other => other.to_string(),
        };
        format!("{key:11} {}", terminal::printable(&text))
    };
    [
        "format",
        "objects",
        "triangles",
        "bounds",
        "materials",
        "textures",
        "lights",
        "cameras",
        "animations",
        "variants",
        "scenes",
    ]
    .map(line)
    .join("\n")
}
