//! Random programs, each of which prints what it computes.

use crate::support::Random;
use std::fmt::Write;

const PRINT: &str = r#"
@format = constant [6 x i8] c"%lld\0A\00"
declare i32 @printf(ptr, ...)
define void @print(i64 %n) {
  call i32 (ptr, ...) @printf(ptr @format, i64 %n)
  ret void
}
"#;

/// A module of `count` functions of two numbers, and a `main` that calls each with several.
fn module(count: usize, prelude: &str, mut body: impl FnMut() -> String) -> String {
    let (mut text, mut main) = (format!("{prelude}{PRINT}"), String::new());
    for index in 0..count {
        writeln!(text, "define void @f{index}(i64 %x, i64 %y) {{\n{}}}", body()).unwrap();
        for (x, y) in [(0, 1), (1, 0), (2, 3), (-1, 2), (3, -3)] {
            writeln!(main, "  call void @f{index}(i64 {x}, i64 {y})").unwrap();
        }
    }
    text + &format!("define i32 @main() {{\n{main}  ret i32 0\n}}\n")
}

/// Functions whose blocks branch forward at random, with PHIs, empty blocks and constant conditions.
pub fn branching(random: &mut Random, count: usize) -> String {
    module(count, "", || {
        let blocks = 3 + random.below(9);
        // The edges into each block, with the values that are there at their source's end.
        let mut entering: Vec<Vec<(usize, Vec<String>)>> = vec![Vec::new(); blocks];
        let mut text = String::new();
        for at in 0..blocks {
            writeln!(text, "b{at}:").unwrap();
            let edges = entering[at].clone();
            let mut values = edges
                .first()
                .map_or(["%x", "%y", "0", "1"].map(String::from).to_vec(), |edge| edge.1.clone());
            values.retain(|value| edges.iter().all(|edge| edge.1.contains(value)));
            for phi in 0..random.pick(&[0, 0, 1, 3]) * usize::from(!edges.is_empty()) {
                let choice = random.below(99);
                let entry = |(source, there): &(usize, Vec<String>)| {
                    format!("[ {}, %b{source} ]", there[choice % there.len()])
                };
                writeln!(
                    text,
                    "  %p{at}.{phi} = phi i64 {}",
                    Vec::from_iter(edges.iter().map(entry)).join(", ")
                )
                .unwrap();
                values.push(format!("%p{at}.{phi}"));
            }
            if random.below(3) == 0 {
                let opcode = random.pick(&["add", "sub", "mul", "and", "or", "xor"]);
                writeln!(
                    text,
                    "  %v{at} = {opcode} i64 {}, {}",
                    random.pick(&values),
                    random.pick(&values)
                )
                .unwrap();
                values.push(format!("%v{at}"));
            }
            if random.below(4) == 0 || at + 1 == blocks {
                writeln!(
                    text,
                    "  call void @print(i64 {})\n  call void @print(i64 {at})",
                    values[values.len() - 1]
                )
                .unwrap();
            }
            let ways = if at + 1 == blocks { 0 } else { random.pick(&[1, 1, 2, 2, 2, 3]) };
            let targets: Vec<_> =
                (0..ways).map(|_| at + 1 + random.below((blocks - at - 1).min(3))).collect();
            let (left, right, predicate) =
                (random.pick(&values), random.pick(&values), random.pick(&["eq", "slt", "uge"]));
            text += &match targets[..] {
                [only] => format!("  br label %b{only}\n"),
                [yes, no] => format!(
                    "  %c{at} = icmp {predicate} i64 {left}, {right}\n  br i1 %c{at}, label %b{yes}, label %b{no}\n"
                ),
                [a, b, c] => format!(
                    "  switch i64 {left}, label %b{a} [ i64 0, label %b{b} i64 1, label %b{c} ]\n"
                ),
                _ => "  ret void\n".to_owned(),
            };
            targets.into_iter().for_each(|target| entering[target].push((at, values.clone())));
        }
        text
    })
}

/// Functions with struct PHIs of calls that count, read the count, or only compute.
pub fn struct_phis(random: &mut Random, count: usize) -> String {
    let prelude = "@count = global i64 0
define { i64 } @pure(i64 %n) nounwind willreturn readnone {
  %s = insertvalue { i64 } undef, i64 %n, 0
  ret { i64 } %s
}
define { i64 } @reads(i64 %n) nounwind willreturn readonly {
  %old = load i64, ptr @count
  %sum = add i64 %old, %n
  %s = call { i64 } @pure(i64 %sum)
  ret { i64 } %s
}
define { i64 } @counts(i64 %n) {
  %s = call { i64 } @reads(i64 %n)
  store { i64 } %s, ptr @count
  ret { i64 } %s
}
";
    module(count, prelude, || {
        let callees: Vec<_> =
            (0..1 + random.below(3)).map(|_| random.pick(&["pure", "reads", "counts"])).collect();
        let mut text = "  %c = icmp slt i64 %x, %y\n  %d = icmp eq i64 %x, 0\n  br i1 %c, label %a, label %b\n".to_owned();
        for side in ["a", "b"] {
            writeln!(text, "{side}:").unwrap();
            for (at, callee) in callees.iter().enumerate() {
                writeln!(
                    text,
                    "  %{side}{at} = call {{ i64 }} @{callee}(i64 {})",
                    random.pick(&["%x", "%y", "5"])
                )
                .unwrap();
            }
            let jump = "  br label %join\n";
            text += random.pick(&[
                jump,
                jump,
                jump,
                "  store i64 %y, ptr @count\n  br label %join\n",
                "  br i1 %d, label %join, label %end\n",
            ]);
        }
        text += "join:\n";
        (0..callees.len()).for_each(|at| {
            writeln!(text, "  %s{at} = phi {{ i64 }} [ %a{at}, %a ], [ %b{at}, %b ]").unwrap()
        });
        for at in 0..callees.len() {
            writeln!(
                text,
                "  %n{at} = extractvalue {{ i64 }} %s{at}, 0\n  call void @print(i64 %n{at})"
            )
            .unwrap();
        }
        text + "  br label %end\nend:\n  %total = load i64, ptr @count\n  call void @print(i64 %total)\n  ret void\n"
    })
}

/// A type, and indices that lead into it.
fn indexed_type(random: &mut Random, depth: usize) -> (String, String) {
    let scalar = |random: &mut Random| {
        random
            .pick(&["i8", "i16", "i24", "i32", "i64", "double", "ptr", "<3 x i16>", "{}"])
            .to_owned()
    };
    if depth == 0 {
        return (scalar(random), String::new());
    }
    let (inner, path) = indexed_type(random, depth - 1);
    match random.below(3) {
        0 => (format!("[{} x {inner}]", random.below(4)), format!(", {}{path}", index(random))),
        1 => (
            format!("{{ {}, {inner}, {} }}", scalar(random), scalar(random)),
            format!(", i32 1{path}"),
        ),
        _ => (format!("<{{ {}, {inner} }}>", scalar(random)), format!(", i32 1{path}")),
    }
}

fn index(random: &mut Random) -> &'static str {
    random.pick(&["i64 %x", "i64 %y", "i32 %x32", "i8 %y8", "i64 -2", "i32 1", "i8 255", "i64 0"])
}

/// Functions that print differences and comparisons along a chain of GEPs into one object.
pub fn gep_chains(random: &mut Random, count: usize) -> String {
    module(count, "target datalayout = \"e-i64:64\"\n", || {
        let mut text = "  %x32 = trunc i64 %x to i32\n  %y8 = trunc i64 %y to i8\n  %object = alloca [8192 x i8]\n".to_owned();
        text += "  %p0 = getelementptr i8, ptr %object, i64 4096\n";
        for link in 1..=1 + random.below(4) {
            let depth = random.below(4);
            let ((ty, path), other) = (indexed_type(random, depth), random.below(link));
            let (first, predicate, int) = (
                index(random),
                random.pick(&["eq", "ne", "ult", "uge"]),
                random.pick(&["i64", "i32"]),
            );
            writeln!(
                text,
                "  %p{link} = getelementptr {ty}, ptr %p{}, {first}{path}
  %a{link} = ptrtoint ptr %p{link} to {int}
  %b{link} = ptrtoint ptr %p{other} to {int}
  %d{link} = sub {int} %a{link}, %b{link}
  %e{link} = {} {int} %d{link} to i64
  call void @print(i64 %e{link})
  %c{link} = icmp {predicate} ptr %p{link}, %p{other}
  %z{link} = zext i1 %c{link} to i64
  call void @print(i64 %z{link})",
                link - 1,
                if int == "i64" { "bitcast" } else { "sext" },
            )
            .unwrap();
        }
        text + "  ret void\n"
    })
}
