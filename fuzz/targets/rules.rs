//! No rule makes its parser or its matcher panic. The first line is the rule, and the rest a test.
#![no_main]

use irmigrate::pipeline::{FileKind, Migration, PassOptions, Recipe, Rules, Settings};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let line = input.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let mut rules = Rules::default();
    if rules.add(&String::from_utf8_lossy(line)).is_err() {
        return;
    }
    let recipe = Recipe::of_rules(rules);
    let migration = Migration::new(&recipe, Settings::default(), &PassOptions::default());
    for kind in [FileKind::Ir, FileKind::Source] {
        let findings = migration.run(&input[line.len()..], kind).findings;
        assert!(findings.iter().all(|finding| finding.code != "pass-panicked"), "{findings:?}");
    }
});
