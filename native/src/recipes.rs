//! Recipes: how to make a Python value from a line's holes. Python states them too.
//!
//! This part alone needs the interpreter, so it does as little as it can.

use std::collections::HashMap;

use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};

use crate::shapes::{Holes, Names};
use crate::times;

pub enum Recipe {
    Constant(Py<PyAny>),
    /// None, if the hole's member is absent.
    Text(usize),
    Count(usize),
    Time(usize),
    /// What Python gave for the key that the signature held under.
    Seal,
    /// A function of a hole's text, which is called once for each different text.
    Shared(usize, Py<PyAny>),
    /// A tuple of this type.
    Tuple(Py<PyAny>, Vec<Recipe>),
    Call(Py<PyAny>, Vec<Recipe>),
}

impl Recipe {
    /// From a tuple of the step's name and its two arguments.
    pub fn new(step: &Bound<PyAny>, names: &Names) -> PyResult<Self> {
        let (name, first, second): (String, Bound<PyAny>, Bound<PyAny>) = step.extract()?;
        let hole = || {
            let name: String = first.extract()?;
            names.get(&name).copied().ok_or_else(|| PyValueError::new_err(format!("no hole is named {name}")))
        };
        let parts = || second.try_iter()?.map(|part| Recipe::new(&part?, names)).collect::<PyResult<_>>();
        Ok(match name.as_str() {
            "constant" => Recipe::Constant(first.unbind()),
            "text" => Recipe::Text(hole()?),
            "count" => Recipe::Count(hole()?),
            "time" => Recipe::Time(hole()?),
            "seal" => Recipe::Seal,
            "shared" => Recipe::Shared(hole()?, second.unbind()),
            "tuple" => Recipe::Tuple(first.unbind(), parts()?),
            "call" => Recipe::Call(first.unbind(), parts()?),
            _ => return Err(PyValueError::new_err(format!("no step is named {name}"))),
        })
    }
}

pub struct Maker<'a, 'py> {
    py: Python<'py>,
    /// `tuple.__new__`, which makes a named tuple without running any Python.
    new_tuple: Bound<'py, PyAny>,
    /// By the function's address and the text.
    shared: HashMap<(usize, Option<&'a str>), Bound<'py, PyAny>>,
}

impl<'a, 'py> Maker<'a, 'py> {
    pub fn new(py: Python<'py>) -> PyResult<Self> {
        let new_tuple = py.get_type::<PyTuple>().getattr(intern!(py, "__new__"))?;
        Ok(Maker { py, new_tuple, shared: HashMap::new() })
    }

    /// A ValueError means that the line is not a usual one after all.
    pub fn make(&mut self, recipe: &Recipe, holes: &'a Holes, seal: &Py<PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let py = self.py;
        let number = |found: Option<i64>| {
            Ok(found.ok_or_else(|| PyValueError::new_err("not a usual line"))?.into_pyobject(py)?.into_any())
        };
        match recipe {
            Recipe::Constant(value) => Ok(value.bind(py).clone()),
            Recipe::Text(hole) => Ok(match holes.get(*hole) {
                Some(text) => PyString::new(py, text).into_any(),
                None => py.None().into_bound(py),
            }),
            Recipe::Count(hole) => number(holes.get(*hole).and_then(|text| text.parse().ok())),
            Recipe::Time(hole) => number(holes.get(*hole).and_then(times::nanoseconds)),
            Recipe::Seal => Ok(seal.bind(py).clone()),
            Recipe::Shared(hole, function) => {
                let key = (function.as_ptr().addr(), holes.get(*hole));
                if let Some(value) = self.shared.get(&key) {
                    return Ok(value.clone());
                }
                let value = function.bind(py).call1((key.1,))?;
                self.shared.insert(key, value.clone());
                Ok(value)
            }
            Recipe::Tuple(kind, parts) => {
                let parts = self.make_all(parts, holes, seal)?;
                self.new_tuple.call1((kind, parts))
            }
            Recipe::Call(function, parts) => function.bind(py).call1(self.make_all(parts, holes, seal)?),
        }
    }

    fn make_all(&mut self, parts: &[Recipe], holes: &'a Holes, seal: &Py<PyAny>) -> PyResult<Bound<'py, PyTuple>> {
        let mut values = Vec::with_capacity(parts.len());
        for part in parts {
            values.push(self.make(part, holes, seal)?);
        }
        PyTuple::new(self.py, values)
    }
}
