//! Asks Z3, as a program on the `PATH`, whether a condition can hold.

use crate::engine::process::{self, ProcessLimits};
use crate::semantics::{Bits, Operator};
use num_bigint::BigUint;
use rustc_hash::FxHashMap;
use std::fmt::Write;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

/// Z3's `rlimit`, which counts steps and not time. This many take it about half a second.
const MOST_STEPS: u64 = 2_000_000;
/// Z3 does not count the steps of reading a formula and of turning it into bits.
const MOST_WEIGHT: u64 = 400_000;
/// This only ends a solver that hangs.
const PATIENCE: Duration = Duration::from_secs(60);

/// The value of each unknown function, by its name and its operands.
pub(super) type SolverModel = FxHashMap<(String, Vec<u64>), BigUint>;

pub(super) enum SolverAnswer {
    Never,
    Sometimes(SolverModel),
    /// With the reason.
    Undecided(&'static str),
}

pub(super) struct Solver<'a> {
    pub program: Option<PathBuf>,
    limits: ProcessLimits<'a>,
    trouble: OnceLock<String>,
}

impl<'a> Solver<'a> {
    pub fn find(stop: &'a AtomicBool) -> Self {
        let limits = ProcessLimits { patience: PATIENCE, stop };
        // `pipx` and `uv tool` install the wheel's extra beside this program, and not on the PATH.
        let beside = || which::which_in("z3", std::env::current_exe().ok()?.parent(), ".").ok();
        Self { program: which::which("z3").ok().or_else(beside), limits, trouble: OnceLock::new() }
    }

    pub fn trouble(&self) -> Option<&str> {
        self.trouble.get().map(String::as_str)
    }

    pub(super) fn check(&self, condition: Bits) -> SolverAnswer {
        let terms = condition.subterms();
        let Some(program) = &self.program else {
            self.trouble.get_or_init(|| {
                "there is no `z3` on the PATH, so fewer functions are decided: `pip install z3-solver`".into()
            });
            return SolverAnswer::Undecided("there is no solver");
        };
        if terms.iter().map(weight).sum::<u64>() > MOST_WEIGHT {
            return SolverAnswer::Undecided("it is too large for the solver");
        }
        let failed = |how: String| {
            self.trouble.get_or_init(|| {
                format!("`{}` {how}, so fewer functions are decided", program.display())
            });
            SolverAnswer::Undecided("the solver failed")
        };
        let mut command = process::command(program);
        let printed = match process::capture(
            command.args(["-smt2", "-in"]),
            script(&terms).as_bytes(),
            self.limits,
        ) {
            Ok(printed) => printed,
            Err(failure) => return failed(failure.to_string()),
        };
        let output = String::from_utf8_lossy(&printed.stdout);
        match output.lines().next().unwrap_or_default() {
            "unsat" => SolverAnswer::Never,
            "sat" => SolverAnswer::Sometimes(model(&terms, &output)),
            "unknown" => SolverAnswer::Undecided("the solver ran out of steps"),
            other if other.contains("resource limit") || other.contains("canceled") => {
                SolverAnswer::Undecided("the solver ran out of steps")
            }
            other => failed(format!("ended with {} and said `{other}`", printed.status)),
        }
    }
}

/// About how many gates a term becomes.
fn weight(term: &Bits) -> u64 {
    let (width, operands) = (u64::from(term.width), term.operands());
    match term.operator() {
        Operator::Constant(_) | Operator::Extract(_) | Operator::Concat => 1,
        Operator::Mul if operands[0].value().is_some() => width,
        Operator::Mul | Operator::UDiv | Operator::URem | Operator::SDiv | Operator::SRem => {
            width * width / 4
        }
        _ => operands.iter().map(|operand| u64::from(operand.width)).sum(),
    }
}

/// The unknowns of which the interpreter can use the value.
fn is_input(term: &Bits) -> bool {
    matches!(term.operator(), Operator::Unknown(name)
        if ["argument", "result", "memory", "successor"].iter().any(|it| name.starts_with(it)) && !name.ends_with("poison"))
}

/// Asks whether the last of `terms` can be 1. No name from a module goes into the script.
fn script(terms: &[Bits]) -> String {
    let mut script = format!("(set-option :rlimit {MOST_STEPS})\n(set-logic QF_UFBV)\n");
    let mut functions = FxHashMap::default();
    let sort = |term: &Bits| format!("(_ BitVec {})", term.width);
    for term in terms {
        let operands = term.operands();
        let names: String = operands.iter().map(|operand| format!(" t{}", operand.id)).collect();
        let applied = |operator: &str| format!("({operator}{names})");
        let compared = |operator: &str| format!("(ite ({operator}{names}) #b1 #b0)");
        let body = match term.operator() {
            Operator::Constant(value) => format!("(_ bv{value} {})", term.width),
            operator @ (Operator::Unknown(_) | Operator::Float(_)) => {
                let sorts =
                    format!("({}) {}", operands.iter().map(sort).collect::<String>(), sort(term));
                let next = format!("f{}", functions.len());
                let name = functions.entry((operator, sorts)).or_insert_with_key(|(_, sorts)| {
                    let _ = writeln!(script, "(declare-fun {next} {sorts})");
                    next
                });
                if operands.is_empty() { name.clone() } else { applied(name) }
            }
            Operator::Not => applied("bvnot"),
            Operator::And => applied("bvand"),
            Operator::Or => applied("bvor"),
            Operator::Xor => applied("bvxor"),
            Operator::Add => applied("bvadd"),
            Operator::Mul => applied("bvmul"),
            Operator::UDiv => applied("bvudiv"),
            Operator::URem => applied("bvurem"),
            Operator::SDiv => applied("bvsdiv"),
            Operator::SRem => applied("bvsrem"),
            Operator::Shl => applied("bvshl"),
            Operator::LShr => applied("bvlshr"),
            Operator::AShr => applied("bvashr"),
            Operator::Equal => compared("="),
            Operator::UnsignedLess => compared("bvult"),
            Operator::SignedLess => compared("bvslt"),
            Operator::Select => {
                format!("(ite (= t{} #b1) t{} t{})", operands[0].id, operands[1].id, operands[2].id)
            }
            Operator::Extract(low) => {
                applied(&format!("(_ extract {} {low})", low + term.width - 1))
            }
            Operator::Concat => applied("concat"),
            Operator::SignExtend => {
                applied(&format!("(_ sign_extend {})", term.width - operands[0].width))
            }
        };
        let _ = writeln!(script, "(define-fun t{} () {} {body})", term.id, sort(term));
    }
    let inputs = terms.iter().filter(|term| is_input(term));
    let asked = inputs.flat_map(|&term| term.operands().into_iter().chain([term]));
    let asked: String = asked.map(|term| format!(" t{}", term.id)).collect();
    let last = terms.last().map_or(0, |term| term.id);
    format!("{script}(assert (= t{last} #b1))\n(check-sat)\n(get-value (t{last}{asked}))\n")
}

fn model(terms: &[Bits], output: &str) -> SolverModel {
    let words: Vec<_> =
        output.split(['(', ')', ' ', '\n', '\r']).filter(|word| !word.is_empty()).collect();
    let entry = |pair: &[&str]| {
        let (radix, digits) = pair[1].strip_prefix('#')?.split_at_checked(1)?;
        let value = BigUint::parse_bytes(digits.as_bytes(), if radix == "x" { 16 } else { 2 })?;
        Some((pair[0].strip_prefix('t')?.parse::<u32>().ok()?, value))
    };
    let values: FxHashMap<_, _> = words.windows(2).filter_map(entry).collect();
    let input = |term: &Bits| {
        let Operator::Unknown(name) = term.operator() else { return None };
        let operands =
            term.operands().into_iter().map(|it| u64::try_from(values.get(&it.id)?).ok());
        Some(((name.to_string(), operands.collect::<Option<_>>()?), values.get(&term.id)?.clone()))
    };
    terms.iter().filter(|term| is_input(term)).filter_map(input).collect()
}
