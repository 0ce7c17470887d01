//! Fields of specialized metadata nodes that a release renamed or dropped.

use crate::document::Document;
use crate::passes::upgrade::operands::List;
use crate::passes::upgrade::step::{self, RELEASE, Step};
use crate::passes::{Options, Pass, PassOption};
use crate::syntax::{Edits, Kind, contains};

pub(super) const PASS: Pass = Pass::new(
    "metadata-fields",
    "Renames and drops fields of debug-info nodes, by the rows of a recipe.",
    run,
)
.example("$ --to 22\n!0 = !DISubprogram(name: \"f\", variables: !{})\n")
.options(&[
    RELEASE,
    PassOption::new(
        "changed",
        "{}",
        "Each `!Node(field:)` and the field's new name. An empty one drops the field.",
    ),
])
.findings(&[step::NO_COMMON_SPELLING]);

fn run(document: &mut Document, options: &Options) {
    let text = document.text();
    let rows: Vec<(&str, &str, &str)> = options
        .table("changed")
        .filter_map(|(old, new)| {
            old.strip_suffix(')')?.split_once('(').map(|(node, field)| (node, field, new))
        })
        .collect();
    let nodes: Vec<&str> =
        rows.iter().filter(|(_, field, _)| document.holds(field)).map(|row| row.0).collect();
    let mut edits = Edits::new();
    let step = Step::rejected(step::release(options));
    for piece in step::pieces_to_commit(document, &nodes) {
        let written = &text[piece.span];
        if !rows.iter().any(|(node, field, _)| contains(written, field) && contains(written, node))
        {
            continue;
        }
        let tokens = document.tokens(&piece);
        for node in (0..tokens.len()).filter(|&index| tokens.kind(index) == Kind::Metadata) {
            let Some(fields) = List::parenthesized(&tokens, node + 1) else { continue };
            let new_name = |position: usize| {
                let field = fields.items[position].start;
                rows.iter()
                    .find(|row| tokens.is(node, row.0) && tokens.is(field, row.1))
                    .map(|row| row.2)
            };
            fields.remove(&tokens, |position| new_name(position) == Some(""), &mut edits);
            for (position, field) in fields.items.iter().enumerate() {
                if let Some(new) = new_name(position).filter(|new| !new.is_empty()) {
                    edits.replace(tokens.span(field.start), new);
                }
            }
        }
    }
    step.commit(document, edits);
}
