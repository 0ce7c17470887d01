//! A rule as it is written in TOML or after `--rule`, and what can be wrong with it.

use crate::passes::release::Compatibility;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::ops::{Deref, Range};

/// A change of text in tests, or something in them to report.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct RuleDefinition {
    /// Its name, which is also the code of its finding.
    pub name: String,
    /// The tokens to find. `$NAME` captures some.
    #[serde(rename = "match")]
    pub patterns: Texts,
    /// What takes their place.
    pub rewrite: Option<String>,
    /// What to tell a person about a match.
    pub report: Option<String>,
    /// The parts of a test in which it applies.
    #[serde(rename = "in")]
    pub regions: Texts,
    /// Patterns that must not match at the same place.
    pub unless: Texts,
    /// The match must stand in the brackets after one of these names.
    pub inside: Texts,
    /// The match must be a value of a type that fits this pattern.
    #[serde(rename = "type")]
    pub value_type: Option<String>,
    /// The line must hold one of these patterns.
    pub line_has: Texts,
    /// The line must hold none of these patterns.
    pub line_lacks: Texts,
    /// The header of the function must hold one of these patterns.
    pub function_has: Texts,
    /// The header of the function must hold none of these patterns.
    pub function_lacks: Texts,
    /// The module must hold one of these patterns.
    pub input_has: Texts,
    /// The module must hold none of these patterns.
    pub input_lacks: Texts,
    /// The file must hold one of these plain texts.
    pub file_has: Texts,
    /// The file must hold none of these plain texts.
    pub file_lacks: Texts,
    /// The test must be for one of these architectures.
    pub target: Texts,
    /// Facts that must all hold for the test.
    pub when: Texts,
    /// The test must be known to be older than this release.
    pub before: Option<u32>,
    /// The match is an attribute, which LLVM prints in a fixed order.
    pub attribute: bool,
    /// Other text also becomes the new spelling, so a rewritten check matches more.
    pub widens: bool,
    /// How a line starts that is now printed after the match.
    pub next_line: Option<String>,
    /// Only the first match in a file is reported.
    pub once: bool,
    /// A built-in finding to report, in place of one with the rule's name.
    pub finding: Option<String>,
    /// The release of LLVM that made the change. In a recipe, it is that of the recipe.
    pub release: Option<u32>,
    /// Which releases read which spelling.
    pub change: Compatibility,
    /// In a recipe, the pass with which it runs.
    pub pass: Option<String>,
}

/// One string, or a list of them.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
pub(crate) enum Texts {
    One(String),
    Many(Vec<String>),
}

impl Default for Texts {
    fn default() -> Self {
        Self::Many(Vec::new())
    }
}

impl Deref for Texts {
    type Target = [String];

    fn deref(&self) -> &[String] {
        match self {
            Self::One(text) => std::slice::from_ref(text),
            Self::Many(texts) => texts,
        }
    }
}

impl RuleDefinition {
    /// Reads `MATCH => REWRITE`.
    pub fn from_arrow(text: &str) -> Result<Self, RuleError> {
        let Some((old, new)) = text.split_once("=>") else {
            let end = text.len()..text.len();
            return Err(RuleError::new("match", text, end, "expected `MATCH => REWRITE`"));
        };
        Ok(Self {
            name: "rule".to_owned(),
            patterns: Texts::One(old.trim().to_owned()),
            rewrite: Some(new.trim().to_owned()),
            ..Self::default()
        })
    }

    pub(super) fn validate(&self) -> Result<(), RuleError> {
        let is_in_code = |it: char| it.is_ascii_alphanumeric() || it == '-';
        let (key, message) = if self.name.is_empty() {
            ("name", "a rule needs a `name`")
        } else if !self.name.chars().all(is_in_code) {
            ("name", "a rule's name has only letters, digits and `-`")
        } else if self.patterns.is_empty() {
            ("match", "a rule needs a `match`")
        } else if self.rewrite.is_none() && self.report.is_none() {
            ("rewrite", "a rule needs a `rewrite` or a `report`")
        } else if self.finding.is_some() && self.report.is_none() {
            ("finding", "a `finding` needs a `report`")
        } else {
            return Ok(());
        };
        Err(RuleError::new(key, "", 0..0, message))
    }
}

/// What is wrong with a rule, and where.
#[derive(Debug)]
pub(crate) struct RuleError {
    pub key: &'static str,
    /// The string of that key in which `span` lies. It is empty if the whole key is at fault.
    pub text: String,
    pub span: Range<usize>,
    message: String,
}

impl RuleError {
    pub(super) fn new(
        key: &'static str,
        text: &str,
        span: Range<usize>,
        message: impl Into<String>,
    ) -> Self {
        Self { key, text: text.to_owned(), span, message: message.into() }
    }

    /// The choice that is called `word`.
    pub(super) fn choose<T>(
        key: &'static str,
        word: &str,
        choices: impl IntoIterator<Item = (&'static str, T)>,
    ) -> Result<T, Self> {
        let mut names = Vec::new();
        for (name, choice) in choices {
            if name == word {
                return Ok(choice);
            }
            names.push(name);
        }
        Err(Self::new(key, word, 0..word.len(), format!("`{key}` takes {}", names.join(", "))))
    }
}

impl fmt::Display for RuleError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.message)?;
        if self.text.is_empty() {
            return Ok(());
        }
        let indent = " ".repeat(self.text[..self.span.start].chars().count());
        let carets = "^".repeat(self.text[self.span.clone()].chars().count().max(1));
        write!(out, "\n    {}\n    {indent}{carets}", self.text.replace(['\n', '\t'], " "))
    }
}
