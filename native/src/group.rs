//! The prime-order subgroup of edwards25519, and sums of multiples in it.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex};

use curve25519_dalek::edwards::CompressedEdwardsY;
use curve25519_dalek::traits::{Identity, MultiscalarMul, VartimeMultiscalarMul};
use curve25519_dalek::{EdwardsPoint, Scalar};
use zeroize::Zeroizing;

/// The encoding of a point or a scalar.
pub type Word = [u8; 32];

const MOST_KNOWN: usize = 8192;

/// Proofs use the same few hundred points over and over. All of them are public.
static KNOWN: LazyLock<Mutex<HashMap<Word, EdwardsPoint>>> = LazyLock::new(Mutex::default);

/// The point, if this is the canonical encoding of one whose order is exactly the group's.
pub fn point(word: &Word) -> Option<EdwardsPoint> {
    // Not waiting for the lock costs only time, and a process that was forked while it was held cannot hang.
    if let Some(known) = KNOWN.try_lock().ok().and_then(|known| known.get(word).copied()) {
        return Some(known);
    }
    let point = CompressedEdwardsY(*word).decompress()?;
    if point.compress().0 != *word || point.is_small_order() || !point.is_torsion_free() {
        return None;
    }
    if let Ok(mut known) = KNOWN.try_lock() {
        if known.len() == MOST_KNOWN {
            known.clear();
        }
        known.insert(*word, point);
    }
    Some(point)
}

/// The sum of each scalar times its point, which may also be the identity. Unless the scalars are `public`, neither
/// the time that it takes nor the memory that it reads depends on them.
pub fn combine(scalars: &[u8], points: &[Word], public: bool) -> Option<Word> {
    let (scalars, _) = scalars.as_chunks();
    assert_eq!(scalars.len(), points.len());
    let identity = CompressedEdwardsY::identity().0;
    let decode = |word: &Word| if *word == identity { Some(EdwardsPoint::identity()) } else { point(word) };
    let points = points.iter().map(decode).collect::<Option<Vec<_>>>()?;
    let scalars = Zeroizing::new(scalars.iter().map(|word| Scalar::from_bytes_mod_order(*word)).collect::<Vec<_>>());
    let sum = if public {
        EdwardsPoint::vartime_multiscalar_mul(scalars.iter(), points)
    } else {
        EdwardsPoint::multiscalar_mul(scalars.iter(), points)
    };
    Some(sum.compress().0)
}
