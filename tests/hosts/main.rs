//! Tests in other languages, and IR in their strings and code blocks.

mod blocks;
mod broken;
mod interpolation;
mod recognition;
mod strings;
mod wrapped;

use irmigrate::hosts::HostMigration;
use irmigrate::passes::Registry;
use irmigrate::pipeline::{PassOptions, Recipe, Settings};

fn migration(recipe: &str, embedded: bool) -> HostMigration {
    let mut settings = Settings::default();
    settings.embedded = embedded;
    let recipe = Recipe::load(&Registry::builtin(), recipe).unwrap();
    HostMigration::new(&recipe, settings, &PassOptions::default())
}

/// `«old|new»` in `marked` is an edit. The result must also be final, and the same with CRLF.
#[track_caller]
fn check_with(migration: &HostMigration, name: &str, marked: &str, findings: &[(usize, &str)]) {
    let side = |index: usize| -> String {
        let parts = marked.split(['«', '»']).enumerate();
        parts
            .map(|(at, part)| if at % 2 == 0 { part } else { part.split('|').nth(index).unwrap() })
            .collect()
    };
    for ending in ["\n", "\r\n"] {
        let [old, new] = [0, 1].map(|index| side(index).replace('\n', ending));
        let outcome = migration.run(name.as_ref(), old.as_bytes());
        let found: Vec<_> = outcome.findings.iter().map(|it| (it.line, it.code.as_str())).collect();
        assert_eq!(outcome.output.as_deref().map_or(&*old, |it| str::from_utf8(it).unwrap()), new);
        assert_eq!(found, findings, "{old}");
        assert_eq!(migration.run(name.as_ref(), new.as_bytes()).output, None);
    }
}

/// With `--embedded`, and without findings.
#[track_caller]
fn check(name: &str, marked: &str) {
    check_with(&migration("opaque-pointers", true), name, marked, &[]);
}
