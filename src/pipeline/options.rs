//! The values that a recipe, a configuration or `--set` gives to the options of passes.

use std::collections::BTreeMap;

use toml::{Table, Value};

use super::recipe::find_pass;
use super::{Error, TomlTable, unknown};
use crate::passes::{Pass, PassOption, Registry};

/// Values for options of passes, each checked against the pass's declaration.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PassOptions(BTreeMap<(&'static str, &'static str), Value>);

impl PassOptions {
    /// Sets one option as `--set` does. `value` is TOML, except that a string needs no quotes and
    /// a list may be written as `a,b`.
    pub fn set(
        &mut self,
        registry: &Registry,
        pass: &str,
        option: &str,
        value: &str,
    ) -> Result<(), Error> {
        let pass = find_pass(registry, pass)?;
        let option = find_option(pass, option)?;
        let default = option.default_value();
        let value = match value.parse::<Value>() {
            Ok(parsed) if parsed.same_type(&default) => parsed,
            _ if default.is_array() && !value.starts_with('[') => value
                .split(',')
                .map(str::trim)
                .filter(|item| !item.is_empty())
                .collect::<Vec<_>>()
                .into(),
            _ => value.into(),
        };
        self.insert(pass, option, value)
    }

    /// Reads the `[options.PASS]` tables of a file.
    pub(crate) fn read(registry: &Registry, section: Option<TomlTable>) -> Result<Self, Error> {
        let mut options = Self::default();
        let Some(mut section) = section else { return Ok(options) };
        let file = section.file;
        for name in section.keys() {
            let pass = find_pass(registry, name.get_ref())
                .map_err(|error| file.error(name.span(), error))?;
            let Some(mut table) = section.take_section(pass.name)? else { continue };
            for key in table.keys() {
                let option = find_option(pass, key.get_ref())
                    .map_err(|error| file.error(key.span(), error))?;
                let Some(value) = table.take::<Value>(option.name)? else { continue };
                let span = value.span();
                options
                    .insert(pass, option, value.into_inner())
                    .map_err(|error| file.error(span, error))?;
            }
        }
        Ok(options)
    }

    /// Lets `upper` win wherever it has a value.
    pub(crate) fn extend(&mut self, upper: &Self) {
        self.0.extend(upper.0.clone());
    }

    /// The same, except that the rows of a table or a list add to those that are there.
    pub(super) fn add(&mut self, upper: &Self) {
        for (key, value) in &upper.0 {
            match (self.0.get_mut(key), value.clone()) {
                (Some(Value::Table(rows)), Value::Table(more)) => rows.extend(more),
                (Some(Value::Array(items)), Value::Array(more)) => items.extend(more),
                (_, value) => drop(self.0.insert(*key, value)),
            }
        }
    }

    /// Gives a recipe's release to those of its passes that take one, unless they have their own.
    pub(super) fn default_release(&mut self, passes: &[Pass], release: u32) {
        for pass in passes.iter().filter(|pass| pass.options.iter().any(|it| it.name == "release"))
        {
            self.0.entry((pass.name, "release")).or_insert(release.into());
        }
    }

    /// The values that are set for `pass`.
    pub(super) fn given_to(&self, pass: &Pass) -> Table {
        let own = self.0.iter().filter(|((name, _), _)| *name == pass.name);
        own.map(|((_, option), value)| ((*option).to_owned(), value.clone())).collect()
    }

    /// A value for every option of `pass`.
    pub(super) fn resolve(&self, pass: &Pass) -> Table {
        let value = |option: &PassOption| {
            self.0.get(&(pass.name, option.name)).cloned().unwrap_or_else(|| option.default_value())
        };
        pass.options.iter().map(|option| (option.name.to_owned(), value(option))).collect()
    }

    fn insert(&mut self, pass: &Pass, option: &PassOption, value: Value) -> Result<(), Error> {
        let all_strings = match &value {
            Value::Array(items) => items.iter().all(Value::is_str),
            Value::Table(entries) => entries.values().all(Value::is_str),
            _ => true,
        };
        let name = format!("{}.{}", pass.name, option.name);
        if !(value.same_type(&option.default_value()) && all_strings) {
            return Err(Error(format!("`{name}` takes {}, not `{value}`", option.type_name())));
        }
        (option.check)(&value).map_err(|reason| Error(format!("`{name}`: {reason}")))?;
        self.0.insert((pass.name, option.name), value);
        Ok(())
    }
}

fn find_option(pass: &Pass, name: &str) -> Result<&'static PassOption, Error> {
    let known = pass.options.iter().map(|option| option.name);
    let found = pass.options.iter().find(|option| option.name == name);
    found.ok_or_else(|| unknown(&format!("option of {}", pass.name), name, known))
}

impl PassOption {
    /// Panics if the default is not TOML, which is a bug in the pass.
    pub(crate) fn default_value(&self) -> Value {
        self.default
            .parse()
            .unwrap_or_else(|error| panic!("the default of `{}` is not TOML: {error}", self.name))
    }

    fn type_name(&self) -> &'static str {
        match self.default_value() {
            Value::Boolean(_) => "true or false",
            Value::Integer(_) => "an integer",
            Value::Array(_) => "a list of strings",
            Value::Table(_) => "a table of strings",
            _ => "a string",
        }
    }
}
