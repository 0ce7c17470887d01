//! A recipe's more careful versions of itself, for files in which its usual result is wrong.

use super::{Error, PassOptions, TomlTable};
use crate::passes::Registry;

/// One `[[fallback]]` of a recipe.
#[derive(Clone, Debug)]
pub(crate) struct RecipeFallback {
    /// What a file keeps under it, for messages: "zero GEPs".
    pub keeps: String,
    /// They win over the user's options.
    pub options: PassOptions,
}

impl RecipeFallback {
    pub(super) fn read(registry: &Registry, mut section: TomlTable) -> Result<Self, Error> {
        let keeps = section.take::<String>("keeps")?;
        let options = PassOptions::read(registry, section.take_section("options")?)?;
        section.finish()?;
        match keeps {
            Some(keeps) => Ok(Self { keeps: keeps.into_inner(), options }),
            None => Err(section.file.error(section.span, "a fallback needs `keeps`")),
        }
    }
}
