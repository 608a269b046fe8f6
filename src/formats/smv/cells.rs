//! Names a model's variables for the SMV export. A cell of a structured value is named by the expression that reads
//! it, such as `vote.ballot`, `len(log)` or `2 in held`.

use hashbrown::HashSet;

use crate::certificate::variable_names;
use crate::model::{Decoder, Domain, Fields, Model, Sort, Variable, ViewKind};

/// How one variable is declared.
pub struct Cell {
    pub name: String,
    /// Whether it is declared `boolean`, and not as a range.
    pub is_boolean: bool,
    /// Comments that say what its numbers stand for.
    pub legend: Vec<String>,
}

/// Describes each variable of the model, in order.
pub fn cells(model: &Model) -> Vec<Cell> {
    let plain = |name| Cell { name, is_boolean: false, legend: Vec::new() };
    let mut cells: Vec<Cell> = variable_names(model).into_iter().map(plain).collect();
    for view in &model.views {
        let variables = &model.variables[view.variables()];
        let mut namer = Namer { cells: &mut cells[view.variables()], variables, named: HashSet::new() };
        match &view.kind {
            ViewKind::Scalar(_, sort) => namer.scalar(0, &view.name, sort),
            ViewKind::Structured(_, decoder) => namer.value(decoder, &view.name),
        }
    }
    cells
}

/// Names the cells of one view.
struct Namer<'a> {
    cells: &'a mut [Cell],
    variables: &'a [Variable],
    /// The cells that have their names. Variants share the cells of their fields, and the first to use one names it.
    named: HashSet<usize>,
}

impl Namer<'_> {
    fn scalar(&mut self, cell: usize, name: &str, sort: &Sort) {
        if !self.named.insert(cell) {
            return;
        }
        let legend = match sort {
            Sort::Enum(names) => {
                vec![Vec::from_iter(names.iter().map(|name| name.escape_debug().to_string())).join(", ")]
            }
            Sort::Bool | Sort::Int => Vec::new(),
        };
        // An optional bool has a third value.
        let is_boolean = *sort == Sort::Bool && self.variables[cell].domain == Domain::BOOL;
        self.cells[cell] = Cell { name: name.to_owned(), is_boolean, legend };
    }

    fn fields(&mut self, fields: &Fields, owner: &str) {
        fields.iter().for_each(|(field, decoder)| self.value(decoder, &format!("{owner}.{field}")));
    }

    /// Names the cells of the value that the expression `path` reads.
    fn value(&mut self, decoder: &Decoder, path: &str) {
        match decoder {
            Decoder::Scalar(cell, sort) => self.scalar(*cell, path, sort),
            Decoder::Optional { cell, none, value } => {
                let is_new = !self.named.contains(cell);
                self.value(value, path);
                self.scalar(*cell, &format!("{path} != none"), &Sort::Int);
                if is_new {
                    self.cells[*cell].legend.push(format!("{none} if {} is none", path.escape_debug()));
                }
            }
            Decoder::Record(_, fields) => self.fields(fields, path),
            Decoder::Variants { tag, variants } => {
                self.scalar(*tag, path, &Sort::Enum(variants.iter().map(|(name, _)| name.clone()).collect()));
                variants.iter().for_each(|(_, fields)| self.fields(fields, path));
            }
            Decoder::Set(members) => members
                .iter()
                .for_each(|(cell, member)| self.scalar(*cell, &format!("{member} in {path}"), &Sort::Bool)),
            Decoder::List { length, items } => {
                self.scalar(*length, &format!("len({path})"), &Sort::Int);
                items.iter().enumerate().for_each(|(index, item)| self.value(item, &format!("{path}[{index}]")));
            }
            Decoder::Queue { length, messages, .. } => {
                self.scalar(*length, &format!("len({path})"), &Sort::Int);
                messages.iter().enumerate().for_each(|(slot, fields)| self.fields(fields, &format!("{path}[{slot}]")));
            }
        }
    }
}
