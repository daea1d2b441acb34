//! JSON with exactly one meaning, and its canonical form (RFC 8785).

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt::{self, Write};

use serde_core::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

/// Less than pfc's own limit, so that Python alone refuses a line for its depth.
const MOST_LEVELS: usize = 80;
const MAX_SAFE_INTEGER: f64 = ((1_u64 << 53) - 1) as f64;

/// Borrowed only if it was written without an escape.
pub type Text<'a> = Cow<'a, str>;

pub enum Json<'a> {
    Word(&'static str),
    Number(f64),
    Text(Text<'a>),
    List(Vec<Json<'a>>),
    /// In canonical order, and no key twice.
    Object(Vec<(Text<'a>, Json<'a>)>),
}

impl<'a> Json<'a> {
    pub fn parse(line: &'a [u8]) -> Option<Self> {
        let mut source = serde_json::Deserializer::from_str(str::from_utf8(line).ok()?);
        let value = Levels(MOST_LEVELS).deserialize(&mut source).ok()?;
        source.end().ok().map(|()| value)
    }

    pub fn member(&self, name: &str) -> Option<&Self> {
        let Json::Object(members) = self else { return None };
        members.iter().find(|(key, _)| key == name).map(|(_, value)| value)
    }

    pub fn text(&self) -> Option<&str> {
        let Json::Text(text) = self else { return None };
        Some(text)
    }

    pub fn has_only_safe_integers(&self) -> bool {
        match self {
            Json::Word(_) | Json::Text(_) => true,
            Json::Number(number) => number.fract() == 0.0 && number.abs() <= MAX_SAFE_INTEGER,
            Json::List(items) => items.iter().all(Json::has_only_safe_integers),
            Json::Object(members) => members.iter().all(|(_, value)| value.has_only_safe_integers()),
        }
    }

    /// The canonical form, less the member of the outermost object that is named `without`.
    pub fn canonical(&self, without: Option<&str>) -> String {
        let mut out = String::with_capacity(2048);
        self.write(&mut out, without);
        out
    }

    pub fn write(&self, out: &mut String, without: Option<&str>) {
        match self {
            Json::Word(word) => out.push_str(word),
            Json::Number(number) => out.push_str(ryu_js::Buffer::new().format(*number)),
            Json::Text(text) => write_text(out, text),
            Json::List(items) => write_all(out, ['[', ']'], items.iter(), |out, item| item.write(out, None)),
            Json::Object(members) => {
                let kept = members.iter().filter(|(key, _)| Some(key.as_ref()) != without);
                write_all(out, ['{', '}'], kept, |out, (key, value)| {
                    write_text(out, key);
                    out.push(':');
                    value.write(out, None);
                });
            }
        }
    }
}

fn write_all<T>(out: &mut String, ends: [char; 2], items: impl Iterator<Item = T>, write: fn(&mut String, T)) {
    out.push(ends[0]);
    for (index, item) in items.enumerate() {
        if index > 0 {
            out.push(',');
        }
        write(out, item);
    }
    out.push(ends[1]);
}

fn write_text(out: &mut String, text: &Text) {
    match text {
        Cow::Borrowed(plain) => out.extend(["\"", plain, "\""]),
        // serde_json escapes just what RFC 8785 does, and in the same way.
        Cow::Owned(text) => write!(out, "{}", serde_json::Value::from(text.as_str())).expect("a string can grow"),
    }
}

/// RFC 8785 sorts by UTF-16 code units. That differs from the order of bytes only where neither byte is ASCII.
fn key_order(left: &str, right: &str) -> Ordering {
    match left.bytes().zip(right.bytes()).find(|(a, b)| a != b) {
        None => left.len().cmp(&right.len()),
        Some((a, b)) if a.is_ascii() || b.is_ascii() => a.cmp(&b),
        Some(_) => left.encode_utf16().cmp(right.encode_utf16()),
    }
}

/// Reads a value that nests at most this deep.
#[derive(Clone, Copy)]
struct Levels(usize);

impl Levels {
    fn inner<E: Error>(self) -> Result<Self, E> {
        self.0.checked_sub(1).map(Levels).ok_or_else(|| E::custom("too deep"))
    }
}

impl<'a> DeserializeSeed<'a> for Levels {
    type Value = Json<'a>;

    fn deserialize<D: Deserializer<'a>>(self, source: D) -> Result<Json<'a>, D::Error> {
        source.deserialize_any(self)
    }
}

impl<'a> Visitor<'a> for Levels {
    type Value = Json<'a>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Json<'a>, E> {
        Ok(Json::Word("null"))
    }

    fn visit_bool<E>(self, value: bool) -> Result<Json<'a>, E> {
        Ok(Json::Word(if value { "true" } else { "false" }))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Json<'a>, E> {
        Ok(Json::Number(value as f64))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Json<'a>, E> {
        Ok(Json::Number(value as f64))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Json<'a>, E> {
        Ok(Json::Number(value))
    }

    fn visit_borrowed_str<E>(self, text: &'a str) -> Result<Json<'a>, E> {
        Ok(Json::Text(Cow::Borrowed(text)))
    }

    fn visit_str<E>(self, text: &str) -> Result<Json<'a>, E> {
        Ok(Json::Text(Cow::Owned(text.to_owned())))
    }

    fn visit_seq<S: SeqAccess<'a>>(self, mut source: S) -> Result<Json<'a>, S::Error> {
        let (inner, mut items) = (self.inner()?, Vec::new());
        while let Some(item) = source.next_element_seed(inner)? {
            items.push(item);
        }
        Ok(Json::List(items))
    }

    fn visit_map<M: MapAccess<'a>>(self, mut source: M) -> Result<Json<'a>, M::Error> {
        let (inner, mut members) = (self.inner()?, Vec::with_capacity(8));
        while let Some(key) = source.next_key_seed(inner)? {
            let Json::Text(key) = key else { return Err(Error::custom("a key is not text")) };
            members.push((key, source.next_value_seed(inner)?));
        }
        members.sort_unstable_by(|(left, _), (right, _)| key_order(left, right));
        if members.windows(2).any(|pair| pair[0].0 == pair[1].0) {
            return Err(Error::custom("a key appears twice"));
        }
        Ok(Json::Object(members))
    }
}
