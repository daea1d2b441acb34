//! Hashes and signatures as a ledger writes them: in lower-case hexadecimal.

use sha2::{Digest, Sha256};

pub fn is_lower(text: &str) -> bool {
    // With no early exit, the compiler checks many bytes at once.
    text.bytes().fold(true, |all, byte| all & matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

pub fn decode<const N: usize>(text: &str) -> Option<[u8; N]> {
    let digit = |index: usize| {
        let byte = text.as_bytes()[index];
        (byte & 15) + 9 * (byte >> 6)
    };
    let bytes = || std::array::from_fn(|index| digit(2 * index) << 4 | digit(2 * index + 1));
    (text.len() == 2 * N && is_lower(text)).then(bytes)
}

pub fn sha256(text: &str) -> String {
    let digits = Sha256::digest(text).into_iter().flat_map(|byte| [byte >> 4, byte & 15]);
    let mut out = String::with_capacity(64);
    out.extend(digits.map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)])));
    out
}
