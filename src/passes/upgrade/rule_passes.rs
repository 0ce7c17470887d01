//! The passes that are no more than a name for some rules of the built-in recipes.
//!
//! Some also take tables of rows, which recipes and configurations have stored since before there
//! were rules. Each row is read into rules.

use super::derived::{DerivedTable, MACHINE_OPCODES, STRING_ATTRIBUTES};
use crate::document::FindingKind;
use crate::passes::release::{
    self, MEANING_CHANGED, NO_COMMON_SPELLING, OPCODE_REMOVED, PRINTED_DIFFERENTLY, RELEASE,
    REMOVED, WEAKENED,
};
use crate::passes::rules::{RuleDefinition, Texts};
use crate::passes::{Options, Pass, PassOption};
use toml::Value;

const PHRASES: PassOption =
    PassOption::new("changed", "{}", "Each old text and the new one. `*` stands for a name.")
        .checked(check_stars);

pub(super) const PASSES: &[Pass] = &[
    Pass::of_rules("hazards", "Reports what a release reads or prints in another way, where no edit is certain.")
        .example("declare x86_mmx @add(x86_mmx, x86_mmx)\n")
        .options(&[PassOption { default: "20", ..RELEASE }])
        .findings(&[MEANING_CHANGED, PRINTED_DIFFERENTLY]),
    Pass::of_rules("stricter-rules", "Reports what a release's verifier came to reject.")
        .example("%list = type { i32, %list }\n")
        .options(&[PassOption { default: "20", ..RELEASE }])
        .findings(&[REMOVED]),
    Pass::of_rules("captures", "Writes `captures(none)` for `nocapture`, where LLVM 21 prints it.")
        .example("declare void @f(ptr nocapture readonly align 4 dereferenceable(4))\n"),
    Pass::of_rules("debug-addresses", "Writes `llvm.dbg.value` with a `DW_OP_deref` for `llvm.dbg.addr`.")
        .example("define void @f(ptr %p) {\n  call void @llvm.dbg.addr(metadata ptr %p, metadata !1, metadata !DIExpression())\n  ret void\n}\n"),
    Pass::of_rules("null-vectors", "Writes `splat (ptr null)` for the `zeroinitializer` of a vector of pointers.")
        .example("@none = global <2 x ptr> zeroinitializer\n"),
    Pass::of_rules("target-memory", "Follows the `target_mem` locations of `memory(...)`.")
        .example("declare void @f() memory(target_mem0: read, target_mem1: read)\n")
        .options(&[PassOption { default: "23", ..RELEASE }]),
    Pass::of_rules("sanitizer-slots", "Writes a `getelementptr` for the sum by which checks address `@__msan_param_tls` and its kin.")
        .example("; RUN: opt -passes=msan -S %s | FileCheck %s\n; CHECK: load i32, ptr inttoptr (i64 add (i64 ptrtoint (ptr @__msan_param_tls to i64), i64 8) to ptr)\n"),
    Pass::of_rules("instruction-references", "Writes the first two operands of `DBG_INSTR_REF` as a `dbg-instr-ref(...)` after the expression.")
        .example("; RUN: llc -stop-after=finalize-isel %s -o - | FileCheck %s\n; CHECK: DBG_INSTR_REF 1, 0, !7, !DIExpression()\n"),
    Pass::of_rules("save-points", "Writes the `savePoint:` and `restorePoint:` of MIR as lists.")
        .example("; RUN: llc -stop-after=shrink-wrap %s -o - | FileCheck %s\n; CHECK: savePoint: '%bb.1'\n"),
    Pass::of_rules("keywords", "Respells keywords, attributes and types.")
        .example("$ --to 22\ndeclare x86_64_win64cc void @f()\n")
        .options(&[
            RELEASE,
            PassOption::new("changed", "{}", "Each old spelling and the new one. After `before N: `, only for tests older than N."),
            PassOption::new("removed", "{}", "Each spelling that is reported, and what to do about it."),
        ])
        .findings(&[REMOVED, release::ERROR_AT_RISK, NO_COMMON_SPELLING])
        .rows(keywords),
    Pass::of_rules("string-attributes", "Rewrites the string attributes that a release reads in another way, and reports those that it ignores.")
        .example("$ --to 22\ndeclare void @f() nounwind \"branch-target-enforcement\"=\"false\"\n")
        .options(&[
            RELEASE,
            PassOption::new("changed", "{}", "Each `\"name\"` or `\"name\"=\"value\"`, and the keyword that replaces it. An empty one deletes it."),
            PassOption::new("ignored", "{}", "Each name that is reported beside those that the release's library lacks, and what to do about it."),
        ])
        .findings(&[MEANING_CHANGED, PRINTED_DIFFERENTLY])
        .rows(string_attributes),
    Pass::of_rules("metadata-fields", "Renames and drops fields of debug-info nodes.")
        .example("$ --to 22\n!0 = !DISubprogram(name: \"f\", variables: !{})\n")
        .options(&[RELEASE, PassOption::new("changed", "{}", "Each `!Node(field:)` and the field's new name. An empty one drops the field.")])
        .rows(metadata_fields),
    Pass::of_rules("machine-opcodes", "Renames machine opcodes, drops their operands, and reports those that are gone.")
        .example("$ --to 22\n; RUN: llc -stop-after=finalize-isel %s -o - | FileCheck %s\n; CHECK: RETQ $eax\n")
        .options(&[
            RELEASE,
            PassOption::new("changed", "{}", "Each old opcode, target flag or field, and the new one. A `*` stands for the same part in both."),
            PassOption::new("dropped-operands", "{}", "Each opcode, and `K of N`: where it has N explicit operands, number K goes if it is 0."),
        ])
        .findings(&[OPCODE_REMOVED, NO_COMMON_SPELLING])
        .rows(machine_opcodes),
    Pass::of_rules("output-text", "Rewords checks of what analyses print.")
        .example("$ --to 22\n; RUN: opt -passes='print<scalar-evolution>' %s 2>&1 | FileCheck %s\n; CHECK: Loop %l: max backedge-taken count is 9\n")
        .options(&[RELEASE, PHRASES, PassOption::new("dropped", "[]", "How the lines start that are no longer printed. Their checks go.")])
        .findings(&[WEAKENED])
        .rows(output_text),
    Pass::of_rules("assembly-text", "Respells checks of the assembly that `llc` prints.")
        .details("A row that starts with targets and a colon, as in `x86 arm: `, is for those alone.")
        .example("$ --to 22\n; RUN: llc -mtriple=riscv64 < %s | FileCheck %s\n; CHECK: call memcpy@plt\n")
        .options(&[RELEASE, PHRASES])
        .rows(assembly_text),
];

fn check_stars(rows: &Value) -> Result<(), String> {
    let stars = |text: &str| text.matches('*').count();
    let mut rows = rows.as_table().into_iter().flatten();
    match rows.find(|(old, new)| stars(new.as_str().unwrap_or_default()) > stars(old)) {
        Some((old, _)) => Err(format!("the row for `{old}` has more `*` on its right side")),
        None => Ok(()),
    }
}

fn texts<'a>(all: impl IntoIterator<Item = &'a str>) -> Texts {
    Texts::Many(all.into_iter().map(str::to_owned).collect())
}

fn escaped(text: &str) -> String {
    text.replace('$', "$$")
}

fn rewriting(old: String, new: String) -> RuleDefinition {
    RuleDefinition { patterns: Texts::One(old), rewrite: Some(new), ..RuleDefinition::default() }
}

fn reporting(old: String, kind: &FindingKind, message: String) -> RuleDefinition {
    let (finding, report) = (Some(kind.code.to_owned()), Some(message));
    RuleDefinition { patterns: Texts::One(old), finding, report, ..RuleDefinition::default() }
}

/// A text with a capture for each `*`.
fn starred(text: &str) -> String {
    let mut pattern = String::new();
    for (number, part) in escaped(text).split('*').enumerate() {
        if number > 0 {
            let is_part = pattern.ends_with(|it: char| it.is_alphanumeric() || it == '_');
            pattern += &format!("${{STAR{number}{}}}", if is_part { "" } else { ":name" });
        }
        pattern += part;
    }
    pattern
}

/// Of two rows that match, the longer wins, so it comes first.
fn longest_first<'a>(options: &'a Options, table: &str) -> Vec<(&'a str, &'a str)> {
    let mut rows: Vec<_> = options.table(table).collect();
    rows.sort_by_key(|(old, _)| std::cmp::Reverse(old.len()));
    rows
}

/// The keys that a derived table has for this release.
fn derived_names(table: &DerivedTable, options: &Options) -> Vec<&'static str> {
    let release = release::of(options);
    table.read("", release..=release).into_iter().map(|row| row.fields[0]).collect()
}

fn keywords(options: &Options) -> Vec<RuleDefinition> {
    let changed = longest_first(options, "changed").into_iter().map(|(old, new)| {
        let dated = old.strip_prefix("before ").and_then(|rest| rest.split_once(": "));
        let (before, old) = dated.map_or((None, old), |(release, old)| (release.parse().ok(), old));
        RuleDefinition {
            before,
            attribute: old.starts_with('"') && old.ends_with('"'),
            ..rewriting(escaped(old), escaped(new))
        }
    });
    let removed = options.table("removed").map(|(old, advice)| {
        reporting(escaped(old), &REMOVED, format!("LLVM $RELEASE has no `{old}`: {advice}"))
    });
    changed.chain(removed).collect()
}

fn string_attributes(options: &Options) -> Vec<RuleDefinition> {
    let changed = options.table("changed").map(|(old, new)| rewriting(escaped(old), escaped(new)));
    let mut rules: Vec<_> =
        changed.map(|rule| RuleDefinition { when: texts(["older"]), ..rule }).collect();
    let mut derived = derived_names(&STRING_ATTRIBUTES, options);
    derived.retain(|name| options.table("ignored").all(|row| row.0 != *name));
    for (name, advice) in options.table("ignored").chain(derived.into_iter().map(|name| (name, "")))
    {
        let (quoted, colon) = (format!("\"{name}\""), if advice.is_empty() { "" } else { ": " });
        rules.push(RuleDefinition {
            regions: texts(["input"]),
            when: texts(["older", "runs-passes"]),
            unless: Texts::One(format!("{}=\"false\"", escaped(&quoted))),
            once: true,
            ..reporting(
                escaped(&quoted),
                &MEANING_CHANGED,
                format!("LLVM $RELEASE ignores `{quoted}`{colon}{advice}"),
            )
        });
        rules.push(RuleDefinition {
            regions: texts(["checks", "output"]),
            when: texts(["older", "no-module"]),
            ..reporting(
                escaped(&quoted),
                &PRINTED_DIFFERENTLY,
                format!("since LLVM $RELEASE, no front end writes `{quoted}`"),
            )
        });
    }
    rules.into_iter().map(|rule| RuleDefinition { attribute: true, ..rule }).collect()
}

fn metadata_fields(options: &Options) -> Vec<RuleDefinition> {
    let rule = |(old, new): (&str, &str)| {
        let (node, field) = old.strip_suffix(')')?.split_once('(')?;
        let value = if new.is_empty() { " $_" } else { "" };
        Some(RuleDefinition {
            inside: texts([node]),
            regions: texts(["input", "checks", "output"]),
            ..rewriting(escaped(field) + value, escaped(new))
        })
    };
    options.table("changed").filter_map(rule).collect()
}

fn machine_opcodes(options: &Options) -> Vec<RuleDefinition> {
    let changed = options.table("changed").map(|(old, new)| rewriting(starred(old), starred(new)));
    let dropped = options.table("dropped-operands").filter_map(|(opcode, row)| {
        let (position, count) = row.split_once(" of ")?;
        let (position, count): (usize, usize) =
            (position.parse().ok()?, count.parse().ok().filter(|&it| it < 100)?);
        // The explicit operands end where the implicit ones start.
        let ends = [", implicit$E", ", debug-location", " ::"];
        let line = |count: usize, zero: Option<&str>, end: &str| {
            let operand =
                |at| if at == position { zero.map(str::to_owned) } else { Some(format!("$A{at}")) };
            format!(
                "{} {}{end}",
                starred(opcode),
                Vec::from_iter((1..=count).filter_map(operand)).join(", ")
            )
        };
        let unless = Texts::Many(
            (position..count).map(|it| line(it, Some("0"), ends[0]).replace("$E", "$_")).collect(),
        );
        let rule = |end| RuleDefinition {
            unless: unless.clone(),
            ..rewriting(line(count, Some("0"), end), line(count, None, end))
        };
        (2..=count).contains(&position).then(|| ends.map(rule))
    });
    let mut rules: Vec<_> = changed.chain(dropped.flatten()).collect();
    let gone = derived_names(&MACHINE_OPCODES, options).into_iter();
    rules.extend(gone.map(|name| RuleDefinition {
        once: true,
        ..reporting(escaped(name), &OPCODE_REMOVED, format!("LLVM $RELEASE has no `{name}`"))
    }));
    rules.into_iter().map(|rule| RuleDefinition { regions: texts(["mir"]), ..rule }).collect()
}

fn output_text(options: &Options) -> Vec<RuleDefinition> {
    let changed = longest_first(options, "changed").into_iter().map(|(old, new)| {
        let (new, next_line) =
            new.split_once('\n').map_or((new, None), |(new, next)| (new, Some(next.to_owned())));
        RuleDefinition { next_line, ..rewriting(starred(old), starred(new)) }
    });
    let dropped = options.list("dropped").map(|start| RuleDefinition {
        rewrite: Some(String::new()),
        once: true,
        ..reporting(
            escaped(start) + " ${_:list}",
            &WEAKENED,
            "since LLVM $RELEASE, such a line is not printed, so its checks are gone".to_owned(),
        )
    });
    changed
        .chain(dropped)
        .map(|rule| RuleDefinition { regions: texts(["checks", "output"]), ..rule })
        .collect()
}

fn assembly_text(options: &Options) -> Vec<RuleDefinition> {
    let rule = |(old, new): (&str, &str)| {
        let (targets, old) = old.split_once(": ").unwrap_or(("", old));
        let (target, regions) = (texts(targets.split_whitespace()), texts(["assembly"]));
        RuleDefinition { target, regions, widens: true, ..rewriting(starred(old), starred(new)) }
    };
    longest_first(options, "changed").into_iter().map(rule).collect()
}
