//! Reading many lines on a thread of their own. A line is accepted, or else left for Python with nothing said of it.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyList};

use crate::group::Word;
use crate::hex;
use crate::json::Json;
use crate::recipes::{Maker, Recipe};
use crate::shapes::{Holes, Names, Shape};
use crate::signatures::{self, Claim};

/// One kind of line.
struct Form {
    shape: Shape,
    hole_count: usize,
    /// For a ledger's entry, the hole that names its signer's key. Its hashes and its signature must then hold.
    signer: Option<usize>,
    recipe: Recipe,
}

/// The bytes of each key, by its id.
type Keys = HashMap<String, Word>;

struct Line {
    /// Counted from the first line that was given.
    index: usize,
    place: Range<usize>,
    /// Which form it has, and what is in the holes.
    accepted: Option<(usize, Holes)>,
}

#[pyclass(frozen)]
pub struct Reader {
    forms: Arc<[Form]>,
}

#[pymethods]
impl Reader {
    #[new]
    fn new(forms: Vec<(Bound<PyAny>, Option<String>, Bound<PyAny>)>) -> PyResult<Self> {
        let forms = forms.into_iter().map(|(tree, signer, recipe)| {
            let mut names = Names::new();
            let shape = Shape::new(&tree, &mut names)?;
            let hole = |name| names.get(&name).copied().ok_or_else(|| PyValueError::new_err("no such hole"));
            let (signer, recipe) = (signer.map(hole).transpose()?, Recipe::new(&recipe, &names)?);
            Ok(Form { shape, hole_count: names.len(), signer, recipe })
        });
        Ok(Reader { forms: forms.collect::<PyResult<_>>()? })
    }

    fn start(&self, data: PyBackedBytes, longest: usize, keys: Keys) -> PyResult<Reading> {
        let data = Arc::new(data);
        let (forms, text) = (self.forms.clone(), data.clone());
        let thread = thread::Builder::new().spawn(move || read(&forms, &text, longest, &keys))?;
        Ok(Reading { forms: self.forms.clone(), data, thread: Some(thread) })
    }
}

#[pyclass]
pub struct Reading {
    forms: Arc<[Form]>,
    data: Arc<PyBackedBytes>,
    thread: Option<JoinHandle<Vec<Line>>>,
}

#[pymethods]
impl Reading {
    /// The number, offset and value of each line that was accepted, and the number, offset and bytes of each other.
    fn finish<'py>(
        &mut self,
        py: Python<'py>,
        first_line: usize,
        offset: usize,
        seals: HashMap<String, Py<PyAny>>,
    ) -> PyResult<(Bound<'py, PyList>, Bound<'py, PyList>)> {
        let lines = self.thread.take().and_then(|thread| py.detach(|| thread.join().ok()));
        let lines = lines.ok_or_else(|| PyRuntimeError::new_err("the accelerator's thread gave no result"))?;
        let (accepted, left, mut maker, no_seal) = (PyList::empty(py), PyList::empty(py), Maker::new(py)?, py.None());
        for line in &lines {
            let (number, offset) = (first_line + line.index, offset + line.place.start);
            let value = line.accepted.as_ref().map(|(form, holes)| {
                let form = &self.forms[*form];
                let seal = form.signer.and_then(|hole| seals.get(holes.get(hole)?));
                maker.make(&form.recipe, holes, seal.unwrap_or(&no_seal))
            });
            match value {
                Some(Ok(value)) => accepted.append((number, offset, value))?,
                Some(Err(error)) if !error.is_instance_of::<PyValueError>(py) => return Err(error),
                _ => left.append((number, offset, PyBytes::new(py, &self.data[line.place.clone()])))?,
            }
        }
        Ok((accepted, left))
    }
}

fn read(forms: &[Form], data: &[u8], longest: usize, keys: &Keys) -> Vec<Line> {
    let mut lines = Vec::new();
    // Of each key: where in `lines` its signatures are, and the claims that they make.
    let mut signed: HashMap<Word, (Vec<usize>, Vec<Claim>)> = HashMap::new();
    let mut start = 0;
    for (index, end) in memchr::memchr_iter(b'\n', data).chain([data.len()]).enumerate() {
        let place = std::mem::replace(&mut start, end + 1)..end;
        if place.is_empty() {
            continue;
        }
        let accept = || {
            let value = Json::parse(&data[place.clone()])?;
            let fit = |(number, form): (usize, &Form)| Some((number, form.shape.read(&value, form.hole_count)?));
            let (form, holes) = forms.iter().enumerate().find_map(fit)?;
            if let Some(signer) = forms[form].signer {
                let key = keys.get(holes.get(signer)?)?;
                let claim = claim_of(&value, key)?;
                let (places, claims) = signed.entry(*key).or_default();
                places.push(lines.len());
                claims.push(claim);
            }
            Some((form, holes))
        };
        let accepted = (place.len() <= longest).then(accept).flatten();
        lines.push(Line { index, place, accepted });
    }
    for (key, (places, claims)) in signed {
        for (place, holds) in places.into_iter().zip(signatures::accepted(&key, &claims)) {
            lines[place].accepted.take_if(|_| !holds);
        }
    }
    lines
}

/// What the signature on an entry's payload claims, if both of the entry's hashes hold.
fn claim_of(entry: &Json, key: &Word) -> Option<Claim> {
    let payload = entry.member("payload")?;
    let states = |field, text: String| entry.member(field).and_then(Json::text) == Some(&hex::sha256(&text));
    if !(states("refHash", payload.canonical(None)) && states("entryHash", entry.canonical(Some("entryHash")))) {
        return None;
    }
    let signature = hex::decode(payload.member("signature")?.text()?)?;
    Claim::new(key, payload.canonical(Some("signature")).as_bytes(), &signature)
}
