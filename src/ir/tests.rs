use super::*;
use crate::syntax::{Edits, Span, Statements};

/// Replaces each `bitcast` by its operand.
fn without_casts(text: &str) -> Result<(String, Renames), ParseError> {
    let (bytes, whole) = (text.as_bytes(), Span::new(0, text.len()));
    let statements = Statements::new(bytes, whole);
    let module = Module::new(bytes, &statements);
    let (mut edits, mut renames) = (Edits::new(), Renames::default());
    for &span in &statements.functions {
        let mut function = Function::parse(&module, span)?;
        for cast in function.instructions().collect::<Vec<_>>() {
            if function.opcode(cast) == Opcode::BitCast {
                let source = function.value(function.operands(cast).next().unwrap());
                function.replace_uses(cast, source);
                function.erase(cast);
            }
        }
        renames = function.print(&mut edits);
    }
    module.finish(&mut edits);
    Ok((String::from_utf8(edits.render(bytes, whole)).unwrap(), renames))
}

#[test]
fn numbers_follow_everywhere() {
    let before = "%1 = type { i8 }
@a = global ptr blockaddress(@\"f\", %4)
define void @f(%1*) {
  bitcast %1* %0 to %1* ; why\r
  %3 = bitcast ptr blockaddress(@f, %4) to ptr
  br label %4
; <label>:4:   ; preds = %1, %4
  %5 = phi %1* [ %2, %1 ], [ %\"q\", %4 ]
  call void @v(metadata !DIArgList(%1* %2, ptr %3)) [ \"b\"(%1* %5) ]
    #dbg_value(%1* %q, !1, !DIExpression(), !2)
  %q = bitcast %1* %5 to %1*  switch i8 0, label %4 [
  ]
}";
    let after = "%1 = type { i8 }
@a = global ptr blockaddress(@\"f\", %2)
define void @f(%1*) {
  ; why\r
  br label %2
; <label>:2:   ; preds = %1, %2
  %3 = phi %1* [ %0, %1 ], [ %3, %2 ]
  call void @v(metadata !DIArgList(%1* %0, ptr blockaddress(@f, %2))) [ \"b\"(%1* %3) ]
    #dbg_value(%1* %3, !1, !DIExpression(), !2)
  switch i8 0, label %2 [
  ]
}";
    let (printed, renames) = without_casts(before).unwrap();
    assert_eq!(printed, after);
    assert_eq!(renames.get(b"%5"), Some(&Fate::Renumbered(3)));
    assert_eq!(renames.get(b"%\"q\""), Some(&Fate::Replaced(b"%3".to_vec())));
    assert_eq!(renames.get(b"%0"), None);
}

#[test]
fn a_gap_in_the_numbers_stays() {
    let text =
        "define ptr @f(ptr %0) { %2 = bitcast ptr %0 to ptr %7 = load ptr, ptr %2 ret ptr %7 }";
    let expected = "define ptr @f(ptr %0) { %6 = load ptr, ptr %0 ret ptr %6 }";
    assert_eq!(without_casts(text).unwrap().0, expected);
}

#[test]
fn a_chain_laid_out_backwards_ends_at_its_source() {
    let link = |n| format!("b{n}: %c{n} = bitcast ptr %c{} to ptr br label %b{}\n", n - 1, n + 1);
    let chain: String = (1..=20_000).rev().map(link).collect();
    let text =
        format!("define ptr @f(ptr %c0) {{ br label %b1\n{chain}b20001: ret ptr %c20000\n}}");
    let (printed, renames) = without_casts(&text).unwrap();
    assert!(printed.ends_with("ret ptr %c0\n}"));
    assert_eq!(renames.get(b"%c20000"), Some(&Fate::Replaced(b"%c0".to_vec())));
}

#[test]
fn an_error_points_at_its_cause() {
    for (body, cause, message) in [
        ("ret i8 %x", "%x", "`%x` is not defined"),
        ("%0 = add i8 1, 2 ret void", "%0", "`%0` is out of sequence"),
        ("%x = add i8 1, 2", "}", "`}` was not expected here"),
        ("%x = add i8 1, 2 br label %x", "%x }", "`%x` has the wrong type"),
    ] {
        let text = format!("define void @f() {{ {body} }}");
        let error = without_casts(&text).unwrap_err();
        assert_eq!((Some(error.offset), &*error.message), (text.find(cause), message));
    }
}
