//! Ed25519 signatures, each checked alone: `S*B - h*A` must have exactly the bytes of `R`.
//!
//! This accepts less than libsodium does, and never more. The key must be a point of the prime-order group, and `R`
//! is then one too, so no question of cofactors or encodings arises. What is not accepted goes to libsodium.

use std::collections::VecDeque;
use std::sync::{Arc, LazyLock, Mutex};

use curve25519_dalek::constants::ED25519_BASEPOINT_POINT;
use curve25519_dalek::edwards::CompressedEdwardsY;
use curve25519_dalek::traits::Identity;
use curve25519_dalek::{EdwardsPoint, Scalar};
use sha2::{Digest, Sha512};

use crate::group::{self, Word};

/// A table costs about as much as it saves on this many signatures.
const TABLE_FROM: usize = 32;
/// Each takes 640 KiB.
const MOST_TABLES: usize = 16;

static BASE: LazyLock<Table> = LazyLock::new(|| Table::new(ED25519_BASEPOINT_POINT));
/// Of each key's negative, the oldest first.
static TABLES: Mutex<VecDeque<(Word, Arc<Table>)>> = Mutex::new(VecDeque::new());

/// A signature, with its message reduced to the scalar `h`.
pub struct Claim {
    r: Word,
    s: Scalar,
    h: Scalar,
}

impl Claim {
    pub fn new(key: &Word, message: &[u8], signature: &[u8; 64]) -> Option<Self> {
        let (r, s) = (*signature.first_chunk()?, *signature.last_chunk()?);
        let s = Scalar::from_canonical_bytes(s).into_option()?;
        let hash = Sha512::new().chain_update(r).chain_update(key).chain_update(message).finalize();
        let h = Scalar::from_bytes_mod_order_wide(&hash.into());
        (r != CompressedEdwardsY::identity().0).then_some(Claim { r, s, h })
    }
}

/// Whether each claim holds under the key. They share one field inversion, and nothing else.
pub fn accepted(key: &Word, claims: &[Claim]) -> Vec<bool> {
    let Some(negative) = group::point(key).map(|point| -point) else { return vec![false; claims.len()] };
    let table = table_for(key, negative, claims.len());
    let expected = claims.iter().map(|claim| match &table {
        Some(table) => table.add_multiple(BASE.add_multiple(EdwardsPoint::identity(), &claim.s), &claim.h),
        None => EdwardsPoint::vartime_double_scalar_mul_basepoint(&claim.h, &negative, &claim.s),
    });
    let encoded = EdwardsPoint::compress_batch_alloc(&expected.collect::<Vec<_>>());
    encoded.iter().zip(claims).map(|(r, claim)| r.0 == claim.r).collect()
}

fn table_for(key: &Word, negative: EdwardsPoint, signatures: usize) -> Option<Arc<Table>> {
    let mut tables = TABLES.lock().ok()?;
    if signatures >= TABLE_FROM && tables.iter().all(|(known, _)| known != key) {
        if tables.len() == MOST_TABLES {
            tables.pop_front();
        }
        tables.push_back((*key, Arc::new(Table::new(negative))));
    }
    tables.iter().find(|(known, _)| known == key).map(|(_, table)| table.clone())
}

/// Row `i` holds 1 to 128 times `256^i` times a point, so a product is one addition for each byte of its scalar.
/// The time that takes depends on the scalar, which is public here.
struct Table(Vec<Vec<EdwardsPoint>>);

impl Table {
    fn new(mut unit: EdwardsPoint) -> Self {
        let next_row = |_| {
            let row: Vec<_> = std::iter::successors(Some(unit), |last| Some(last + unit)).take(128).collect();
            unit = row[127] + row[127];
            row
        };
        Table((0..32).map(next_row).collect())
    }

    fn add_multiple(&self, mut sum: EdwardsPoint, scalar: &Scalar) -> EdwardsPoint {
        // A digit past 128 is written as 256 less the rest. A reduced scalar's last byte is too small to carry.
        let mut carry = 0;
        for (row, byte) in self.0.iter().zip(scalar.as_bytes()) {
            let digit = usize::from(*byte) + carry;
            carry = usize::from(digit > 128);
            match digit {
                0 | 256 => {}
                1..=128 => sum += &row[digit - 1],
                _ => sum -= &row[256 - digit - 1],
            }
        }
        sum
    }
}
