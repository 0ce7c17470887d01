//! Tells a harmless renaming of registers from one that the rest of the program would notice.

use std::collections::BTreeMap;

use bstr::ByteSlice;

use crate::mend::compare::{Class, Comparison, Listing, opcode};
use crate::syntax::{Kind, contains};

/// What a target's calling convention says about its registers, by the names that [`family`] gives.
struct Target {
    /// Texts of which its assembly has one.
    signs: &'static [&'static str],
    machine: Machine,
    /// Those that the machine or every function gives a meaning.
    fixed: &'static str,
    results: &'static str,
    /// Those that hold the rest of a result that is too large for one.
    further_results: &'static str,
    arguments: &'static str,
    /// Those that a call preserves.
    saved: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Machine {
    X86,
    Ptx,
    Arm,
    RiscV,
    AArch64,
}

impl Target {
    /// Whether the result is an instruction's last operand.
    fn writes_last(&self) -> bool {
        self.machine == Machine::X86
    }
}

const TARGETS: &[Target] = &[
    Target {
        signs: &["%rip", "%rsp", "%eax", "%rax", "%xmm", " retq", " retl"],
        machine: Machine::X86,
        fixed: "sp bp",
        results: "ax v0",
        further_results: "dx cx v1 v2 v3",
        arguments: "ax di si dx cx r8 r9 v0 v1 v2 v3 v4 v5 v6 v7",
        saved: "bx r12 r13 r14 r15",
    },
    // The registers of PTX are virtual.
    Target {
        signs: &[".target sm_"],
        machine: Machine::Ptx,
        fixed: "",
        results: "",
        further_results: "",
        arguments: "",
        saved: "",
    },
    Target {
        signs: &[".syntax unified"],
        machine: Machine::Arm,
        fixed: "r7 r9 r11",
        results: "r0",
        further_results: "r1 r2 r3",
        arguments: "r0 r1 r2 r3",
        saved: "r4 r5 r6 r8 r10",
    },
    Target {
        signs: &["\"rv32", "\"rv64"],
        machine: Machine::RiscV,
        fixed: "s0 v0",
        results: "a0 fa0 v8",
        further_results: "a1 fa1 v9 v10 v11 v12 v13 v14 v15 v16",
        arguments: "a0 a1 a2 a3 a4 a5 a6 a7 fa0 fa1 fa2 fa3 fa4 fa5 fa6 fa7",
        saved: "s1 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 fs0 fs1 fs2 fs3 fs4 fs5 fs6 fs7 fs8 fs9 fs10 fs11",
    },
    Target {
        signs: &[" x0", " w0", " x8", " w8", " v0."],
        machine: Machine::AArch64,
        fixed: "x16 x17 x18 x29 x30",
        results: "x0 v0",
        further_results: "x1 x2 x3 x4 x5 x6 x7 v1 v2 v3 v4 v5 v6 v7",
        arguments: "x0 x1 x2 x3 x4 x5 x6 x7 x8 v0 v1 v2 v3 v4 v5 v6 v7",
        saved: "x19 x20 x21 x22 x23 x24 x25 x26 x27 x28 v8 v9 v10 v11 v12 v13 v14 v15",
    },
];

/// The x86 instructions that use registers without naming them.
const IMPLICIT: &[&str] =
    &["div", "idiv", "mul", "clt", "cqt", "cwt", "rep", "cmpxchg", "cpuid", "rdt", "syscall"];

/// Proof that a function's registers are renamed one to one, and that nothing outside it can tell.
pub(super) struct Renaming;

/// How a function uses one register.
#[derive(Default)]
struct Life {
    is_live_in: bool,
    /// Whether its last value is never read, so that it is there for someone else.
    is_live_out: bool,
}

impl Renaming {
    /// For an old section of which every line has its counterpart.
    pub fn of(comparison: &Comparison, section: usize, test: &[u8]) -> Option<Self> {
        let (old, new) = (&comparison.old, &comparison.new);
        let target =
            TARGETS.iter().find(|it| it.signs.iter().any(|sign| contains(&old.text, sign)))?;
        let function = &old.sections[section];
        let (mut forth, mut back) = (BTreeMap::new(), BTreeMap::new());
        let mut lives = BTreeMap::<String, Life>::new();
        let mut calls = false;
        for line in old.essential(function.lines.clone()) {
            let [from, to] = [(old, line), (new, comparison.partner(line)?)]
                .map(|(it, line)| registers(it, line, target));
            (from.len() == to.len()).then_some(())?;
            for ((old_family, old_width, _), (new_family, new_width, _)) in from.iter().zip(&to) {
                let is_consistent = old_width == new_width
                    && forth.entry(old_family.clone()).or_insert(new_family.clone()) == new_family
                    && back.entry(new_family.clone()).or_insert(old_family.clone()) == old_family;
                is_consistent.then_some(())?;
            }
            let mnemonic =
                opcode(old, line).map_or(&b""[..], |at| old.word(&old.lines[line].words[at]));
            calls |= is_call(old, line, mnemonic)
                || target.writes_last() && starts_with_any(mnemonic, IMPLICIT);
            follow_lives(&from, mnemonic, target, &mut lives);
        }

        let name = function
            .name
            .strip_prefix(b"_")
            .filter(|_| !contains(&old.text, ".type"))
            .unwrap_or(&function.name);
        let returns_one_of = |types: &[&str]| {
            types
                .iter()
                .any(|it| test.contains_str([b" ", it.as_bytes(), b" @", name, b"("].concat()))
        };
        let is_wide = target.machine == Machine::AArch64
            || ["retq", "\"rv64"].iter().any(|sign| contains(&old.text, sign));
        let returns = !returns_one_of(&["void"]);
        let returns_several = returns
            && !returns_one_of(&["i1", "i8", "i16", "i32", "ptr", "half", "float"])
            && !(is_wide && returns_one_of(&["i64", "double"]));
        let is_in = |list: &str, family: &str| list.split(' ').any(|member| member == family);
        let is_bound = |family: &str| {
            is_in(target.fixed, family)
                || returns && is_in(target.results, family)
                || returns_several && is_in(target.further_results, family)
                || calls && is_in(target.arguments, family)
        };
        let is_free = |(from, to): (&String, &String)| {
            let (life, is_saved) = (&lives[from], is_in(target.saved, from));
            !is_bound(from)
                && !is_bound(to)
                && is_saved == is_in(target.saved, to)
                && (is_saved || !life.is_live_in && !life.is_live_out)
        };
        forth.iter().filter(|(from, to)| from != to).all(is_free).then_some(Self)
    }
}

fn starts_with_any(word: &[u8], starts: &[&str]) -> bool {
    starts.iter().any(|start| word.starts_with(start.as_bytes()))
}

/// A call, or a jump to something other than a label of the function.
fn is_call(listing: &Listing, line: usize, mnemonic: &[u8]) -> bool {
    let is_local = listing.lines[line].words.iter().any(|word| word.class == Class::Value);
    starts_with_any(mnemonic, &["call", "jal", "tail", "blr", "blx", "svc", "ecall"])
        || !is_local
            && (matches!(mnemonic, b"b" | b"bl" | b"br" | b"jr") || mnemonic.starts_with(b"j"))
}

/// A register as an instruction names it: its family, its width, and whether it stands where a result does.
type Operand = (String, String, bool);

fn registers(listing: &Listing, line: usize, target: &Target) -> Vec<Operand> {
    let words = &listing.lines[line].words;
    let is_comment = |index: usize| matches!(listing.word(&words[index]), b"#" | b"?" | b"/");
    let end = (0..words.len()).find(|&index| is_comment(index)).unwrap_or(words.len());
    let is_pair = words.first().is_some_and(|first| listing.word(first) == b"ldp");
    let is_result = |index: usize| match target.writes_last() {
        true => index + 1 == end && words[index - 1].kind != Kind::Star,
        false => index == 1 || is_pair && index == 3,
    };
    let named = words.iter().enumerate().filter(|(_, word)| word.class == Class::Register);
    let mut operands: Vec<Operand> = Vec::new();
    for (index, word) in named {
        let (family, width) = family(&listing.word(word).to_str_lossy(), target);
        // A comment such as `# xmm0 = mem[0]` must follow the renaming, and reads nothing.
        operands.push((family, if index < end { width } else { "#".to_owned() }, is_result(index)));
    }
    operands
}

fn follow_lives(
    operands: &[Operand],
    mnemonic: &[u8],
    target: &Target,
    lives: &mut BTreeMap<String, Life>,
) {
    const ONLY_READ: &[&str] = &[
        "st", "sb", "sh", "sw", "sd", "fs", "vs", "cmp", "cmn", "ccm", "fcmp", "tst", "test",
        "ucomi", "comi", "push", "b", "cb", "tb", "j",
    ];
    const OVERWRITE: &[&str] = &["mov", "lea", "set", "cvt", "pop", "pshuf", "v", "lzcnt", "tzcnt"];
    const MERGE: &[&str] = &["movk", "movt", "ins", "mla", "fmla", "vfm", "vfnm"];
    let is_x86_shift = target.writes_last() && starts_with_any(mnemonic, &["sh", "sb", "bs"]);
    let writes = is_x86_shift || !starts_with_any(mnemonic, ONLY_READ);
    let clears =
        mnemonic.contains_str("xor") && operands.iter().all(|other| other.0 == operands[0].0);
    let reads_result = starts_with_any(mnemonic, MERGE)
        || target.writes_last() && !starts_with_any(mnemonic, OVERWRITE);
    for (family, width, _) in operands {
        let roles = || {
            operands
                .iter()
                .filter(|other| other.0 == *family && other.1 != "#")
                .map(|other| other.2 && writes)
        };
        let is_read = !clears && roles().any(|is_result| !is_result || reads_result);
        let life =
            lives.entry(family.clone()).or_insert(Life { is_live_in: is_read, is_live_out: false });
        if width != "#" {
            life.is_live_out = roles().any(|is_result| is_result);
        }
    }
}

/// The register that `name` is a view of, and which view: `%ecx` is the `e` of `cx`.
fn family(name: &str, target: &Target) -> (String, String) {
    let name = name.trim_start_matches(['%', '$']);
    let (letters, rest) =
        name.split_at(name.find(|it: char| it.is_ascii_digit()).unwrap_or(name.len()));
    let (digits, suffix) =
        rest.split_at(rest.find(|it: char| !it.is_ascii_digit()).unwrap_or(rest.len()));
    let is_aarch64 = target.machine == Machine::AArch64;
    let (family, width) = match (letters, suffix) {
        ("xmm" | "ymm" | "zmm", _) => (format!("v{digits}"), letters.to_owned()),
        ("r", _) if target.writes_last() => {
            (format!("r{digits}"), if suffix.is_empty() { "q" } else { suffix }.to_owned())
        }
        _ if target.writes_last() && digits.is_empty() => match name.as_bytes() {
            [b'r', _, _] => (name[1..].to_owned(), "q".to_owned()),
            [b'e', _, _] => (name[1..].to_owned(), "d".to_owned()),
            [b'a'..=b'd', b'l'] => (format!("{}x", &name[..1]), "b".to_owned()),
            [b'a'..=b'd', b'h'] => (format!("{}x", &name[..1]), "h".to_owned()),
            [_, _, b'l'] => (name[..2].to_owned(), "b".to_owned()),
            _ => (name.to_owned(), "w".to_owned()),
        },
        ("w" | "x", _) if is_aarch64 => (format!("x{digits}"), letters.to_owned()),
        ("b" | "h" | "s" | "d" | "q" | "v" | "z", _) if is_aarch64 => {
            (format!("v{digits}"), format!("{letters}{suffix}"))
        }
        // The floating-point registers of ARM overlap, so each is a width of its own and never renamed.
        ("s" | "d" | "q", _) if target.machine == Machine::Arm => {
            (name.to_owned(), name.to_owned())
        }
        ("a" | "t" | "s", _) => (name.to_owned(), "x".to_owned()),
        ("fa" | "ft" | "fs", _) => (name.to_owned(), "f".to_owned()),
        _ => (name.to_owned(), letters.to_owned()),
    };
    (family, width)
}
