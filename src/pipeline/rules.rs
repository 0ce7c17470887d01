//! Reads the rules of a recipe, a configuration or the command line.

use std::sync::Arc;

use super::{Error, TomlTable};
use crate::passes::{Pass, Rule, RuleDefinition, RuleError};

/// Rules in the order in which they run.
#[derive(Clone, Debug, Default)]
pub struct Rules(pub(super) Vec<Arc<Rule>>);

impl Rules {
    /// Adds the rule `MATCH => REWRITE`, as `--rule` does.
    pub fn add(&mut self, rule: &str) -> Result<(), Error> {
        let rules = RuleDefinition::from_arrow(rule).and_then(RuleDefinition::compile);
        self.0.extend(rules.map_err(|error| Error(error.to_string()))?.into_iter().map(Arc::new));
        Ok(())
    }

    /// Takes the `[[rule]]` tables of a section, which may name one of `passes`.
    pub(crate) fn read(
        section: &mut TomlTable,
        release: Option<u32>,
        passes: &[Pass],
    ) -> Result<Self, Error> {
        let mut rules = Self::default();
        for table in section.take_sections("rule")? {
            let mut definition: RuleDefinition = table.decode()?;
            definition.release = definition.release.or(release);
            if let Some(name) =
                definition.pass.as_ref().filter(|name| passes.iter().all(|it| it.name != *name))
            {
                let message = format!("`{name}` is not among this recipe's own `passes`");
                return Err(table.file.error(table.place_of("pass", name, 0), message));
            }
            let locate = |error: RuleError| {
                table.file.error(table.place_of(error.key, &error.text, error.span.start), error)
            };
            rules.0.extend(definition.compile().map_err(locate)?.into_iter().map(Arc::new));
        }
        Ok(rules)
    }

    pub(crate) fn extend(&mut self, later: &Self) {
        self.0.extend_from_slice(&later.0);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each rule once, however many patterns it has.
    pub(crate) fn definitions(&self) -> impl Iterator<Item = &RuleDefinition> {
        self.0
            .chunk_by(|left, right| Arc::ptr_eq(&left.definition, &right.definition))
            .map(|it| &*it[0].definition)
    }

    /// Those that run with `pass`, or that name none.
    pub(super) fn of_pass(&self, pass: Option<&str>) -> impl Iterator<Item = Arc<Rule>> {
        self.0.iter().filter(move |rule| rule.definition.pass.as_deref() == pass).cloned()
    }
}
