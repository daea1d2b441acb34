//! Shapes: JSON with holes. Python states them, and this fills the holes from a value that fits.

use std::collections::HashMap;
use std::ops::Range;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::hex;
use crate::json::Json;

/// In an object's shape, the key that lets the object have other members. Its hole takes the whole object.
const OTHERS: &str = "...";

pub enum Shape {
    Literal(String),
    Hole(usize, Kind),
    Object { members: Vec<Member>, whole: Option<Box<Shape>> },
}

pub struct Member {
    key: String,
    optional: bool,
    shape: Shape,
}

pub enum Kind {
    Text,
    Hex(usize),
    Words(Vec<String>),
    Count,
    /// A list of texts, as canonical JSON.
    Texts,
    /// A value whose numbers all mean the same to every parser, as canonical JSON.
    Json,
    /// Any value, as the SHA-256 of its canonical JSON.
    Digest,
}

/// The number of each hole, by its name.
pub type Names = HashMap<String, usize>;

/// What was found in each hole of one line.
pub struct Holes {
    text: String,
    places: Vec<Option<Range<usize>>>,
}

impl Holes {
    pub fn get(&self, hole: usize) -> Option<&str> {
        self.places[hole].clone().map(|place| &self.text[place])
    }

    /// A name that comes twice must hold the same text both times.
    fn fill(&mut self, hole: usize, write: impl FnOnce(&mut String)) -> bool {
        let start = self.text.len();
        write(&mut self.text);
        let earlier = self.places[hole].replace(start..self.text.len());
        earlier.is_none_or(|place| self.text[place] == self.text[start..])
    }
}

impl Shape {
    /// From a tree of dicts, in which `<name:kind>` is a hole and a key that ends in `?` may be absent.
    pub fn new(tree: &Bound<PyAny>, names: &mut Names) -> PyResult<Self> {
        if let Ok(text) = tree.extract::<String>() {
            let hole = text.strip_prefix('<').and_then(|rest| rest.strip_suffix('>')?.split_once(':'));
            let Some((name, kind)) = hole else { return Ok(Shape::Literal(text)) };
            let next = names.len();
            return Ok(Shape::Hole(*names.entry(name.to_owned()).or_insert(next), Kind::new(kind)?));
        }
        let (mut members, mut whole) = (Vec::new(), None);
        for (key, inner) in tree.extract::<HashMap<String, Bound<PyAny>>>()? {
            let shape = Shape::new(&inner, names)?;
            match key.strip_suffix('?') {
                Some(key) => members.push(Member { key: key.to_owned(), optional: true, shape }),
                None if key == OTHERS => whole = Some(Box::new(shape)),
                None => members.push(Member { key, optional: false, shape }),
            }
        }
        // Those that tell shapes apart come first.
        members.sort_by_key(|member| match member.shape {
            Shape::Literal(_) => 0,
            Shape::Object { .. } => 1,
            Shape::Hole(..) => 2,
        });
        Ok(Shape::Object { members, whole })
    }

    pub fn read(&self, value: &Json, hole_count: usize) -> Option<Holes> {
        let mut holes = Holes { text: String::with_capacity(1000), places: vec![None; hole_count] };
        self.fits(value, &mut holes).then_some(holes)
    }

    fn fits(&self, value: &Json, holes: &mut Holes) -> bool {
        match (self, value) {
            (Shape::Literal(literal), _) => value.text() == Some(literal),
            (Shape::Hole(hole, kind), _) => kind.allows(value) && holes.fill(*hole, |out| kind.write(value, out)),
            (Shape::Object { members, whole }, Json::Object(present)) => {
                let mut found = 0;
                let all_fit = members.iter().all(|member| {
                    value.member(&member.key).map_or(member.optional, |inner| {
                        found += 1;
                        member.shape.fits(inner, holes)
                    })
                });
                all_fit && whole.as_ref().map_or(found == present.len(), |hole| hole.fits(value, holes))
            }
            (Shape::Object { .. }, _) => false,
        }
    }
}

impl Kind {
    fn new(name: &str) -> PyResult<Self> {
        Ok(match name {
            "text" => Kind::Text,
            "hash" => Kind::Hex(64),
            "signature" => Kind::Hex(128),
            "count" => Kind::Count,
            "codes" => Kind::Texts,
            "json" => Kind::Json,
            "digest" => Kind::Digest,
            words if words.contains('|') => Kind::Words(words.split('|').map(str::to_owned).collect()),
            _ => return Err(PyValueError::new_err(format!("no hole is of the kind {name}"))),
        })
    }

    fn allows(&self, value: &Json) -> bool {
        match (self, value) {
            (Kind::Text, Json::Text(_)) | (Kind::Digest, _) => true,
            (Kind::Json, _) => value.has_only_safe_integers(),
            (Kind::Hex(length), Json::Text(text)) => text.len() == *length && hex::is_lower(text),
            (Kind::Words(words), Json::Text(text)) => words.iter().any(|word| word == text),
            (Kind::Count, Json::Number(number)) => (0.0..1e15).contains(number) && number.fract() == 0.0,
            (Kind::Texts, Json::List(items)) => items.iter().all(|item| item.text().is_some()),
            _ => false,
        }
    }

    fn write(&self, value: &Json, out: &mut String) {
        match (self, value) {
            (Kind::Digest, _) => out.push_str(&hex::sha256(&value.canonical(None))),
            (Kind::Text | Kind::Hex(_) | Kind::Words(_), Json::Text(text)) => out.push_str(text),
            _ => value.write(out, None),
        }
    }
}
