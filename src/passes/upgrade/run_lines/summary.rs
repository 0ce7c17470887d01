//! One look at the RUN lines, which tells the passes of most releases that they have nothing to do.

use super::flags::flags_of;
use crate::document::{Document, ToolRole};
use crate::passes::upgrade::derived::{FEATURES, MACHINE_PASSES, PASSES, PROCESSORS};
use crate::syntax::contains;

pub(super) struct RunLineSummary {
    /// The flags and their values, one after another.
    text: Vec<u8>,
    /// The first release that lacks one of the flags.
    pub first_removal: Option<u32>,
    /// Whether a command of `opt` has a flag that may be a pass, or that chooses how passes run.
    pub may_have_pass_flags: bool,
    /// The releases that removed a pass, a feature or a processor that is named.
    releases: Vec<u32>,
}

impl RunLineSummary {
    pub fn of(document: &Document) -> Self {
        let mut summary = Self {
            text: Vec::with_capacity(256),
            first_removal: None,
            may_have_pass_flags: false,
            releases: Vec::new(),
        };
        for command in document.commands() {
            let is_opt = command.role(document.settings()) == Some(ToolRole::Opt);
            for flag in flags_of(document, command) {
                summary.may_have_pass_flags |= is_opt
                    && match flag.name {
                        b"analyze" | b"enable-new-pm" | [b'O', _] => true,
                        name => {
                            flag.value.is_none()
                                && !name.is_empty()
                                && !super::tables::is_option(name)
                        }
                    };
                let removal = flag.removal().map(|(release, _)| release);
                summary.first_removal = summary.first_removal.into_iter().chain(removal).min();
                summary.text.extend(&flag.word.value);
                let tables = match flag.name {
                    b"mcpu" | b"target-cpu" => &[&PROCESSORS][..],
                    b"mattr" | b"target-feature" => &[&FEATURES],
                    _ if super::pass_names::takes_passes(&flag) => &[&PASSES, &MACHINE_PASSES],
                    _ => continue,
                };
                let next = || Some(&command.words.get(command.position(flag.word) + 1)?.value[..]);
                let value = flag.value.or_else(next).unwrap_or_default();
                summary.text.extend(value);
                // The name of a pass may include its parameters, as in `print<divergence>`.
                let items = value.split(|byte| b",()".contains(byte));
                for name in
                    items.flat_map(|item| item.split(|byte| b"<>".contains(byte)).chain([item]))
                {
                    let name = name.strip_prefix(b"+").or(name.strip_prefix(b"-")).unwrap_or(name);
                    summary
                        .releases
                        .extend(tables.iter().flat_map(|it| it.rows(name)).map(|row| row.release));
                }
            }
        }
        summary
    }

    /// False only if no flag has this name, or has it in its value.
    pub fn may_name(&self, document: &Document, name: &str) -> bool {
        document.may_hold(name) && contains(&self.text, name)
    }

    /// Whether a derived table of this release has a row for a value.
    pub fn has_derived_row(&self, release: u32) -> bool {
        self.releases.contains(&release)
    }
}
