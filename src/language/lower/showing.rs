//! Builds what traces and messages need to show values, domains and places in the spec's own terms.

use std::sync::Arc;

use super::Lowerer;
use super::instances::InstanceId;
use super::layout::{Layout, LayoutKind};
use super::values::{Constant, Symbolic};
use crate::language::typing::tree::{Binder, DeclId, DeclarationKind, Type};
use crate::model::{Decoder, ExprId, Fields, Frame, Phrase, Readout, Sort, Value};

/// The brackets around indices.
pub const SQUARE: [&str; 2] = ["[", "]"];
/// The brackets around arguments.
pub const ROUND: [&str; 2] = ["(", ")"];

impl Lowerer<'_> {
    /// Returns the sort that tells how scalars of this type are displayed.
    pub(super) fn sort(&self, ty: &Type) -> Sort {
        match *ty.present() {
            Type::Bool => Sort::Bool,
            Type::Enum(id) => Sort::Enum(self.declaration(id).values.clone()),
            _ => Sort::Int,
        }
    }

    /// Returns a constant of this type as traces show it.
    pub(super) fn shown(&self, constant: &Constant, ty: &Type) -> Value {
        let element = |constant| self.shown(constant, ty.element());
        match (constant, ty) {
            (Constant::None, _) => Value::Optional(None),
            (_, Type::Optional(present)) => Value::Optional(Some(self.shown(constant, present).into())),
            (Constant::Scalar(value), _) => self.sort(ty).value(*value),
            (Constant::Tagged(variant, fields), &Type::Data(id)) => {
                let owner = self.declaration(id);
                let named =
                    |(binder, field): (&Binder, _)| (binder.name.to_string(), self.shown(field, &binder.domain.ty));
                let fields = owner.fields[*variant].iter().zip(fields.iter()).map(named).collect();
                match owner.values.get(*variant) {
                    Some(name) => Value::Variant(name.clone(), fields),
                    None => Value::Record(owner.name.text.clone(), fields),
                }
            }
            (Constant::Tagged(..), _) => unreachable!("only a record or an enum has fields"),
            (Constant::Set(members), _) => Value::Set(members.iter().rev().map(element).collect()),
            (Constant::List(_, items), _) => Value::List(items.iter().map(element).collect()),
        }
    }

    /// Returns a value that does not depend on the state as traces show it.
    pub(super) fn shown_now(&self, value: &Symbolic, ty: &Type) -> Value {
        self.shown(&self.as_constant(value).expect("the value is constant"), ty)
    }

    /// Returns the decoder of a record or an enum. `field` gives that of a field, by its variant and position.
    fn fields_decoder(&self, ty: &Type, tag: usize, mut field: impl FnMut(usize, usize, &Type) -> Decoder) -> Decoder {
        let &Type::Data(id) = ty else { unreachable!("only a record or an enum has fields") };
        let owner = self.declaration(id);
        let mut fields = |variant: usize| -> Fields {
            let binders = owner.fields[variant].iter().enumerate();
            binders.map(|(position, it)| (it.name.to_string(), field(variant, position, &it.domain.ty))).collect()
        };
        if owner.values.is_empty() {
            return Decoder::Record(owner.name.text.clone(), fields(0));
        }
        Decoder::Variants { tag, variants: owner.values.iter().cloned().zip((0..).map(fields)).collect() }
    }

    /// Returns the decoder of a layout whose cells start at `first`.
    pub(super) fn decoder(&self, layout: &Layout, first: usize) -> Decoder {
        let items = layout.items().map(|(item, cells)| self.decoder(item, first + cells.start));
        match &layout.kind {
            LayoutKind::Scalar(_) => Decoder::Scalar(first, self.sort(&layout.ty)),
            LayoutKind::Optional(value) => Decoder::Optional {
                cell: first,
                none: layout.first_cell().low,
                value: self.decoder(value, first).into(),
            },
            LayoutKind::Tagged { slots, variants, .. } => {
                self.fields_decoder(&layout.ty, first, |variant, position, _| {
                    let slot = &slots[variants[variant][position]];
                    self.decoder(&slot.layout, first + slot.cells.start)
                })
            }
            LayoutKind::Set(member) => {
                Decoder::Set((first..).zip(member.values().iter().map(|it| self.shown(it, &member.ty))).collect())
            }
            LayoutKind::List(..) => Decoder::List { length: first, items: items.collect() },
            LayoutKind::Array(..) => unreachable!("the elements of an array are shown one by one"),
        }
    }

    /// Returns what a trace needs to show a value of this type.
    pub(super) fn readout(&self, value: &Symbolic, ty: &Type) -> Readout {
        let mut cells = Vec::new();
        let decoder = Arc::new(self.add_to_readout(value, ty, &mut cells));
        Readout { cells, decoder }
    }

    fn add_to_readout(&self, value: &Symbolic, ty: &Type, cells: &mut Vec<ExprId>) -> Decoder {
        let cell = cells.len();
        if matches!(ty, Type::Optional(_)) || matches!(value, Symbolic::Optional(..)) {
            let (is_present, value) = value.presence();
            cells.push(is_present);
            return Decoder::Optional { cell, none: 0, value: self.add_to_readout(value, ty.present(), cells).into() };
        }
        cells.push(if let Symbolic::List(list) = value { list.length } else { value.term() });
        match value {
            Symbolic::Tagged(..) => self.fields_decoder(ty, cell, |variant, position, ty| {
                self.add_to_readout(value.field(variant, position), ty, cells)
            }),
            Symbolic::Set(members) => {
                cells.extend(members.values());
                Decoder::Set((cell + 1..).zip(members.keys().map(|it| self.shown(it, ty.element()))).collect())
            }
            Symbolic::List(list) => {
                let items = list.items.iter().map(|item| self.add_to_readout(item, ty.element(), cells));
                Decoder::List { length: cell, items: items.collect() }
            }
            _ => Decoder::Scalar(cell, self.sort(ty)),
        }
    }

    /// Appends a hole for a value of this type to a phrase.
    pub(super) fn with_hole(&self, phrase: Phrase, value: &Symbolic, ty: &Type) -> Phrase {
        match value {
            Symbolic::Scalar(term) => phrase.value(*term, self.sort(ty)),
            _ => phrase.readout(self.readout(value, ty)),
        }
    }

    /// Builds the phrase `name = value`.
    pub(super) fn binding(&self, name: &str, value: &Symbolic, ty: &Type) -> Phrase {
        self.with_hole(Phrase::new(format!("{name} = ")), value, ty)
    }

    /// Renders a phrase whose holes are constant.
    pub(super) fn filled(&self, phrase: &Phrase) -> String {
        phrase.fill(&mut Frame::new(&self.exprs, &[]))
    }

    /// Spells a domain as a spec would.
    pub(super) fn spelled(&self, layout: &Layout) -> String {
        match (&layout.kind, &layout.ty) {
            (_, Type::Bool) => "bool".into(),
            (_, &Type::Enum(id) | &Type::Data(id)) => self.declaration(id).name.text.clone(),
            (LayoutKind::Optional(value), _) => format!("optional {}", self.spelled(value)),
            (LayoutKind::Set(member), _) => format!("set of {}", self.spelled(member)),
            (LayoutKind::List(item, capacity), _) => format!("list of {} size {capacity}", self.spelled(item)),
            (LayoutKind::Array(index, element), _) => {
                format!("an array of {} for each of {}", self.spelled(element), self.spelled(index))
            }
            _ if layout.count == u64::MAX => "int".into(),
            _ => layout.first_cell().to_string(),
        }
    }

    /// Builds the phrase for a name with its indices or arguments. With no values it has no brackets.
    pub(super) fn applied(&self, name: &str, binders: &[Binder], values: &[Symbolic], brackets: [&str; 2]) -> Phrase {
        let mut phrase = Phrase::new(name);
        for (position, (binder, value)) in binders.iter().zip(values).enumerate() {
            phrase =
                self.with_hole(phrase.text(if position == 0 { brackets[0] } else { ", " }), value, &binder.domain.ty);
        }
        if values.is_empty() { phrase } else { phrase.text(brackets[1]) }
    }

    /// Builds the phrase for something that may belong to a machine or a channel, such as `Agent[0].report(1)`. The
    /// owner's indices are the first of `values`.
    pub(super) fn member_name(
        &self,
        owner: Option<DeclId>,
        name: &str,
        binders: &[Binder],
        values: &[Symbolic],
        brackets: [&str; 2],
    ) -> Phrase {
        let Some(owner) = owner.map(|id| self.declaration(id)) else {
            return self.applied(name, binders, values, brackets);
        };
        let (indices, own) = values.split_at(owner.binders.len().min(values.len()));
        let member = self.applied(name, &binders[owner.binders.len()..], own, brackets);
        self.applied(&owner.name.text, binders, indices, SQUARE).text(".").then(member)
    }

    /// Returns a place's name for messages, such as `link[0].Agent[0].seen[1]` or `parent(3)`.
    pub(super) fn place_name(&self, id: DeclId, instance: InstanceId, indices: &[Symbolic]) -> Phrase {
        let declaration = self.declaration(id);
        let brackets = if matches!(declaration.kind, DeclarationKind::Def { .. }) { ROUND } else { SQUARE };
        let name =
            self.member_name(declaration.machine, &declaration.name.text, &declaration.binders, indices, brackets);
        Phrase::new(self.prefix(instance)).then(name)
    }
}
