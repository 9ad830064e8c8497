//! Typed access to TOML tables, with errors that give the line.

use glam::{DVec3, Vec3};
use rastrum_scene::Color;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::error::Result;

/// A value, with its key and its place in the file.
#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    pub key: &'a str,
    text: &'a str,
    value: &'a Spanned<DeValue<'a>>,
}

/// A table whose keys are all known.
pub(super) struct Table<'a> {
    entries: Vec<Entry<'a>>,
}

pub(super) fn at_line(text: &str, offset: usize, message: &str) -> String {
    format!(
        "line {}: {message}",
        text.as_bytes()[..offset.min(text.len())].iter().filter(|&&byte| byte == b'\n').count() + 1
    )
}

/// The end of a sentence that offers the nearest of some names.
pub(super) fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let distance = |known: &&str| {
        (!known.starts_with(name), strsim::damerau_levenshtein(&name.to_lowercase(), &known.to_lowercase()))
    };
    known.into_iter().min_by_key(distance).map_or(String::new(), |known| format!("; did you mean {known:?}?"))
}

impl<'a> Table<'a> {
    /// `known` are the keys allowed, or none at all to allow any.
    pub fn new(text: &'a str, table: &'a DeTable<'a>, known: &[&[&str]]) -> Result<Table<'a>> {
        let known = known.concat();
        let unknown = table.keys().filter(|key| !known.is_empty() && !known.contains(&key.get_ref().as_ref()));
        if let Some(key) = unknown.min_by_key(|key| key.span().start) {
            let name = key.get_ref();
            return Err(at_line(text, key.span().start, &format!("unknown key {name:?}{}", nearest(name, known))));
        }
        Ok(Table { entries: table.iter().map(|(key, value)| Entry { key: key.get_ref(), text, value }).collect() })
    }

    pub fn entries(&self) -> &[Entry<'a>] {
        &self.entries
    }

    pub fn entry(&self, key: &str) -> Option<Entry<'a>> {
        self.entries.iter().find(|entry| entry.key == key).copied()
    }

    /// The value of a key, if it is there.
    pub fn get<T>(&self, key: &str, read: impl FnOnce(Entry<'a>) -> Result<T>) -> Result<Option<T>> {
        self.entry(key).map(read).transpose()
    }

    /// Refuses two keys that contradict each other.
    pub fn either(&self, first: &str, second: &str) -> Result<()> {
        let both = self.entry(first).and(self.entry(second));
        both.map_or(Ok(()), |entry| Err(entry.error(&format!("give `{first}` or `{second}`, not both"))))
    }
}

impl<'a> Entry<'a> {
    pub fn error(self, message: &str) -> String {
        at_line(self.text, self.value.span().start, message)
    }

    pub fn expected(self, what: &str) -> String {
        self.error(&format!("{:?} must be {what}", self.key))
    }

    pub fn string(self) -> Result<&'a str> {
        self.value.get_ref().as_str().ok_or_else(|| self.expected("text in quotes"))
    }

    pub fn boolean(self) -> Result<bool> {
        self.value.get_ref().as_bool().ok_or_else(|| self.expected("true or false"))
    }

    pub fn number(self) -> Result<f64> {
        let number = match self.value.get_ref() {
            DeValue::Integer(integer) => {
                i64::from_str_radix(integer.as_str(), integer.radix()).ok().map(|whole| whole as f64)
            }
            DeValue::Float(float) => float.as_str().parse().ok(),
            _ => None,
        };
        number.filter(|&number| (number as f32).is_finite()).ok_or_else(|| self.expected("made of finite numbers"))
    }

    /// A number that passes a test, which `what` describes.
    pub fn number_if(self, what: &str, test: impl Fn(f64) -> bool) -> Result<f32> {
        self.number().ok().filter(|&number| test(number)).map(|number| number as f32).ok_or_else(|| self.expected(what))
    }

    pub fn positive(self) -> Result<f32> {
        self.number_if("a positive number", |number| number > 0.0)
    }

    pub fn whole(self, low: u32, high: u32) -> Result<u32> {
        let test = |number: f64| number.fract() == 0.0 && (f64::from(low)..=f64::from(high)).contains(&number);
        Ok(self.number_if(&format!("made of whole numbers from {low} to {high}"), test)? as u32)
    }

    /// The items of an array, or else the value alone.
    pub fn items(self) -> Vec<Entry<'a>> {
        self.value
            .get_ref()
            .as_array()
            .map_or(vec![self], |array| array.iter().map(|value| Entry { value, ..self }).collect())
    }

    pub fn array<T, const N: usize>(self, read: impl Fn(Entry<'a>) -> Result<T>) -> Result<[T; N]> {
        let items: Vec<T> = self.items().into_iter().map(read).collect::<Result<_>>()?;
        items.try_into().map_err(|_| self.expected(&format!("{N} numbers in brackets")))
    }

    pub fn point(self) -> Result<DVec3> {
        self.array(Entry::number).map(DVec3::from)
    }

    pub fn vector(self) -> Result<Vec3> {
        self.point().map(DVec3::as_vec3)
    }

    pub fn color(self) -> Result<Color> {
        let color = self.string().ok().and_then(|text| csscolorparser::parse(text).ok());
        color
            .map(|color| Color(color.to_rgba8()))
            .ok_or_else(|| self.expected("a CSS colour, such as \"#ff8000\" or \"orange\""))
    }

    pub fn choice<T: Copy>(self, choices: &[(&str, T)]) -> Result<T> {
        let text = self.string()?;
        let names = || choices.iter().map(|choice| format!("{:?}", choice.0)).collect::<Vec<_>>().join(", ");
        let choice = choices.iter().find(|choice| choice.0 == text);
        choice.map(|choice| choice.1).ok_or_else(|| self.expected(&format!("one of {}, not {text:?}", names())))
    }

    pub fn table(self, known: &[&[&str]]) -> Result<Table<'a>> {
        Table::new(self.text, self.value.get_ref().as_table().ok_or_else(|| self.expected("a table"))?, known)
    }

    /// Text that is equal only for equal values. A table's span may be only its header, so it runs to the file's end.
    pub fn identity(self) -> &'a str {
        let is_inline = self.value.get_ref().as_table().is_none() || self.written().starts_with('{');
        if is_inline { self.written() } else { &self.text[self.value.span().start..] }
    }

    /// The text that it was written as.
    pub fn written(self) -> &'a str {
        &self.text[self.value.span()]
    }
}
