//! A pass's options: how it declares them, and how it reads their values.

use toml::{Table, Value};

/// An option that a pass reads. Its default fixes its type.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct PassOption {
    /// The name after `--set PASS.`.
    pub name: &'static str,
    /// The default as TOML: a boolean, an integer, a string, a list of strings or a table of strings.
    pub default: &'static str,
    /// What it does.
    pub help: &'static str,
    /// Says what is wrong with a value of the right type, if anything is.
    pub(crate) check: fn(&Value) -> Result<(), String>,
}

impl PassOption {
    /// An option that takes any value of its default's type.
    pub const fn new(name: &'static str, default: &'static str, help: &'static str) -> Self {
        Self { name, default, help, check: |_| Ok(()) }
    }

    /// Rejects some values before any file is read.
    pub(crate) const fn checked(self, check: fn(&Value) -> Result<(), String>) -> Self {
        Self { check, ..self }
    }
}

/// The value of each option of one pass.
///
/// Reading an option that the pass does not declare, or as the wrong type, is a bug in the pass and panics.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options(Table);

impl Options {
    /// Takes a value for every declared option.
    pub(crate) fn new(values: Table) -> Self {
        Self(values)
    }

    fn read<'a, T>(&'a self, name: &str, convert: impl Fn(&'a Value) -> Option<T>) -> T {
        self.0
            .get(name)
            .and_then(convert)
            .unwrap_or_else(|| panic!("no option `{name}` of this type is declared"))
    }

    /// A boolean option.
    pub fn flag(&self, name: &str) -> bool {
        self.read(name, Value::as_bool)
    }

    /// An integer option.
    pub fn integer(&self, name: &str) -> i64 {
        self.read(name, Value::as_integer)
    }

    /// A string option.
    pub fn string(&self, name: &str) -> &str {
        self.read(name, Value::as_str)
    }

    /// The strings of a list option.
    pub fn list(&self, name: &str) -> impl Iterator<Item = &str> + Clone {
        self.read(name, Value::as_array).iter().filter_map(Value::as_str)
    }

    /// The entries of a table option.
    pub fn table(&self, name: &str) -> impl Iterator<Item = (&str, &str)> {
        self.read(name, Value::as_table)
            .iter()
            .filter_map(|(key, value)| Some((key.as_str(), value.as_str()?)))
    }
}
