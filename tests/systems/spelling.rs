//! Reading values from JSON and ITF, on random types with a layout and a writer of the test's own.

use std::sync::Arc;

use downbeat::load::Spelling;
use downbeat::model::{Decoder, Domain, Fields, Model, Sort, Value, Variable, View, ViewKind};
use fastrand::Rng;
use serde_json::{Value as Json, json};

use crate::seeds::seeds_or;
use crate::spec;

pub fn spelt(value: &Value, spelling: Spelling) -> Json {
    let object = |fields: &[(String, Value)]| -> Json {
        Json::Object(fields.iter().map(|(name, value)| (name.clone(), spelt(value, spelling))).collect())
    };
    let array = |items: &[Value]| -> Json { items.iter().map(|item| spelt(item, spelling)).collect() };
    let tagged =
        |tag: &str, value: Option<Json>| json!({ "tag": tag, "value": value.unwrap_or(json!({ "#tup": [] })) });
    match (value, spelling) {
        (Value::Bool(truth), _) => json!(truth),
        (Value::Int(number), Spelling::Json) => json!(number),
        (Value::Int(number), Spelling::Itf) => json!({ "#bigint": number.to_string() }),
        (Value::Name(name), _) => json!(name),
        (Value::Queue(messages), _) => messages.iter().map(|fields| object(fields)).collect(),
        (Value::Optional(value), Spelling::Json) => json!(value.as_ref().map(|value| spelt(value, spelling))),
        (Value::Optional(None), Spelling::Itf) => tagged("None", None),
        (Value::Optional(Some(value)), Spelling::Itf) => tagged("Some", Some(spelt(value, spelling))),
        (Value::Record(_, fields), _) => object(fields),
        (Value::Variant(name, fields), Spelling::Json) if fields.is_empty() => json!(name),
        (Value::Variant(name, fields), Spelling::Json) => json!({ name: object(fields) }),
        (Value::Variant(name, fields), Spelling::Itf) => tagged(name, (!fields.is_empty()).then(|| object(fields))),
        (Value::Set(members), Spelling::Itf) => json!({ "#set": array(members) }),
        (Value::Set(items) | Value::List(items), _) => array(items),
    }
}

pub fn plain_json(value: &Value) -> Json {
    spelt(value, Spelling::Json)
}

/// Lays out random types. Their names are those that ITF uses itself, to tempt the reader.
struct Layout {
    rng: Rng,
    domains: Vec<Domain>,
}

impl Layout {
    fn cell(&mut self, low: i64, high: i64) -> usize {
        self.domains.push(Domain { low, high });
        self.domains.len() - 1
    }

    fn fields(&mut self, depth: usize) -> Fields {
        let count = self.rng.usize(1..=2);
        ["tag", "value"].iter().take(count).map(|&name| (name.into(), self.decoder(depth))).collect()
    }

    fn decoder(&mut self, depth: usize) -> Decoder {
        let first = self.domains.len();
        match self.rng.u8(..if depth == 0 { 3 } else { 9 }) {
            0 => Decoder::Scalar(self.cell(0, 1), Sort::Bool),
            1 => Decoder::Scalar(self.cell(-1, 2), Sort::Int),
            2 => Decoder::Scalar(self.cell(0, 1), Sort::Enum(["None".into(), "Some".into()].into())),
            3 | 4 => match self.decoder(depth - 1) {
                optional @ Decoder::Optional { .. } => optional,
                value => {
                    self.domains[first].low -= 1;
                    Decoder::Optional { cell: first, none: self.domains[first].low, value: value.into() }
                }
            },
            5 => Decoder::Record("R".into(), self.fields(depth - 1)),
            6 => Decoder::Variants {
                tag: self.cell(0, 1),
                variants: vec![("None".into(), Vec::new()), ("Some".into(), self.fields(depth - 1))],
            },
            7 => {
                let mut inner = Layout { rng: self.rng.fork(), domains: Vec::new() };
                let member = inner.decoder(depth - 1);
                let mut members = Vec::new();
                for value in (0..4).map(|_| member.value(&inner.cells(&member))) {
                    if members.iter().all(|(_, known)| *known != value) {
                        members.push((self.cell(0, 1), value));
                    }
                }
                Decoder::Set(members)
            }
            _ => Decoder::List { length: self.cell(0, 2), items: (0..2).map(|_| self.decoder(depth - 1)).collect() },
        }
    }

    /// The cells of a random value. Each that has no bearing on the value is at its lowest.
    fn cells(&mut self, decoder: &Decoder) -> Vec<i64> {
        let mut cells: Vec<i64> = self.domains.iter().map(|domain| self.rng.i64(domain.values())).collect();
        let value = decoder.value(&cells);
        for (cell, domain) in self.domains.iter().enumerate() {
            let old = std::mem::replace(&mut cells[cell], domain.low);
            if decoder.value(&cells) != value {
                cells[cell] = old;
            }
        }
        cells
    }
}

/// A model with one variable, which has this layout.
fn model_of(decoder: &Decoder, domains: &[Domain], empty: &Model) -> Model {
    let view = View { name: "v".into(), kind: ViewKind::Structured(0..domains.len(), Arc::new(decoder.clone())) };
    let variables = domains.iter().map(|&domain| Variable { domain, auxiliary: false }).collect();
    Model { variables, views: vec![view], ..empty.clone() }
}

#[test]
fn a_value_that_is_written_is_read_as_its_cells_and_no_other_is_misread() {
    let empty = &spec("system S {}").models[0];
    let mut refused = 0;
    for seed in seeds_or(0..3000) {
        let [(decoder, mut layout), (other, mut other_layout)] = [seed, seed + 1].map(|seed| {
            let mut layout = Layout { rng: Rng::with_seed(seed), domains: Vec::new() };
            (layout.decoder(3), layout)
        });
        let model = model_of(&decoder, &layout.domains, empty);
        let cells = layout.cells(&decoder);
        let stranger = other.value(&other_layout.cells(&other));
        for spelling in [Spelling::Json, Spelling::Itf] {
            let json = spelt(&decoder.value(&cells), spelling);
            assert_eq!(spelling.read(&json, &model.views[0], &model).as_ref(), Ok(&cells), "seed {seed}: {json}");
        }
        match Spelling::Json.read(&plain_json(&stranger), &model.views[0], &model) {
            Err(_) => refused += 1,
            // A set may be given in any order, and with repeats.
            Ok(_) if format!("{decoder:?}").contains("Set") => {}
            Ok(cells) => assert_eq!(plain_json(&decoder.value(&cells)), plain_json(&stranger), "seed {seed}"),
        }
    }
    assert!(refused > 2000, "{refused}");
}

#[test]
fn a_value_that_does_not_fit_is_refused_with_the_place_inside_it() {
    let stamp = Decoder::Optional { cell: 2, none: -1, value: Decoder::Scalar(2, Sort::Int).into() };
    let peers = Decoder::Set(vec![(3, Value::Int(0)), (4, Value::Int(1))]);
    let request = ("Request".into(), vec![("stamp".into(), stamp), ("peers".into(), peers)]);
    let message = Decoder::Variants { tag: 1, variants: vec![request, ("Ack".into(), Vec::new())] };
    let mut domains = [Domain::BOOL; 5];
    domains[2] = Domain { low: -1, high: 3 };
    let model = model_of(&Decoder::List { length: 0, items: vec![message] }, &domains, &spec("system S {}").models[0]);
    let read = |json: Json| Spelling::Json.read(&json, &model.views[0], &model);
    assert_eq!(read(json!([{ "Request": { "peers": [1, 0, 1], "stamp": 2.0 } }])), Ok(vec![1, 0, 2, 1, 1]));
    for (json, why) in [
        (json!([{ "Request": { "stamp": -1, "peers": [] } }]), "at index 0, in `stamp`, -1 is outside 0..3"),
        (json!([{ "Request": { "stamp": 0.5, "peers": [] } }]), "expected an integer, and found 0.5"),
        (json!([{ "Request": { "stamp": null, "peers": [2] } }]), "in `peers`, 2 cannot be in this set"),
        (json!([{ "Request": { "peers": [] } }]), "the field `stamp` is missing"),
        (json!(["Request"]), "the field `stamp` is missing"),
        (json!([{ "Ack": { "stamp": 1 } }]), "there is no field \"stamp\""),
        (json!(["Nack"]), "\"Nack\" is none of Request, Ack"),
        (json!(["Ack", "Ack"]), "there is room for 1 of its 2 items"),
        (json!(null), "expected an array, and found null"),
    ] {
        let error = read(json).unwrap_err();
        assert!(error.ends_with(why), "{error}");
    }
}
