//! pfc's optional accelerator. It holds no rule, and it never refuses: what it does not accept, Python decides.
//!
//! `pfc/accelerator.py` loads it, and gives the types of what is here.

#![forbid(unsafe_code)]

mod group;
mod hex;
mod json;
mod lines;
mod recipes;
mod shapes;
mod signatures;
mod times;

/// All that this build was made from, in the order of the files' paths.
const SOURCES: [&str; 10] = [
    include_str!("../Cargo.lock"),
    include_str!("group.rs"),
    include_str!("hex.rs"),
    include_str!("json.rs"),
    include_str!("lib.rs"),
    include_str!("lines.rs"),
    include_str!("recipes.rs"),
    include_str!("shapes.rs"),
    include_str!("signatures.rs"),
    include_str!("times.rs"),
];

#[pyo3::pymodule]
mod pfc_native {
    use pyo3::prelude::*;
    use pyo3::types::PyBytes;

    #[pymodule_export]
    use crate::lines::{Reader, Reading};
    use crate::{SOURCES, group, hex};

    /// A pfc uses only the build whose sources came with it.
    #[pyfunction]
    fn sources_hash() -> String {
        hex::sha256(&SOURCES.concat().replace('\r', ""))
    }

    #[pyfunction]
    fn is_in_group(word: &[u8]) -> bool {
        word.try_into().is_ok_and(|word| group::point(word).is_some())
    }

    #[pyfunction]
    fn combine(py: Python, scalars: &[u8], points: Vec<Bound<PyBytes>>, public: bool) -> Option<group::Word> {
        let points: Vec<_> = points.iter().map(|word| word.as_bytes().try_into().ok()).collect::<Option<_>>()?;
        py.detach(|| group::combine(scalars, &points, public))
    }
}
