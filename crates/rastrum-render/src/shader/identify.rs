//! Writes an object-id pass for a shader that has none.
//!
//! It calls copies of the forward pass's two stages, so ids and depth follow whatever they displace or discard.

use super::description::PassDescription;
use super::outline::{Declaration, Member};

pub(super) const VERTEX: &str = "identify_vertex";
pub(super) const FRAGMENT: &str = "identify_fragment";

/// The library's `Vertex`, by location, with each attribute widened as a mesh would widen it.
const ATTRIBUTES: [&str; 8] = [
    "vec4f(in.position, 1.0)",
    "vec4f(in.normal, 1.0)",
    "in.tangent",
    "vec4f(in.uv, 0.0, 1.0)",
    "vec4f(in.uv1, 0.0, 1.0)",
    "in.color",
    "vec4f(in.corner, 0.0, 0.0, 1.0)",
    "vec4f(in.other_end, 1.0)",
];

/// The WGSL of the two stages. `all` are the declarations of `source`, and `library` gives the library's names.
pub(super) fn write(
    source: &str,
    all: &[Declaration],
    forward: &PassDescription,
    library: impl Fn(&str) -> String,
) -> Option<String> {
    let find = |name: &str| all.iter().find(|declaration| declaration.name == name);
    let (vertex, fragment) = (find(&forward.vertex)?, find(&forward.fragment)?);
    // Each bound value of a parameter or result, with the way to reach it from the whole.
    let parts = |whole: &Member| match find(&whole.ty).filter(|_| whole.binding().is_none()) {
        Some(fields) => fields.members.iter().map(|member| (member.clone(), format!(".{}", member.name))).collect(),
        None => vec![(whole.clone(), String::new())],
    };
    let call = |stage: &Declaration, value: &dyn Fn(&Member) -> Option<String>| {
        let argument = |whole: &Member| {
            let values = parts(whole).iter().map(|(part, _)| value(part)).collect::<Option<Vec<_>>>()?;
            Some(if whole.binding().is_some() {
                values.concat()
            } else {
                format!("{}({})", whole.ty, values.join(", "))
            })
        };
        Some(format!(
            "plain_{}({})",
            stage.name,
            stage.members.iter().map(argument).collect::<Option<Vec<_>>>()?.join(", ")
        ))
    };

    let varyings: Vec<(Member, String)> = parts(vertex.result.as_ref()?);
    let field = |(k, (member, _)): (usize, &(Member, String))| {
        format!("{} v{k}: {},\n", member.attributes.join(" "), member.ty)
    };
    let fields: String = varyings.iter().enumerate().map(field).collect();
    let copies: String = varyings.iter().map(|(_, path)| format!("out{path}, ")).collect();
    let own_or_standard =
        |name: &str| match varyings.iter().any(|(member, _)| member.name == name && member.ty.starts_with("vec3")) {
            true => format!("out.{name}"),
            false => format!("standard.{name}"),
        };
    let (offset, normal) = (own_or_standard("offset"), own_or_standard("normal"));
    let vertex_call = call(vertex, &attribute)?;
    let fragment_call = call(fragment, &|member| match member.binding()? {
        "@builtin(front_facing)" => Some("front".to_owned()),
        binding => {
            Some(format!("in.v{}", varyings.iter().position(|(varying, _)| varying.binding() == Some(binding))?))
        }
    })?;
    let outputs: Vec<(Member, String)> = fragment.result.iter().flat_map(parts).collect();
    let color =
        outputs.iter().find(|(member, _)| member.binding() == Some("@location(0)") && member.ty.starts_with("vec4"));
    let [has_feature, blended, has_normals, view] = ["has_feature", "BLENDED", "HAS_NORMALS", "view"].map(&library);
    let shade = match color {
        Some((_, path)) => {
            format!(
                "let out = {fragment_call}; if {has_feature}({blended}) && out{path}.a <= {view}.alpha_threshold {{ discard; }}"
            )
        }
        None => format!("{fragment_call};"),
    };
    let [vertex_type, identity, place_vertex, face_normal] =
        ["Vertex", "Identity", "place_vertex", "face_normal"].map(&library);
    Some(format!(
        "{}{}
        struct IdentifyVaryings {{
            {fields}
            @location(13) offset: vec3f, @location(14) normal: vec3f, @location(15) @interpolate(flat) id: u32,
        }}
        @vertex fn {VERTEX}(in: {vertex_type}) -> IdentifyVaryings {{
            let standard = {place_vertex}(per_object[in.instance], in);
            let out = {vertex_call};
            return IdentifyVaryings({copies}{offset}, {normal}, standard.id);
        }}
        @fragment fn {FRAGMENT}(in: IdentifyVaryings, @builtin(front_facing) front: bool) -> {identity} {{
            var normal = {face_normal}(in.offset);
            {shade}
            if {has_feature}({has_normals}) {{ normal = normalize(in.normal) * select(-1.0, 1.0, front); }}
            return {identity}(in.id, normal);
        }}",
        plain(source, vertex),
        plain(source, fragment),
    ))
}

/// A copy of an entry point that other functions can call.
fn plain(source: &str, stage: &Declaration) -> String {
    let parameters: Vec<String> =
        stage.members.iter().map(|member| format!("{}: {}", member.name, member.ty)).collect();
    let result = stage.result.as_ref().map_or(String::new(), |result| format!("-> {}", result.ty));
    format!("fn plain_{}({}) {result} {}\n", stage.name, parameters.join(", "), &source[stage.body.clone()])
}

/// A vertex input, taken from the library's `Vertex`.
fn attribute(member: &Member) -> Option<String> {
    let location: usize = member.binding()?.strip_prefix("@location(")?.strip_suffix(')')?.parse().ok()?;
    if location == rastrum_ir::INSTANCE_LOCATION as usize {
        return Some(format!("{}(in.instance)", member.ty));
    }
    let components = member.ty.strip_prefix("vec").and_then(|rest| rest.get(..1)?.parse().ok()).unwrap_or(1);
    Some(format!("{}.{}", ATTRIBUTES.get(location).unwrap_or(&"vec4f(0.0, 0.0, 0.0, 1.0)"), "xyzw".get(..components)?))
}
