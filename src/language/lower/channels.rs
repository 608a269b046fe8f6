//! Executes `send` and `receive`.
//!
//! A channel has the cells of a list of its messages. An unordered one keeps them sorted, so that equal bags are one
//! state.

use std::rc::Rc;

use super::layout::{Layout, LayoutKind};
use super::places::Access;
use super::values::Symbolic;
use super::{Lowered, Lowerer};
use crate::language::syntax::ast::Strength;
use crate::language::typing::tree::{DeclId, DeclarationKind, Expr};
use crate::model::{Domain, ExprId};

/// The contents of a channel.
struct Queue {
    message: Rc<Layout>,
    length: ExprId,
    /// The cells of each slot.
    slots: Vec<Vec<ExprId>>,
}

impl Queue {
    fn new(layout: &Layout, cells: &[ExprId]) -> Self {
        let LayoutKind::List(message, _) = &layout.kind else { unreachable!("a channel is laid out as a list") };
        let slots = layout.items().map(|(_, slot)| cells[slot].to_vec()).collect();
        Queue { message: message.clone(), length: cells[0], slots }
    }

    fn cells(&self) -> Vec<ExprId> {
        [self.length].into_iter().chain(self.slots.concat()).collect()
    }

    fn capacity(&self) -> i64 {
        self.slots.len() as i64
    }
}

impl Lowerer<'_> {
    pub(super) fn is_unordered(&self, id: DeclId) -> bool {
        matches!(self.declaration(id).kind, DeclarationKind::Channel { is_unordered: true, .. })
    }

    fn queue(&mut self, channel: &Access) -> Lowered<Queue> {
        let layout = self.layout_at(channel);
        let queue = Queue::new(&layout, &self.read_cells(channel, layout.width)?);
        self.spend(queue.slots.len(), channel.span).map(|()| queue)
    }

    /// Adds a message to a channel. If the channel is full, an action blocks and an event raises a fault.
    pub(super) fn send(&mut self, channel: &Access, values: &[Expr], strength: Strength) -> Lowered<()> {
        let mut queue = self.queue(channel)?;
        let full = self.exprs.eq_constant(queue.length, queue.capacity());
        if strength == Strength::Event {
            self.raise(full, channel.span, |this| {
                this.quoted(channel).text(" is full, and an event does not wait for room")
            });
        } else {
            let has_room = self.exprs.not(full);
            self.require(has_room);
        }
        let mut message = Vec::new();
        for (written, field) in values.iter().zip(queue.message.fields(0)) {
            let value = self.value(written)?;
            let sent =
                self.range_checked(&value, &field.layout, written.span, |this| this.quoted(channel).text(" is sent "));
            message.extend(self.encode(&field.layout, &sent));
        }
        if self.is_unordered(channel.id) {
            self.insert_sorted(&mut queue, &message);
        } else {
            // The length is symbolic, so every slot is written under the condition that it is the first free one.
            for (position, slot) in (0..).zip(&mut queue.slots) {
                let is_first_free = self.exprs.eq_constant(queue.length, position);
                *slot = self.merge_cells(is_first_free, &message, slot);
            }
        }
        self.resize(&mut queue, ExprId::TRUE, 1);
        self.write_cells(channel, &queue.cells())
    }

    /// Removes a message from a channel and returns it: the first, or in an unordered channel any that passes the
    /// filter. Blocks if there is none.
    pub(super) fn receive(&mut self, channel: &Access, filter: Option<&Expr>) -> Lowered<Symbolic> {
        let mut queue = self.queue(channel)?;
        let is_unordered = self.is_unordered(channel.id);
        let last = if is_unordered { queue.capacity() - 1 } else { 0 };
        let has_message = self.covers(queue.length, 0);
        self.require(has_message);
        let taken = self.choose(Domain { low: 0, high: last }, None);
        if last > 0 {
            let is_message = self.exprs.lt(taken, queue.length);
            self.require(is_message);
        }
        let taken_cell =
            |cell| self.exprs.select(taken, &Vec::from_iter(queue.slots[..=last as usize].iter().map(|it| it[cell])));
        let cells = Vec::from_iter((0..queue.message.width).map(taken_cell));
        let message = self.decode(&queue.message, &cells);
        if is_unordered {
            self.record_taken(channel.id, &message);
        }
        if let Some(filter) = filter {
            let locals = [&self.locals[..], &message.variants()[&0]].concat();
            self.with_locals(locals, |this| this.require_conjuncts(filter))?;
        }
        // The later messages move forward by one slot, and the last slot is reset.
        queue.slots.push(self.lowest_cells(&queue.message));
        for position in 0..queue.slots.len() - 1 {
            let stays = self.covers(taken, position);
            queue.slots[position] = self.merge_cells(stays, &queue.slots[position], &queue.slots[position + 1]);
        }
        queue.slots.pop();
        self.resize(&mut queue, ExprId::TRUE, -1);
        self.write_cells(channel, &queue.cells()).map(|()| message)
    }

    /// Has traces record the fields of the message that was picked from a bag.
    fn record_taken(&mut self, channel: DeclId, message: &Symbolic) {
        for (position, field) in self.declaration(channel).fields[0].iter().enumerate() {
            self.record_pick(&field.name, message.field(0, position), &field.domain.ty);
        }
    }

    /// Returns the cells of the unordered channel that holds the same messages as these cells of a list.
    pub(super) fn sorted(&mut self, layout: &Layout, cells: &[ExprId]) -> Vec<ExprId> {
        let unsorted = Queue::new(layout, cells);
        let mut queue = Queue::new(layout, &self.lowest_cells(layout));
        for (position, message) in unsorted.slots.iter().enumerate() {
            let is_message = self.covers(unsorted.length, position);
            let without = queue.slots.clone();
            self.insert_sorted(&mut queue, message);
            for (slot, without) in queue.slots.iter_mut().zip(without) {
                *slot = self.merge_cells(is_message, slot, &without);
            }
            self.resize(&mut queue, is_message, 1);
        }
        queue.cells()
    }

    /// Puts a message before the first that is greater, and moves the later ones back. It leaves the length as it is.
    fn insert_sorted(&mut self, queue: &mut Queue, message: &[ExprId]) {
        // What a slot gets if its own message does not stay: the new one, or the one that is pushed out before it.
        let mut arriving = message.to_vec();
        for (position, slot) in queue.slots.iter_mut().enumerate() {
            let parts = [self.covers(queue.length, position), self.is_at_most(&queue.message, slot, message)];
            let stays = self.exprs.and(parts);
            let new = self.merge_cells(stays, slot, &arriving);
            arriving = self.merge_cells(stays, message, slot);
            *slot = new;
        }
    }

    /// Builds the condition that the value with the cells `left` does not come after the one with `right`.
    fn is_at_most(&mut self, layout: &Layout, left: &[ExprId], right: &[ExprId]) -> ExprId {
        let mut pairs = Vec::from_iter(left.iter().zip(right));
        layout.by_significance(&mut pairs);
        pairs.into_iter().rfold(ExprId::TRUE, |by_rest, (&left, &right)| {
            if by_rest == ExprId::TRUE {
                return self.exprs.le(left, right);
            }
            let is_tie = self.exprs.eq(left, right);
            let by_this = self.exprs.le(left, right);
            self.exprs.ite(is_tie, by_rest, by_this)
        })
    }

    fn merge_cells(&mut self, condition: ExprId, then: &[ExprId], otherwise: &[ExprId]) -> Vec<ExprId> {
        then.iter().zip(otherwise).map(|(&then, &otherwise)| self.exprs.ite(condition, then, otherwise)).collect()
    }

    /// Adds `change` to the length where `condition` holds. Clamping only matters on branches that block or raise a
    /// fault.
    fn resize(&mut self, queue: &mut Queue, condition: ExprId, change: i64) {
        let changed = self.exprs.plus_constant(queue.length, change);
        let changed = self.exprs.clamp(changed, Domain { low: 0, high: queue.capacity() });
        queue.length = self.exprs.ite(condition, changed, queue.length);
    }
}
