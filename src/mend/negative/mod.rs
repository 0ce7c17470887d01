//! Keeps negative checks alive. A `-NOT` that spells out the old form of what it forbids passes all
//! the more once the compiler prints a new form.

mod follow;
mod new_spellings;
#[cfg(test)]
mod tests;
mod widen;

pub(super) use follow::follow;
pub(crate) use new_spellings::NewSpellings;
