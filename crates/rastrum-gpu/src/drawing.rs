//! Drawing one group of cells.

use rastrum_rhi::{CommandList, DeviceError, Resources};
use rustc_hash::FxHashMap;
use wgpu::{BufferUsages, CommandEncoder, IndexFormat};

use crate::context::{Context, window};
use crate::culling::Culler;
use crate::images::Images;
use crate::plan::{CellData, GROUP_CELLS, Group};
use crate::shader::RESOURCE_GROUP;
use crate::store::Store;
use crate::transfer::Transfer;

const SLOT_BYTES: u64 = size_of::<CellData>() as u64;

pub(crate) struct Drawer {
    pub store: Store,
    pub transfer: Transfer,
    culler: Culler,
    slots: wgpu::Buffer,
    pub instance_list: wgpu::Buffer,
}

impl Drawer {
    pub fn new(context: &Context) -> Drawer {
        let usage = BufferUsages::UNIFORM | BufferUsages::STORAGE | BufferUsages::COPY_DST;
        let (slots, instance_list) =
            (context.buffer(SLOT_BYTES * GROUP_CELLS as u64, usage), context.buffer(256, usage));
        Drawer {
            store: Store::new(context),
            transfer: Transfer::new(context),
            culler: Culler::new(context),
            slots,
            instance_list,
        }
    }

    /// Encodes a group. It must be submitted before the next, which writes to the same buffers.
    pub fn draw(
        &mut self,
        context: &Context,
        encoder: &mut CommandEncoder,
        (resources, list, images): (&Resources, &CommandList, &Images),
        group: &Group,
    ) -> Result<(), DeviceError> {
        let data = group.data(context.cell_side);
        context.refill(&mut self.slots, &data);
        let culled = self.culler.run(
            context,
            encoder,
            (&self.store, resources, list),
            group,
            [&self.slots, &self.instance_list],
        );
        let halves = [0, 1].map(|half| window(&self.slots, half * SLOT_BYTES / 2, SLOT_BYTES / 2));
        let cell_group = context.bind(
            &self.store.cell_layout,
            (0..).zip(halves.into_iter().chain([self.instance_list.as_entire_binding()])),
        );
        let loader = self.transfer.loader(context, &self.store.cell_layout, images, &group.shape);

        let mut pass = self.transfer.begin(context, encoder, group);
        let mut bound = FxHashMap::default();
        for (slot, (cell, data)) in group.cells.iter().zip(&data).enumerate() {
            let ([x, y], [width, height]) = (data.corner, group.shape.size);
            pass.set_viewport(x as f32, y as f32, width as f32, height as f32, 0.0, 1.0);
            pass.set_scissor_rect(x, y, width, height);
            pass.set_bind_group(0, &cell_group, &[slot as u32 * SLOT_BYTES as u32; 2]);
            if let Some((pipeline, pages)) = &loader {
                pass.set_pipeline(pipeline);
                pass.set_bind_group(1, pages, &[]);
                pass.draw(0..3, 0..1);
            }
            let mut survivors_are_bound = false;
            for (index, draw) in cell.pass.draws.clone().zip(&list.draws[cell.pass.draws.clone()]) {
                pass.set_pipeline(self.store.pipeline(context, resources, draw.pipeline, group.shape.layout)?);
                let sets =
                    || self.store.group(context, resources, draw.pipeline, &list.sets[draw.sets.clone()]).clone();
                pass.set_bind_group(
                    RESOURCE_GROUP,
                    &*bound.entry((draw.pipeline, draw.sets.clone())).or_insert_with(sets),
                    &[],
                );
                for (number, part) in self.store.meshes[draw.mesh].iter().enumerate() {
                    pass.set_bind_group(1, &part.group, &[]);
                    if let Some(&arguments) = culled.get(&(slot, index, number)) {
                        if !std::mem::replace(&mut survivors_are_bound, true) {
                            pass.set_index_buffer(self.culler.survivors.slice(..), IndexFormat::Uint32);
                        }
                        pass.draw_indexed_indirect(&self.culler.arguments, arguments);
                    } else {
                        survivors_are_bound = false;
                        pass.set_index_buffer(part.indices.slice(..), IndexFormat::Uint32);
                        pass.draw_indexed(
                            0..part.triangles * 3,
                            0,
                            draw.instances.start as u32..draw.instances.end as u32,
                        );
                    }
                }
            }
        }
        drop(pass);
        self.transfer.store(context, encoder, images, &self.slots, group);
        Ok(())
    }
}
