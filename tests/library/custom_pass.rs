use irmigrate::passes::Registry;
use irmigrate::pipeline::{FileKind, Migration, PassOptions, Recipe, Settings};

#[path = "../../examples/custom_pass.rs"]
#[expect(dead_code, reason = "its `main` is not called")]
mod example;

#[test]
fn the_example_edits_and_reports() {
    let mut registry = Registry::builtin();
    registry.register(example::DROP_ASSUMES);
    let recipe = Recipe::of_passes(&registry, &["drop-assumes"]).unwrap();
    let kept = "  call void @llvm.assume(i1 true) [ \"cold\"() ]\n  ret void\n}\n";
    let dropped = "  %c = icmp ne i8 %x, 0\n  call void @llvm.assume(i1 %c)\n";
    let text = |body: &str| format!("define void @f(i8 %x) {{\n{body}{kept}").into_bytes();
    let outcome = Migration::new(&recipe, Settings::default(), &PassOptions::default())
        .run(&text(dropped), FileKind::Ir);
    assert_eq!(outcome.output, Some(text("")));
    assert_eq!(
        Vec::from_iter(outcome.findings.iter().map(|it| (&*it.code, it.line))),
        [("assume-kept", 4)]
    );
}

#[test]
fn simplify_cfg_rejects_what_it_cannot_honour_by_name() {
    for option in [
        "forward-switch-cond-to-phi",
        "convert-switch-to-lookup-table",
        "sink-common-insts",
        "assumption-cache",
    ] {
        let error =
            PassOptions::default().set(&Registry::builtin(), "simplify-cfg", option, "true");
        assert!(error.unwrap_err().to_string().contains(option));
    }
}
