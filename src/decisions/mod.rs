//! Carries out what a person has decided about failing tests, wherever they decided it.
//!
//! The flags of `accept`, a [file](file) that the page has saved and a key in `review` each become a
//! [batch](batch) of rewrites, which lit confirms in one run and git may [commit](commit). [`queue`]
//! lists what `review` has left, and [`session`] is one sitting of it, with its undo.

mod batch;
mod commit;
mod file;
mod queue;
mod session;

pub(crate) use batch::DecisionBatch;
pub(crate) use file::DecisionFile;
pub(crate) use queue::{ReviewEntry, ReviewGroup, ReviewQueue};
pub(crate) use session::{ReviewMark, ReviewSession, ReviewSetup};
