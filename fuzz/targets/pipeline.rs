//! No recipe or pass panics, or gives a result that a second run would change.
#![no_main]

use std::sync::LazyLock;

use irmigrate::passes::Registry;
use irmigrate::pipeline::{FileKind, Migration, PassOptions, Recipe, Settings};

/// The default recipe first, then every recipe and every pass alone.
static MIGRATIONS: LazyLock<Vec<(String, Migration)>> = LazyLock::new(|| {
    let registry = Registry::builtin();
    let recipes = ["opaque-pointers"]
        .into_iter()
        .chain(Recipe::built_in())
        .map(|name| Recipe::load(&registry, name));
    let passes = registry.passes().iter().map(|pass| Recipe::of_passes(&registry, &[pass.name]));
    let migration = |recipe: Recipe| {
        (
            recipe.name().to_owned(),
            Migration::new(&recipe, Settings::default(), &PassOptions::default()),
        )
    };
    recipes.chain(passes).map(Result::unwrap).map(migration).collect()
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    // The length chooses, so that every byte is the file's and fixtures serve as they are.
    let kind = [FileKind::Ir, FileKind::Mir, FileKind::Source, FileKind::Other][input.len() % 4];
    let other = input.len() / 4 % MIGRATIONS.len();
    for ((name, migration), kind) in [(&MIGRATIONS[0], kind), (&MIGRATIONS[other], FileKind::Ir)] {
        for finding in migration.run(input, kind).findings {
            let is_bug = ["pass-panicked", "unstable-rewrite"].contains(&finding.code.as_str());
            assert!(!is_bug, "{name} on {kind:?}: {finding:?}");
        }
    }
});
