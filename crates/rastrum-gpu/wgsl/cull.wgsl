// Drops the triangles that face away, lie outside or miss every sample, before the rasterizer sees them.

struct Job {
    slot: u32,
    first_instance: u32,
    instances: u32,
    // Its draw's place among the indirect arguments.
    draw: u32,
    first_index: u32,
    // 1 keeps clockwise triangles and 2 counter-clockwise ones.
    windings: u32,
}

struct Arguments {
    index_count: atomic<u32>,
    rest: array<u32, 4>,
}

struct Jobs {
    list: array<vec4u, 512>,
}

@group(0) @binding(0) var<storage> slots: array<GpuSlot>;
@group(0) @binding(1) var<storage> instance_list: array<u32>;
@group(0) @binding(2) var<storage> instances: array<mat4x4f>;
@group(0) @binding(3) var<storage, read_write> arguments: array<Arguments>;
@group(0) @binding(4) var<storage, read_write> survivors: array<u32>;
@group(0) @binding(5) var<uniform> jobs: Jobs;
@group(1) @binding(0) var<storage> mesh: array<u32>;
@group(1) @binding(1) var<storage> indices: array<u32>;

var<workgroup> kept: atomic<u32>;
var<workgroup> first: u32;

fn clip_position(cell: GpuCell, rows: mat4x4f, vertex: u32) -> vec4f {
    let at = GPU_MESH_HEADER + vertex * mesh[1];
    let position = bitcast<vec3f>(vec3u(mesh[at], mesh[at + 1u], mesh[at + 2u]));
    let offset = (vec4f(position, 0.0) * rows).xyz + (vec3f(rows[0].w, rows[1].w, rows[2].w) - cell.eye);
    let clip = cell.clip_from_offset * vec4f(offset, 1.0);
    return vec4f(clip.xy * cell.window.xy + cell.window.zw * clip.w, clip.zw);
}

fn may_show(cell: GpuCell, windings: u32, a: vec4f, b: vec4f, c: vec4f) -> bool {
    if min(a.w, min(b.w, c.w)) <= 0.0 {
        return max(a.w, max(b.w, c.w)) > 0.0;
    }
    let half_size = vec2f(cell.size) * 0.5;
    let p = a.xy / a.w * half_size + half_size;
    let q = b.xy / b.w * half_size + half_size;
    let r = c.xy / c.w * half_size + half_size;
    // Snapping moves a corner by less than this, and so the area by less than this times the perimeter.
    let slack = 0.01;
    let reach = select(slack, slack + 0.375, cell.samples > 1u);
    let low = min(p, min(q, r));
    let high = max(p, max(q, r));
    let misses = any(max(ceil(low - 0.5 - reach), vec2f()) > min(floor(high - 0.5 + reach), vec2f(cell.size) - 1.0));
    let counter_clockwise = (q.x - p.x) * (r.y - p.y) - (q.y - p.y) * (r.x - p.x);
    let doubt = slack * (high.x - low.x + high.y - low.y);
    let faces_away = (counter_clockwise > doubt && (windings & 2u) == 0u) || (counter_clockwise < -doubt && (windings & 1u) == 0u);
    return !(misses || faces_away);
}

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
    let words = array(jobs.list[2u * id.y], jobs.list[2u * id.y + 1u]);
    let job = Job(words[0].x, words[0].y, words[0].z, words[0].w, words[1].x, words[1].y);
    let triangles = arrayLength(&indices) / 3u;
    let instance = id.x / triangles;
    let at = 3u * (id.x % triangles);
    let corners = vec3u(indices[at], indices[at + 1u], indices[at + 2u]);

    var place = 0xffffffffu;
    if instance < job.instances {
        let cell = slots[job.slot].cell;
        let rows = instances[instance_list[job.first_instance + instance]];
        let a = clip_position(cell, rows, corners.x);
        if may_show(cell, job.windings, a, clip_position(cell, rows, corners.y), clip_position(cell, rows, corners.z)) {
            place = atomicAdd(&kept, 3u);
        }
    }
    workgroupBarrier();
    if lane == 0u && atomicLoad(&kept) > 0u {
        first = job.first_index + atomicAdd(&arguments[job.draw].index_count, atomicLoad(&kept));
    }
    workgroupBarrier();
    if place != 0xffffffffu {
        // The vertex stage finds the instance in the high bits of each index.
        for (var k = 0u; k < 3u; k++) {
            survivors[first + place + k] = instance << mesh[0] | corners[k];
        }
    }
}
