//! A pass's options: how it declares them, and how it reads their values.

use std::any::Any;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, OnceLock};
use toml::{Table, Value};

/// An option that a pass reads. Its default fixes its type.
#[derive(Clone, Copy, Debug)]
pub struct PassOption {
    /// The name after `--set PASS.`.
    pub(crate) name: &'static str,
    /// The default as TOML: a boolean, an integer, a string, a list of strings or a table of strings.
    pub(crate) default: &'static str,
    /// What it does.
    pub(crate) help: &'static str,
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
#[derive(Clone, Debug, Default)]
pub struct Options {
    values: Vec<OptionValue>,
    prepared: Arc<AssertUnwindSafe<OnceLock<Box<dyn Any + Send + Sync>>>>,
}

impl PartialEq for Options {
    fn eq(&self, other: &Self) -> bool {
        self.values == other.values
    }
}

/// An option's value. Passes read it for each file, so a table's rows are laid out flat.
#[derive(Clone, Debug, PartialEq)]
struct OptionValue {
    name: String,
    value: Value,
    rows: Vec<(String, String)>,
}

impl Options {
    /// Takes a value for every declared option.
    pub(crate) fn new(values: Table) -> Self {
        let setting = |(name, value): (String, Value)| {
            let rows = value.as_table().into_iter().flatten();
            let rows =
                rows.filter_map(|(key, value)| Some((key.clone(), value.as_str()?.to_owned())));
            let mut rows: Vec<_> = rows.collect();
            rows.sort_unstable();
            OptionValue { name, rows, value }
        };
        Self { values: values.into_iter().map(setting).collect(), prepared: Arc::default() }
    }

    /// What the pass derives from its options, once for all files. A pass can have one such value.
    pub(crate) fn prepared<T: Any + Send + Sync>(&self, derive: fn(&Self) -> T) -> &T {
        let prepared: &dyn Any = &**self.prepared.get_or_init(|| Box::new(derive(self)));
        prepared.downcast_ref().expect("a pass prepares one type")
    }

    fn read<'a, T>(&'a self, name: &str, convert: impl Fn(&'a OptionValue) -> Option<T>) -> T {
        let value = self.values.iter().find(|setting| setting.name == name).and_then(convert);
        value.unwrap_or_else(|| panic!("no option `{name}` of this type is declared"))
    }

    /// A boolean option.
    pub fn flag(&self, name: &str) -> bool {
        self.read(name, |setting| setting.value.as_bool())
    }

    /// An integer option.
    pub fn integer(&self, name: &str) -> i64 {
        self.read(name, |setting| setting.value.as_integer())
    }

    /// A string option.
    pub fn string(&self, name: &str) -> &str {
        self.read(name, |setting| setting.value.as_str())
    }

    /// The strings of a list option.
    pub fn list(&self, name: &str) -> impl Iterator<Item = &str> + Clone {
        self.read(name, |setting| setting.value.as_array()).iter().filter_map(Value::as_str)
    }

    /// The entries of a table option, in the order of their keys.
    pub fn table(&self, name: &str) -> impl Iterator<Item = (&str, &str)> {
        self.rows(name).iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// The same, for a binary search.
    pub(crate) fn rows(&self, name: &str) -> &[(String, String)] {
        self.read(name, |setting| setting.value.is_table().then_some(&setting.rows))
    }
}
