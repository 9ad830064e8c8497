//! STL, binary or text. Its normals are so often wrong that they are never read.
//!
//! `stl_io` is not used: it reads `f32` text, and takes a binary file whose header says "solid" for text.

use glam::DVec3;

use rastrum_scene::{Object, UpAxis};

use crate::budget::{MESH_BYTES, count_object_bytes};
use crate::coordinates::recentre;
use crate::error::{Result, ensure};
use crate::geometry::{Geometry, Renumbering, picked, plain_material};
use crate::input::Input;
use crate::polygons::fan;
use crate::scanner::{Scanner, Words, expected};
use crate::source::Source;
use crate::welding::{Bits, Welder};
use crate::{Format, Model};

const HEADER_BYTES: u64 = 84;

const FACET_BYTES: u64 = 50;
/// A file that ends in this many facets of zero bytes was allocated in full and then not written in full.
const MAX_ZERO_FACETS: u64 = 8;

fn declared_facets(head: &[u8]) -> Option<u64> {
    Some(u32::from_le_bytes(*head.get(80..)?.first_chunk()?).into())
}

/// Whether the file is exactly as long as a binary STL with its count would be.
pub(crate) fn has_binary_size(input: &Input) -> bool {
    input.head().contains(&0)
        && declared_facets(input.head()).is_some_and(|n| HEADER_BYTES + FACET_BYTES * n == input.size)
}

/// Returns whether some bytes are coordinates that a model could have.
fn has_plausible_corners(corners: &[u8]) -> bool {
    corners.as_chunks().0.iter().all(|&bytes| f32::from_le_bytes(bytes).abs() < 1e15)
}

/// Whether the file is not text, and has believable coordinates where a first facet would be.
pub(crate) fn recognises_binary(head: &[u8]) -> bool {
    let start = &head[..head.len().min(400)];
    start.len() >= 84 && start[80..].contains(&0) && start.get(96..132).is_none_or(has_plausible_corners)
}

/// Returns whether the file's size fits its count, or it counts no facets and holds a whole number of them.
pub(crate) fn is_certainly_binary(input: &Input) -> bool {
    let Some(facet_bytes) = input.size.checked_sub(HEADER_BYTES).filter(|&bytes| bytes > 0) else { return false };
    let has_text_header = input.head()[..4].iter().all(|byte| (b' '..=b'~').contains(byte));
    let is_streamed = declared_facets(input.head()) == Some(0) && facet_bytes.is_multiple_of(FACET_BYTES);
    has_binary_size(input) || (is_streamed && has_text_header)
}

pub(crate) fn recognises_text(start: &[u8]) -> bool {
    [b"solid", b"facet"].iter().any(|word| start.get(..5).is_some_and(|found| found.eq_ignore_ascii_case(*word)))
}

struct Facets<const N: usize> {
    welder: Welder<N>,
    /// The name and first triangle of each solid.
    solids: Vec<(String, usize)>,
}

impl<const N: usize> Facets<N> {
    fn into_model(self, source: &Source, position: impl Fn(Bits<N>) -> DVec3) -> Result<Model> {
        let budget = &source.budget;
        let mut solids = self.solids;
        let (vertices, mut triangles) = self.welder.finish()?;
        ensure!(!triangles.is_empty(), "it has no triangles");
        budget.retain((size_of_val(&*triangles) + vertices.len() * size_of::<[f32; 3]>()) as u64, "the mesh")?;
        let scratch = budget
            .reserve_scratch((vertices.len() * (size_of::<DVec3>() + size_of::<Bits<N>>())) as u64, "the mesh")?;
        let (mut positions, origin) = recentre(vertices.into_iter().map(position).collect());
        drop(scratch);
        let mut model = Model::new(Format::Stl);
        (model.triangles, model.scene.origin, model.scene.up) = (triangles.len() as u64, origin, UpAxis::Z);

        // Drops the unnamed first solid of a text file, and any other without triangles.
        solids.reverse();
        solids.dedup_by_key(|&mut (_, first_triangle)| first_triangle);
        solids.reverse();
        if solids.len() > 1 {
            // Each solid gets its own triangles, and at most three vertices with their indices for each.
            budget.retain(triangles.len() as u64 * 60, "the mesh")?;
        }
        let (mut renumbering, mut parts) = (Renumbering::new(positions.len()), Vec::new());
        let is_whole = solids.len() == 1;
        for (name, first) in solids.into_iter().rev() {
            let mut triangles = if first == 0 { std::mem::take(&mut triangles) } else { triangles.split_off(first) };
            let positions = if is_whole {
                std::mem::take(&mut positions)
            } else {
                picked(&positions, &renumbering.apply(triangles.as_flattened_mut()))
            };
            parts.extend(
                (!triangles.is_empty())
                    .then(|| (name, Geometry { positions, triangles, origin, ..Geometry::default() })),
            );
        }
        drop((positions, renumbering));
        let material = model.scene.assets.materials.add(plain_material(false));
        for (name, mut geometry) in parts.into_iter().rev() {
            geometry.add_normals(source.crease_angle(), &source.workers, budget)?;
            let mesh = model.scene.assets.meshes.add(geometry.into_mesh(budget)?);
            let object = Object::new(name).with_mesh(mesh, material);
            budget.retain(count_object_bytes(&object), "the objects")?;
            model.scene.add(object);
        }
        Ok(model)
    }
}

pub(crate) fn import_binary(input: Input, source: &mut Source) -> Result<Model> {
    let (declared, size) = (declared_facets(input.head()).unwrap_or(0), input.size);
    let truncated = |found: u64| format!("the file is truncated: it declares {declared} facets and holds only {found}");
    let room = size.saturating_sub(HEADER_BYTES) / FACET_BYTES;
    ensure!(declared <= room || size == 0, "{}", truncated(room));
    source.options.limits.check_triangles(if declared == 0 { room } else { declared })?;

    let mut scanner = Scanner::new(input, &source.budget)?;
    let mut welder =
        Welder::with_capacity(if declared == 0 { room } else { declared.min(room) } as usize, &source.budget)?;
    scanner.bytes::<{ HEADER_BYTES as usize }>()?;
    let mut zero_facet_count = 0;
    let mut has_foreign_trailer = false;
    loop {
        let facets = scanner.buffered().as_chunks::<{ FACET_BYTES as usize }>().0;
        for facet in facets {
            let is_zero = *facet == [0; _];
            // Tools that stream their output leave the count at zero. Past any other count, zeros are padding.
            if declared > 0 && welder.count() as u64 >= declared {
                has_foreign_trailer |= !is_zero && !is_plausible_facet(facet);
                if is_zero || has_foreign_trailer {
                    continue;
                }
            }
            zero_facet_count = if is_zero { zero_facet_count + 1 } else { 0 };
            // Adding zero makes the two zeros one.
            let bits = |k: usize| (f32::from_le_bytes(facet.as_chunks().0[k]) + 0.0).to_bits();
            welder.add([[bits(3), bits(4), bits(5)], [bits(6), bits(7), bits(8)], [bits(9), bits(10), bits(11)]])?;
        }
        scanner.skip(size_of_val(facets));
        source.options.limits.check_triangles(welder.count() as u64)?;
        if !scanner.refill()? {
            break;
        }
    }
    let found = welder.count() as u64;
    ensure!(found >= declared, "{}", truncated(found));
    if declared > 0 && found > declared {
        source.warn(format!("the header declares {declared} facets, but the file holds {found}; all are drawn"))?;
    }
    if has_foreign_trailer {
        source.warn(format!("data that is not STL follows facet {found}, so the file may be damaged"))?;
    }
    if declared == 0 && scanner.buffered().iter().any(|&byte| byte != 0) {
        source.warn(format!("the file ends inside facet {}, so it may be truncated", found + 1))?;
    }
    if zero_facet_count >= MAX_ZERO_FACETS {
        source.warn(format!("the last {zero_facet_count} facets are zero bytes, so the file may be truncated"))?;
    }
    let facets = Facets { welder, solids: vec![(source.stem.clone(), 0)] };
    facets.into_model(source, |bits| bits.map(|bits| f32::from_bits(bits).into()).into())
}

/// Returns whether a record is a facet and not text, which also reads as numbers.
fn is_plausible_facet(facet: &[u8; FACET_BYTES as usize]) -> bool {
    let is_text = facet.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace());
    !is_text && has_plausible_corners(&facet[12..48])
}

#[derive(PartialEq)]
enum Keyword {
    Solid,
    Facet,
    Vertex,
    EndFacet,
    EndSolid,
    /// A word that says nothing new.
    Filler,
}

fn keyword(words: &mut Words) -> Result<Keyword> {
    let word = words.word();
    let is = |keyword: &str| word.eq_ignore_ascii_case(keyword.as_bytes());
    let begins =
        |keyword: &str| word.get(..keyword.len()).is_some_and(|start| start.eq_ignore_ascii_case(keyword.as_bytes()));
    Ok(match () {
        () if is("vertex") => Keyword::Vertex,
        () if is("outer") || is("loop") || is("endloop") || is("end") => Keyword::Filler,
        () if is("facet") => Keyword::Facet,
        () if is("endfacet") => Keyword::EndFacet,
        () if is("normal") || is("color") => {
            let mut ahead = *words;
            while ahead.word().first().is_some_and(|&first| !matches!(first | 32, b'o' | b'v' | b'f')) {
                *words = ahead;
            }
            Keyword::Filler
        }
        () if begins("solid") => Keyword::Solid,
        () if begins("endsolid") => Keyword::EndSolid,
        () => return Err(expected("an STL keyword", word)),
    })
}

pub(crate) fn import_text(input: Input, source: &mut Source) -> Result<Model> {
    let mut scanner = Scanner::new(input, &source.budget)?;
    let mut facets = Facets { welder: Welder::with_capacity(0, &source.budget)?, solids: Vec::new() };
    let mut corner_reservation = source.budget.reserve_scratch(0, "a polygon")?;
    let (mut corners, mut last, mut in_facet) = (Vec::new(), Keyword::Filler, false);
    let cut_short =
        |scanner: &Scanner| format!("the file is truncated: it ends inside a facet, at line {}", scanner.line_number);
    facets.solids.push((source.stem.clone(), 0));
    while let Some(keyword) = scanner.take(keyword)? {
        match keyword {
            Keyword::Vertex => {
                let mut number = || scanner.take(|words| words.number())?.ok_or_else(|| cut_short(&scanner));
                corners.push(bytemuck::cast::<_, Bits<6>>([number()? + 0.0, number()? + 0.0, number()? + 0.0]));
                if corners.len() == corners.capacity() {
                    corner_reservation.ensure_capacity(2 * size_of_val(&*corners) as u64)?;
                }
            }
            Keyword::Facet | Keyword::EndFacet => {
                fan(&corners).try_for_each(|triangle| facets.welder.add(triangle))?;
                corners.clear();
                in_facet = keyword == Keyword::Facet;
                source.options.limits.check_triangles(facets.welder.count() as u64)?;
            }
            Keyword::Solid => {
                let name = String::from_utf8_lossy(scanner.words().0.trim_ascii());
                source.budget.retain(MESH_BYTES + name.len() as u64, "the objects")?;
                facets
                    .solids
                    .push((if name.is_empty() { source.stem.clone() } else { name.into() }, facets.welder.count()));
                source.options.limits.check_objects(facets.solids.len() as u64 - 1)?;
                scanner.skip_line();
            }
            Keyword::EndSolid => scanner.skip_line(),
            Keyword::Filler => {}
        }
        last = keyword;
    }
    ensure!(!in_facet && corners.is_empty(), "{}", cut_short(&scanner));
    if last == Keyword::EndFacet {
        source.warn("it has no `endsolid`, so it may be truncated".to_owned())?;
    }
    facets.into_model(source, |bits| DVec3::from_array(bytemuck::cast(bits)))
}
