//! Holds the meaning of instructions against LLVM, and the solver against the interpreter, on
//! functions that are generated from a seed.

use super::execute::{Environment, Executor};
use super::form::LoweredFunction;
use super::inputs::{ChosenInputs, InputSeed};
use super::lower::lower;
use super::tests::NEVER_STOPPED;
use super::{Behaviour, Judge, ModuleText};
use crate::ir::Function;
use crate::semantics::{Number, ScalarType, TermGraph};
use fastrand::Rng;
use std::collections::BTreeSet;
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;
use std::rc::Rc;

/// Each line computes `$r` from `$a`, `$b` and `$c`, which are all of the integer type `$t`.
const ON_INTEGERS: &str = "add|sub|mul|shl _|nuw|nsw $t $a, $b
udiv|sdiv|lshr|ashr _|exact $t $a, $b
urem|srem|and|or|xor $t $a, $b
icmp eq|ne|ult|ule|ugt|uge|slt|sle|sgt|sge $t $a, $b; select i1 $0, $t $b, $t $c
zext|sext $t $a to i199; mul i199 $0, $0; lshr i199 $1, 2; trunc i199 $2 to $t
call $t @llvm. smin|smax|umin|umax|sadd.sat|uadd.sat|ssub.sat|usub.sat|sshl.sat|ushl.sat .$t($t $a, $t $b)
call $t @llvm. abs|ctlz|cttz .$t($t $a, i1 true|false )
call $t @llvm. ctpop|bitreverse .$t($t $a)
call $t @llvm. fshl|fshr .$t($t $a, $t $b, $t $c)
call {$t,i1} @llvm. sadd|uadd|ssub|usub|smul|umul .with.overflow.$t($t $a, $t $b); extractvalue {$t,i1} $0, 0; extractvalue {$t,i1} $0, 1; select i1 $2, $t $c, $t $1
insertelement <2 x $t> zeroinitializer, $t $a, i32 0|1 ; shufflevector <2 x $t> $0, <2 x $t> $0, <2 x i32> <i32 3, i32 0>; extractelement <2 x $t> $1, i32 0|1";

/// These need a `$t` of 16, 32 or 64 bits, of which `$f` is the float.
const ON_FLOATS_AND_MEMORY: &str = "bitcast $t $a to $f; sitofp|uitofp $t $b to $f; fadd|fsub|fmul|fdiv $f $0, $1; bitcast $f $2 to $t
bitcast $t $a to $f; bitcast $t $b to $f; fcmp oeq|one|olt|ole|ogt|oge|ord|ueq|une|ult|ule|ugt|uge|uno $f $0, $1; zext i1 $2 to $t
sitofp $t $a to double; fdiv double $0, 7.0; fptrunc double $1 to float; fneg float $2; fptosi|fptoui float $3 to $t
call $t @llvm.bswap.$t($t $a)
alloca [2 x $t]; getelementptr $t, ptr $0, i8 1; store $t $a, ptr $0; store $t $b, ptr $1; getelementptr inbounds i8, ptr $0, i64 1; load $t, ptr $4, align 1";

/// The instructions of a function, each as it follows `%name = `.
struct GeneratedFunction {
    width: u32,
    steps: Vec<String>,
}

impl GeneratedFunction {
    fn new(random: &mut Rng, width: u32, arguments: &[String]) -> Self {
        let mut function = Self { width, steps: Vec::new() };
        for _ in 0..random.usize(1..4) {
            function.steps.push(function.step(random, function.steps.len(), arguments));
        }
        function
    }

    /// Lines that define `%r{index}`. Each step uses the one before it.
    fn step(&self, random: &mut Rng, index: usize, arguments: &[String]) -> String {
        let float =
            [(16, "half"), (32, "float"), (64, "double")].into_iter().find(|it| it.0 == self.width);
        let templates: Vec<_> = ON_INTEGERS
            .lines()
            .chain(ON_FLOATS_AND_MEMORY.lines().filter(|_| float.is_some()))
            .collect();
        let words = templates[random.usize(..templates.len())].split(' ');
        let words: Vec<_> =
            words.map(|it| random.choice(it.split('|').collect::<Vec<_>>()).unwrap()).collect();
        let mut text =
            words.join(" ").replace("llvm. ", "llvm.").replace(" .", ".").replace(" _", "");
        for name in ["$a", "$b", "$c"] {
            let operand = match (name, index, random.u8(..3)) {
                ("$a", 1.., _) => format!("%r{}", index - 1),
                (_, _, 0) => literal(random, self.width),
                _ => random.choice(arguments).unwrap().clone(),
            };
            text = text.replace(name, &operand);
        }
        let text = text
            .replace("$t", &format!("i{}", self.width))
            .replace("$f", float.map_or("", |it| it.1));
        let lines: Vec<_> =
            text.split("; ").map(|line| line.replace('$', &format!("%s{index}."))).collect();
        let line = |(at, line): (usize, &String)| match at + 1 == lines.len() {
            _ if line.starts_with("store") => format!("  {line}\n"),
            true => format!("  %r{index} = {line}\n"),
            false => format!("  %s{index}.{at} = {line}\n"),
        };
        lines.iter().enumerate().map(line).collect()
    }

    fn text(&self, name: &str, parameters: &str) -> String {
        let (width, last) = (self.width, self.steps.len() - 1);
        format!(
            "define i{width} @{name}({parameters}) {{\n{}  ret i{width} %r{last}\n}}\n",
            self.steps.concat()
        )
    }
}

fn literal(random: &mut Rng, width: u32) -> String {
    let value = match random.u8(..4) {
        0 => random.u128(..),
        1 => (1u128 << (width - 1)).wrapping_sub(random.u128(..2)),
        _ => random.i128(-3..9).cast_unsigned(),
    };
    Number { ty: ScalarType::Integer(width), bits: (value & u128::MAX >> (128 - width)).into() }
        .text()
}

/// Older releases want each intrinsic declared.
fn with_declarations(module: &str) -> String {
    let declaration = |line: &str| {
        let (head, arguments) = line.split_once("= call ")?.1.split_once('(')?;
        let types: Vec<_> = arguments.split(", ").filter_map(|it| it.split(' ').next()).collect();
        Some(format!("declare {head}({})\n", types.join(", "))).filter(|_| head.contains("@llvm."))
    };
    module.lines().filter_map(declaration).collect::<BTreeSet<_>>().into_iter().collect::<String>()
        + module
}

fn lowered(module: &str) -> LoweredFunction {
    let text = ModuleText::new(module.as_bytes(), true);
    let (module, (_, span)) = (text.module(), text.definitions().next().unwrap());
    lower(&Function::parse(&module, span).unwrap(), &module, None).ok().unwrap()
}

#[derive(Clone, Debug, PartialEq)]
enum Interpreted {
    Value(String),
    Poison,
    Undefined,
    /// It depends on the bits of a NaN.
    Open,
}

fn interpret(function: &LoweredFunction, arguments: &[u8]) -> Interpreted {
    let argument =
        |(index, &value): (usize, &u8)| ((format!("argument {index}.0"), Vec::new()), value.into());
    let seed = InputSeed {
        model: Rc::new(arguments.iter().enumerate().map(argument).collect()),
        ..InputSeed::default()
    };
    let graph = TermGraph::default();
    let environment =
        Environment::new(&graph, [function; 2], Some(ChosenInputs::new(seed)), usize::MAX);
    let mut executor = Executor::new(&environment, function, true);
    assert!(executor.interpret());
    let Some(result) = executor.effects.last().map(|effect| effect.operands[&0][0]) else {
        return Interpreted::Undefined;
    };
    match (result.poison.is_zero(), result.undef.is_zero()) {
        (_, false) => Interpreted::Open,
        (false, _) => Interpreted::Poison,
        _ => Interpreted::Value(
            Number {
                ty: ScalarType::Integer(result.bits.width),
                bits: result.bits.value().unwrap(),
            }
            .text(),
        ),
    }
}

fn skip(what: &str) {
    assert!(std::env::var_os("IRMIGRATE_REQUIRE_TOOLS").is_none(), "{what} is missing");
    let _ = writeln!(std::io::stderr(), "skipped: {what} is missing");
}

fn llvm_tool(name: &str) -> Option<PathBuf> {
    let named =
        std::env::var_os("IRMIGRATE_LLVM_BIN").map(|folder| PathBuf::from(folder).join(name));
    named.or_else(|| which::which(name).ok())
}

fn run(tool: &PathBuf, arguments: &[&str], module: &str) -> String {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(with_declarations(module).as_bytes()).unwrap();
    let output = Command::new(tool).args(arguments).arg(file.path()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn the_interpreter_agrees_with_lli_and_the_constant_folder() {
    let (Some(opt), Some(lli)) = (llvm_tool("opt"), llvm_tool("lli")) else { return skip("LLVM") };
    let mut random = Rng::with_seed(1);
    let mut cases = Vec::new();
    while cases.len() < 500 {
        let width = random.choice([2, 7, 16, 32, 33, 64, 128]).unwrap();
        let literals: Vec<_> = (0..3).map(|_| literal(&mut random, width)).collect();
        let function = GeneratedFunction::new(&mut random, width, &literals);
        let text = function.text(&format!("f{}", cases.len()), "");
        let result = interpret(&lowered(&text), &[]);
        cases.extend(
            (!matches!(result, Interpreted::Open | Interpreted::Undefined))
                .then_some((width, text, result)),
        );
    }
    let module: String = cases.iter().map(|case| case.1.as_str()).collect();

    // The folder may make a value of poison, but no poison of a value.
    let folded = run(&opt, &["-S", "-passes=instsimplify"], &module);
    let results: Vec<_> =
        folded.lines().filter_map(|line| line.strip_prefix("  ret ")?.split(' ').nth(1)).collect();
    assert_eq!(results.len(), cases.len());
    let mut main = String::new();
    for (index, ((width, text, ours), theirs)) in cases.iter().zip(&results).enumerate() {
        let Interpreted::Value(ours) = ours else { continue };
        assert!(
            theirs.starts_with('%') || theirs == ours,
            "ours is {ours}, LLVM's is {theirs}:\n{text}"
        );
        main += &format!(
            "  %v{index} = call i{width} @f{index}()\n  %c{index} = icmp eq i{width} %v{index}, {ours}\n  \
             %w{index} = zext i1 %c{index} to i32\n  call i32 (ptr, ...) @printf(ptr @format, i32 {index}, i32 %w{index})\n"
        );
    }
    assert!(results.iter().filter(|result| **result == "poison").count() > 20);

    let header = "@format = constant [7 x i8] c\"%d %d\\0A\\00\"\ndeclare i32 @printf(ptr, ...)\n";
    let printed = run(
        &lli,
        &["-O0"],
        &format!("{header}{module}define i32 @main() {{\n{main}  ret i32 0\n}}\n"),
    );
    assert!(printed.lines().count() > 300);
    for (index, agrees) in printed.lines().filter_map(|line| line.split_once(' ')) {
        let (_, text, ours) = &cases[index.parse::<usize>().unwrap()];
        assert_eq!(agrees, "1", "lli does not give {ours:?}:\n{text}");
    }
}

#[test]
fn the_solver_agrees_with_the_interpreter_on_all_inputs() {
    let judge = Judge::new(&NEVER_STOPPED);
    if !judge.has_solver() {
        return skip("Z3");
    }
    let (mut random, mut seen) = (Rng::with_seed(2), BTreeSet::new());
    let (arguments, parameters) =
        (["%x".to_owned(), "%y".to_owned()], "i3 noundef %x, i3 noundef %y");
    let inputs = || (0..64).map(|both| [both / 8, both % 8]);
    for round in 0..60 {
        let mut function = GeneratedFunction::new(&mut random, 3, &arguments);
        let old = function.text("f", parameters);
        let form = lowered(&old);
        let results: Vec<_> = inputs().map(|input| interpret(&form, &input)).collect();

        // A table of the interpreter's results shares no term with the function, so only the solver
        // can tell that they are equal. Every third table has one wrong entry.
        let wrong = (round % 3 == 0).then(|| random.usize(..64));
        let entry = |(index, result): (usize, &Interpreted)| match result {
            Interpreted::Value(value) if wrong == Some(index) => {
                format!("i3 {}", i32::from(value == "0"))
            }
            Interpreted::Value(value) => format!("i3 {value}"),
            _ => "i3 poison".to_owned(),
        };
        let entries: Vec<_> = results.iter().enumerate().map(entry).collect();
        function.steps = vec![format!(
            "  %a = zext i3 %x to i6\n  %b = zext i3 %y to i6\n  %c = shl i6 %a, 3\n  %d = or i6 %c, %b\n  \
             %r0 = extractelement <64 x i3> <{}>, i6 %d\n",
            entries.join(", ")
        )];
        let table = function.text("f", parameters);
        let is_wrong = wrong.is_some_and(|index| matches!(results[index], Interpreted::Value(_)));
        let expected = |is_less_defined| match (is_wrong, is_less_defined) {
            (true, _) => Behaviour::Differs,
            (_, true) => Behaviour::AssumesMore,
            _ => Behaviour::Same,
        };
        let is_reversed = round % 2 == 1;
        let [old, new] = if is_reversed { [&table, &old] } else { [&old, &table] };
        let texts =
            [&ModuleText::new(old.as_bytes(), true), &ModuleText::new(new.as_bytes(), false)];
        let verdict = judge.modules(texts).unwrap().remove(0);
        assert_eq!(
            verdict.verdict,
            expected(is_reversed && results.contains(&Interpreted::Undefined)),
            "{verdict:?}\n{old}{new}"
        );
        seen.insert(verdict.verdict);
    }
    assert_eq!(seen.len(), 3);
}
