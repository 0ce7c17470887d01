//! Reads recipes and configurations so that each error names its file and line.

use std::fmt::Display;
use std::fs;
use std::ops::Range;
use std::path::Path;

use schemars::JsonSchema;
use serde::de::{DeserializeOwned, IntoDeserializer};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Error, unknown};

/// The version of both formats.
const VERSION: i64 = 1;

pub(crate) struct TomlFile {
    name: Option<String>,
    text: String,
}

impl TomlFile {
    pub(crate) fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { name: Some(name.into()), text: text.into() }
    }

    /// Text from a flag, whose errors need no place.
    pub(crate) fn unnamed(text: String) -> Self {
        Self { name: None, text }
    }

    pub(crate) fn read(path: &Path) -> Result<Self, Error> {
        let name = path.display().to_string();
        let text = fs::read_to_string(path).map_err(|error| Error(format!("{name}: {error}")))?;
        Ok(Self::new(name, text))
    }

    /// The top-level table, with its `version` checked and taken.
    pub(crate) fn parse(&self) -> Result<TomlTable<'_>, Error> {
        let table = DeTable::parse(&self.text).map_err(|error| self.convert(&error, 0..0))?;
        let mut section =
            TomlTable { file: self, span: 0..0, entries: table.into_inner(), known: Vec::new() };
        match section.take::<i64>("version")? {
            Some(version) if *version.get_ref() != VERSION => {
                let message =
                    format!("this irmigrate reads version {VERSION}, not {}", version.get_ref());
                Err(self.error(version.span(), message))
            }
            _ => Ok(section),
        }
    }

    pub(crate) fn error(&self, span: Range<usize>, message: impl Display) -> Error {
        let Some(name) = &self.name else { return Error(message.to_string()) };
        let before = &self.text[..self.text.floor_char_boundary(span.start)];
        let line = before.matches('\n').count() + 1;
        let column = before.chars().rev().take_while(|&character| character != '\n').count() + 1;
        Error(format!("{name}:{line}:{column}: {message}"))
    }

    fn convert(&self, error: &toml::de::Error, around: Range<usize>) -> Error {
        self.error(error.span().unwrap_or(around), error.message())
    }

    fn decode<T: DeserializeOwned>(&self, value: Spanned<DeValue>) -> Result<Spanned<T>, Error> {
        let span = value.span();
        match T::deserialize(value.into_deserializer()) {
            Ok(decoded) => Ok(Spanned::new(span, decoded)),
            Err(error) => Err(self.convert(&error, span)),
        }
    }

    fn section<'a>(&'a self, value: Spanned<DeValue<'a>>) -> Result<TomlTable<'a>, Error> {
        let span = value.span();
        match value.into_inner() {
            DeValue::Table(entries) => {
                Ok(TomlTable { file: self, span, entries, known: Vec::new() })
            }
            other => Err(self.error(span, format!("expected a table, found {}", other.type_str()))),
        }
    }
}

/// A table whose keys are taken one by one. [`TomlTable::finish`] rejects those that are left.
pub(crate) struct TomlTable<'a> {
    pub file: &'a TomlFile,
    pub span: Range<usize>,
    entries: DeTable<'a>,
    known: Vec<String>,
}

impl<'a> TomlTable<'a> {
    fn remove(&mut self, key: &str) -> Option<Spanned<DeValue<'a>>> {
        self.known.push(key.to_owned());
        self.entries.remove(key)
    }

    pub(crate) fn take<T: DeserializeOwned>(
        &mut self,
        key: &str,
    ) -> Result<Option<Spanned<T>>, Error> {
        self.remove(key).map(|value| self.file.decode(value)).transpose()
    }

    /// A list of strings, each with its place.
    pub(crate) fn take_names(&mut self, key: &str) -> Result<Vec<Spanned<String>>, Error> {
        Ok(self.take(key)?.map_or_else(Vec::new, Spanned::into_inner))
    }

    /// Takes the keys that are fields of `T`, once it has made sure that `T` accepts their values.
    pub(crate) fn take_fields_of<T: JsonSchema + DeserializeOwned>(
        &mut self,
    ) -> Result<toml::Table, Error> {
        let schema = schemars::schema_for!(T);
        let keys = schema
            .get("properties")
            .and_then(|fields| fields.as_object())
            .into_iter()
            .flat_map(|fields| fields.keys());
        let mut fields = DeTable::new();
        for key in keys {
            self.known.push(key.clone());
            fields.extend(self.entries.remove_entry(key.as_str()));
        }
        let fields = Spanned::new(self.span.clone(), DeValue::Table(fields));
        self.file.decode::<T>(fields.clone())?;
        Ok(self.file.decode(fields)?.into_inner())
    }

    pub(crate) fn take_section(&mut self, key: &str) -> Result<Option<TomlTable<'a>>, Error> {
        self.remove(key).map(|value| self.file.section(value)).transpose()
    }

    /// The tables written as `[[key]]`.
    pub(crate) fn take_sections(&mut self, key: &str) -> Result<Vec<TomlTable<'a>>, Error> {
        let Some(value) = self.remove(key) else { return Ok(Vec::new()) };
        let span = value.span();
        match value.into_inner() {
            DeValue::Array(tables) => {
                tables.into_iter().map(|table| self.file.section(table)).collect()
            }
            _ => {
                Err(self.file.error(span, format!("expected a list of tables: write `[[{key}]]`")))
            }
        }
    }

    /// Reads the whole table as a `T`.
    pub(super) fn decode<T: DeserializeOwned>(&self) -> Result<T, Error> {
        let table = Spanned::new(self.span.clone(), DeValue::Table(self.entries.clone()));
        Ok(self.file.decode(table)?.into_inner())
    }

    /// Where byte `offset` of the string `text` stands in the value of `key`. If escapes hide that,
    /// it is the start of the value, and without the key that of the table.
    pub(super) fn place_of(&self, key: &str, text: &str, offset: usize) -> Range<usize> {
        let Some(value) = self.entries.get(key).map(Spanned::span) else {
            return self.span.clone();
        };
        let inside = self.file.text[value.clone()].find(text).map_or(0, |start| start + offset);
        value.start + inside..value.end
    }

    /// The keys that have not been taken, in the order of the file.
    pub(crate) fn keys(&self) -> Vec<Spanned<String>> {
        let keys =
            self.entries.keys().map(|key| Spanned::new(key.span(), key.get_ref().to_string()));
        let mut keys: Vec<_> = keys.collect();
        keys.sort_by_key(|key| key.span().start);
        keys
    }

    pub(crate) fn finish(&self) -> Result<(), Error> {
        let known = self.known.iter().map(String::as_str);
        match self.keys().first() {
            Some(key) => Err(self.file.error(key.span(), unknown("key", key.get_ref(), known))),
            None => Ok(()),
        }
    }
}
