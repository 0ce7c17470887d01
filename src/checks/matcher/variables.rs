//! The values that variables have at one point of a run.

use crate::checks::numeric::NumberFormat;
use crate::checks::{Numeric, PartKind, Pattern, PatternError};
use crate::syntax::{Span, find};
use rustc_hash::FxHashMap;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum VariableValue {
    Text(Vec<u8>),
    Number(i128, NumberFormat),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Variables {
    values: FxHashMap<Vec<u8>, VariableValue>,
    is_lenient: bool,
}

impl Variables {
    /// For a pattern by itself: a string variable without a value matches any text.
    pub fn lenient() -> Self {
        Self { is_lenient: true, ..Self::default() }
    }

    pub(super) fn takes_anything_for(&self, name: &[u8]) -> bool {
        self.is_lenient && self.get(name).is_none()
    }

    pub fn remove(&mut self, name: &[u8]) {
        self.values.remove(name);
    }

    /// Those of a command line: `NAME=text` or `#FORMAT,NAME=EXPRESSION`, as after `-D`.
    pub fn defined_by(definitions: &[Vec<u8>]) -> Result<Self, PatternError> {
        const MALFORMED: PatternError = PatternError::Invalid("a `-D` is not valid");
        let mut variables = Self::default();
        for definition in definitions {
            let equals = find(definition, "=").filter(|&at| at > 0).ok_or(MALFORMED)?;
            let (name, value) = (&definition[..equals], &definition[equals + 1..]);
            let Some(head) = name.strip_prefix(b"#") else {
                variables.set(name, VariableValue::Text(value.to_vec()));
                continue;
            };
            let block = &[head, b":", value].concat()[..];
            let numeric = Numeric::parse(block, Span::new(0, block.len()))?;
            let (number, format) = numeric.evaluate(|name| variables.number(&block[name]))?;
            let (name, number) = numeric.defined.zip(number).ok_or(MALFORMED)?;
            variables.set(&block[name], VariableValue::Number(number, format));
        }
        Ok(variables)
    }

    /// Only those that a pattern uses.
    pub fn used_by(&self, pattern: &Pattern) -> Self {
        let names = pattern.parts.iter().flat_map(|part| match &part.kind {
            PartKind::Use(name) => vec![*name],
            PartKind::Numeric(numeric) => numeric.used().collect(),
            _ => Vec::new(),
        });
        let mut used = Self::default();
        used.extend(names.filter_map(|name| {
            Some((&pattern.text[name], self.get(&pattern.text[name])?.clone()))
        }));
        used
    }

    pub fn get(&self, name: &[u8]) -> Option<&VariableValue> {
        self.values.get(name)
    }

    pub fn set(&mut self, name: &[u8], value: VariableValue) {
        match self.values.get_mut(name) {
            Some(known) => *known = value,
            None => drop(self.values.insert(name.to_vec(), value)),
        }
    }

    /// Forgets all whose name has no `$`, as a label does under `--enable-var-scope`.
    pub fn clear_local(&mut self) {
        self.values.retain(|name, _| name.starts_with(b"$"));
    }

    pub fn text(&self, name: &[u8]) -> Result<&[u8], PatternError> {
        match self.get(name) {
            Some(VariableValue::Text(text)) => Ok(text),
            _ => Err(PatternError::Undefined(name.to_vec())),
        }
    }

    pub(super) fn number(&self, name: &[u8]) -> Result<(i128, NumberFormat), PatternError> {
        match self.get(name) {
            Some(&VariableValue::Number(number, format)) => Ok((number, format)),
            _ => Err(PatternError::Undefined(name.to_vec())),
        }
    }
}

impl<N: AsRef<[u8]>> Extend<(N, VariableValue)> for Variables {
    fn extend<I: IntoIterator<Item = (N, VariableValue)>>(&mut self, values: I) {
        values.into_iter().for_each(|(name, value)| self.set(name.as_ref(), value));
    }
}
