//! The one way in which pfc writes a time. Python reads every other.

const PATTERN: &[u8] = b"0000-00-00T00:00:00.000Z";
const DAYS: [i64; 12] = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];

/// Nanoseconds since 1970, up to the end of 2099. Until then every fourth year is a leap year.
pub fn nanoseconds(text: &str) -> Option<i64> {
    let fits = |(byte, wanted): (u8, &u8)| if *wanted == b'0' { byte.is_ascii_digit() } else { byte == *wanted };
    if text.len() != PATTERN.len() || !text.bytes().zip(PATTERN).all(fits) {
        return None;
    }
    let field = |place: std::ops::Range<usize>, least: i64, most: i64| {
        text[place].parse().ok().filter(|number| (least..=most).contains(number))
    };
    let (year, month) = (field(0..4, 1970, 2099)?, field(5..7, 1, 12)?);
    let days_in = |month: i64| DAYS[month as usize - 1] + i64::from(month == 2 && year % 4 == 0);
    let days_before_year = 365 * (year - 1970) + (year - 1969) / 4;
    let days = days_before_year + (1..month).map(days_in).sum::<i64>() + field(8..10, 1, days_in(month))? - 1;
    let seconds = ((days * 24 + field(11..13, 0, 23)?) * 60 + field(14..16, 0, 59)?) * 60 + field(17..19, 0, 59)?;
    Some((seconds * 1000 + field(20..23, 0, 999)?) * 1_000_000)
}
