//! glTF 2.0 and GLB.

mod accessor;
mod buffers;
mod compression;
mod factors;
mod material;
mod mesh;
mod nodes;
mod rig;
mod schema;
mod tree;

use buffers::Buffers;

use crate::error::{Result, ensure, item};
use crate::source::Source;
use crate::{Format, Limits, Model};

/// The extensions that a file may require.
const EXTENSIONS: [&str; 20] = [
    "EXT_mesh_gpu_instancing",
    "KHR_lights_punctual",
    "KHR_materials_anisotropy",
    "KHR_materials_clearcoat",
    "KHR_materials_diffuse_transmission",
    "KHR_materials_dispersion",
    "KHR_materials_emissive_strength",
    "KHR_materials_ior",
    "KHR_materials_iridescence",
    "KHR_materials_pbrSpecularGlossiness",
    "KHR_materials_sheen",
    "KHR_materials_specular",
    "KHR_materials_transmission",
    "KHR_materials_unlit",
    "KHR_materials_variants",
    "KHR_materials_volume",
    "KHR_mesh_quantization",
    "KHR_node_visibility",
    "KHR_texture_transform",
    "KHR_xmp_json_ld",
];
/// Those that it may require of a build with the `codecs` feature.
const CODECS: [&str; 5] = [
    "EXT_meshopt_compression",
    "EXT_texture_webp",
    "KHR_draco_mesh_compression",
    "KHR_meshopt_compression",
    "KHR_texture_basisu",
];

pub(crate) fn import_binary(bytes: &[u8], source: &mut Source) -> Result<Model> {
    let word = |at: usize| Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize);
    let (version, length) = word(4).zip(word(8)).ok_or("the file is truncated: it ends inside its header")?;
    ensure!(version == 2, "it is glTF version {version}, and only version 2 is supported");
    ensure!(length <= bytes.len(), "the file is truncated: it declares {length} bytes and has only {}", bytes.len());
    let (mut json, mut binary, mut at) = (None, None, 12);
    while at + 8 <= length {
        let chunk =
            word(at).and_then(|size| bytes[at + 8..].get(..size)).ok_or("a chunk runs beyond the end of the file")?;
        match &bytes[at + 4..at + 8] {
            b"JSON" => json = json.or(Some(chunk)),
            b"BIN\0" => binary = binary.or(Some(chunk)),
            _ => {}
        }
        at += 8 + chunk.len();
    }
    let json = json.ok_or("it has no JSON chunk")?;
    // Some writers pad with zeros where the specification asks for spaces.
    import(&json[..json.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)], binary, source)
}

pub(crate) fn import(json: &[u8], binary: Option<&[u8]>, source: &mut Source) -> Result<Model> {
    source.budget.retain(estimate_document_bytes(json), "parsing the JSON")?;
    let root = parse(&String::from_utf8_lossy(json))?;
    let is_known = |name: &str| EXTENSIONS.contains(&name) || (cfg!(feature = "codecs") && CODECS.contains(&name));
    if let Some(unknown) = root.extensions_required.iter().find(|name| !is_known(name)) {
        return Err(format!("it requires the extension {unknown:?}, which is not supported"));
    }
    let mut model = Model::new(Format::Gltf);
    model.scenes = root.scenes.iter().map(|scene| scene.name.clone()).collect();
    model.variants = root.extensions.variants.variants.iter().map(|variant| variant.name.clone()).collect();
    let variant = source.options.variant.as_ref().and_then(|name| crate::pick(model.variants.iter(), name));
    if let (Some(name), None, false) = (&source.options.variant, variant, source.is_part) {
        return Err(format!("it has no material variant {name:?}; it has {:?}", model.variants));
    }
    if root.animations.iter().flat_map(|animation| &animation.channels).any(|channel| channel.target.path == "pointer")
    {
        source.warn("its animations use KHR_animation_pointer, and those channels are not played".to_owned())?;
    }
    source.budget.retain((root.nodes.len() * tree::BYTES_PER_NODE) as u64, "the objects")?;
    let mut placed = tree::walk(&root, source.options, source.is_part)?;
    let used;
    (used, model.triangles) = count(&root, &placed, &source.options.limits)?;

    let buffers = Buffers::load(&root, binary, source)?;
    let primitives = root.meshes.iter().zip(&used).filter(|(_, used)| **used).flat_map(|(mesh, _)| &mesh.primitives);
    let wanted = primitives.map(|primitive| primitive.material_in(variant));
    let materials = material::load(&root, &buffers, wanted, &mut model.scene, source)?;
    let meshes = mesh::load(&buffers, &used, &materials, variant, source)?;
    tree::add_instances(&buffers, &mut placed)?;
    model.scene.origin = tree::recentre(&root, &mut placed, &meshes);
    let objects = nodes::build(&root, &placed, &meshes, &mut model, &source.budget)?;
    let rig = rig::Rig::new(&buffers, &placed, &objects);
    rig.add_deformers(&meshes, &mut model.scene)?;
    model.scene.animations = rig.animations(model.scene.origin)?;
    Ok(model)
}

/// Which meshes are used, and the triangles in all. It checks the limits before any data is read.
fn count(root: &schema::Root, placed: &[tree::Placed], limits: &Limits) -> Result<(Vec<bool>, u64)> {
    let mut uses = vec![0u64; root.meshes.len()];
    for (node, mesh) in placed.iter().filter_map(|placed| Some((&root.nodes[placed.node], placed.mesh?))) {
        item(&root.meshes, mesh, "mesh")?;
        uses[mesh] = uses[mesh].saturating_add(node.instances(root).map_or(1, |count| count as u64));
    }
    let mut totals = [0u64; 3];
    for (primitive, &uses) in
        root.meshes.iter().zip(&uses).flat_map(|(mesh, uses)| mesh.primitives.iter().map(move |p| (p, uses)))
    {
        let [triangles, strokes] = primitive.size(root);
        for (total, each) in totals.iter_mut().zip([triangles, strokes, 1]) {
            *total = total.saturating_add(each.saturating_mul(uses));
        }
    }
    limits.check_triangles(totals[0])?;
    limits.check_strokes(totals[1])?;
    limits.check_objects(totals[2].max(uses.iter().copied().fold(0, u64::saturating_add)))?;
    Ok((uses.into_iter().map(|uses| uses > 0).collect(), totals[0]))
}

/// Returns an upper estimate of the memory that the parsed document takes, which can be hundreds of times its text.
fn estimate_document_bytes(json: &[u8]) -> u64 {
    /// Counts the materials, which are much larger than any other record, without allocating.
    #[derive(serde::Deserialize)]
    struct MaterialList {
        #[serde(default)]
        materials: Vec<serde::de::IgnoredAny>,
    }
    /// Up to this many records are all taken for materials, which saves a pass over the text.
    const MAX_UNCOUNTED_RECORDS: usize = 1024;
    /// The bytes of a number or a string in a list, without the string's text.
    const VALUE_BYTES: usize = 24;

    // serde also reads a record from an array, which as an element of a list does not follow a colon.
    let is_record = |&index: &usize| json[index] == b'{' || !json[..index].trim_ascii_end().ends_with(b":");
    let record_count = memchr::memchr2_iter(b'{', b'[', json).filter(is_record).count();
    let count_materials = || serde_json::from_slice::<MaterialList>(json).ok().map(|list| list.materials.len());
    let material_count = (record_count > MAX_UNCOUNTED_RECORDS).then(count_materials).flatten().unwrap_or(record_count);
    let value_count = memchr::memchr_iter(b',', json).count();
    // Lists double as they grow.
    let record_bytes = 2 * size_of::<schema::Node>().max(size_of::<schema::Primitive>());
    json.len() as u64
        + record_count as u64 * record_bytes as u64
        + material_count as u64 * 2 * size_of::<schema::Material>() as u64
        + value_count as u64 * VALUE_BYTES as u64
}

fn parse(json: &str) -> Result<schema::Root> {
    let check_version = |asset: &schema::Asset| {
        ensure!(!asset.version.is_empty(), "it is JSON, but not glTF: it has no asset version");
        ensure!(
            asset.version.starts_with('2'),
            "it is glTF version {:?}, and only version 2 is supported",
            asset.version
        );
        Ok(())
    };
    match serde_json::from_str::<schema::Root>(json) {
        Ok(root) => check_version(&root.asset).map(|()| root),
        Err(error) if error.is_eof() => Err(format!("the file is truncated: its JSON ends early ({error})")),
        Err(error) => {
            serde_json::from_str(json).map_or(Ok(()), |header: schema::Header| check_version(&header.asset))?;
            Err(format!("its JSON is not valid glTF: {error}"))
        }
    }
}
