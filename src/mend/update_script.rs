//! What LLVM's `update_*_test_checks.py` would write: which checks are theirs, which lines they keep,
//! and what they put wildcards in place of.

use std::ops::Range;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex_automata::meta::Regex;
use regex_automata::util::syntax;
use rustc_hash::FxHashSet;

use super::compare::{CompilerOutput, Language, SectionKind};
use crate::checks::{FileCheckOptions, ScriptCheck, Suffix};
use crate::document::{Settings, ToolRole, update_script};
use crate::syntax::Span;
use crate::testfile::{self, Pipeline, RunCommand};

const ARGUMENTS: &str = "UTC_ARGS:";

/// The script that a test's header names, with its arguments. The default is no script.
#[derive(Default)]
pub(super) struct UpdateScript {
    name: String,
    arguments: Vec<String>,
    /// Those of the RUN lines that it runs.
    prefixes: FxHashSet<Vec<u8>>,
    /// The lines, from 1, between `--disable` and `--enable`.
    disabled: Vec<Range<usize>>,
    /// Each with whether a line that it matches is kept.
    filters: Vec<(Regex, bool)>,
}

impl UpdateScript {
    /// MLIR's `generate-test-checks.py` is none: it writes a draft, which its user then edits.
    pub fn of(test: &[u8], settings: &Settings) -> Self {
        let Some(name) = update_script(test).filter(|name| name.starts_with("update")) else {
            return Self::default();
        };
        let mut script = Self { name: name.to_owned(), ..Self::default() };
        let mut disabled_since = None;
        for (line, text) in (1..).zip(test.lines()) {
            let Some((before, arguments)) = text.split_once_str(ARGUMENTS) else { continue };
            let arguments = shlex::split(&arguments.to_str_lossy()).unwrap_or_default();
            for argument in &arguments {
                match argument.as_str() {
                    "--disable" => disabled_since = disabled_since.or(Some(line)),
                    "--enable" => script.disabled.extend(disabled_since.take().map(|it| it..line)),
                    _ => {}
                }
            }
            if before.contains_str(name) {
                script.arguments = arguments;
            }
        }
        script.disabled.extend(disabled_since.map(|line| line..usize::MAX));

        let filters = script.values(&["--filter", "--filter-out"]);
        let filters = filters.map(|(flag, regex)| Some((compile(regex)?, flag == "--filter")));
        // Without its filter, nothing tells what the script would write.
        let Some(filters) = filters.collect() else { return Self::default() };
        script.filters = filters;

        let pipelines = testfile::pipelines(test);
        let checked = || pipelines.iter().filter_map(|it| Some((it, prefixes_of(it, settings)?)));
        let mut taken: Vec<_> = checked().filter(|(pipeline, _)| script.runs(pipeline)).collect();
        if taken.is_empty() {
            // A fork's copy of the script knows other tools.
            taken = checked().collect();
        }
        script.prefixes = taken.into_iter().flat_map(|(_, prefixes)| prefixes).collect();
        script
    }

    fn runs(&self, pipeline: &Pipeline) -> bool {
        let [earlier @ .., _] = &pipeline.commands[..] else { return false };
        let tool = self.values(&["--tool"]).last().map(|(_, tool)| tool);
        let (command, programs): (Option<&RunCommand>, &[&str]) = match self.name.as_str() {
            "update_test_checks.py" => (earlier.last(), &[tool.unwrap_or("opt")]),
            "update_llc_test_checks.py" => (earlier.last(), &["llc", tool.unwrap_or("llc")]),
            "update_mir_test_checks.py" => (earlier.first(), &["llc"]),
            "update_analyze_test_checks.py" => (earlier.first(), &["opt"]),
            "update_mca_test_checks.py" => (earlier.first(), &["llvm-mca"]),
            "update_cc_test_checks.py" => (earlier.first(), &["%clang", "%clang_cc1", "%clangxx"]),
            _ => return true,
        };
        let first_word = command.and_then(|command| command.words.first());
        first_word.is_some_and(|word| programs.iter().any(|it| it.as_bytes() == word.value))
    }

    /// The values of some flags, given as `--name value` or `--name=value`, each with its flag.
    fn values<'a>(&'a self, flags: &'a [&str]) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.arguments.iter().enumerate().filter_map(move |(index, argument)| {
            let next = || Some((argument.as_str(), self.arguments.get(index + 1)?.as_str()));
            argument.split_once('=').or_else(next).filter(|(flag, _)| flags.contains(flag))
        })
    }

    fn has(&self, flag: &str) -> bool {
        self.arguments.iter().any(|argument| argument == flag)
    }

    /// Whether a check is one that it writes.
    pub fn wrote(&self, check: &ScriptCheck) -> bool {
        self.prefixes.contains(check.prefix())
            && !matches!(check.directive.suffix, Suffix::Not | Suffix::Dag | Suffix::Count)
            && check.line.is_some_and(|line| !self.disabled.iter().any(|it| it.contains(&line)))
    }

    pub fn has_filters(&self) -> bool {
        !self.filters.is_empty()
    }

    /// Whether it checks a line of a function's body. The first filter that matches decides.
    pub fn keeps(&self, line: &[u8]) -> bool {
        // Filters are written for the printer's own indentation, of which FileCheck keeps one blank.
        let indented = |margin: &[u8]| [margin, line.trim_ascii_start()].concat();
        let forms = [line.to_vec(), indented(b"  "), indented(b"\t")];
        let forms = &forms[..if line.starts_with(b" ") { forms.len() } else { 1 }];
        let first =
            self.filters.iter().find(|(regex, _)| forms.iter().any(|it| regex.is_match(it)));
        first.map_or(self.filters.iter().all(|(_, keeps)| !keeps), |(_, keeps)| *keeps)
    }

    /// Whether its filters leave a line of an output. They apply only to the bodies of functions.
    pub fn checks_line(&self, listing: &CompilerOutput, line: usize) -> bool {
        let section = listing.section_of(line);
        section.kind != SectionKind::Function
            || section.lines.start == line
            || self.keeps(listing.line(line))
    }

    /// Whether it writes variables for values and blocks.
    pub fn hides_names(&self) -> bool {
        !self.has("-p") && !self.has("--preserve-names")
    }

    /// Since version 5, blocks have variables of their own kind, also where they are defined.
    pub fn names_blocks(&self) -> bool {
        self.values(&["--version"])
            .last()
            .is_some_and(|(_, it)| it.parse().is_ok_and(|it: u32| it >= 5))
    }

    /// The part of a line of IR that it checks: no comment, and no attribute group if it is told so.
    pub fn checked_part(&self, listing: &CompilerOutput, mut line: Span) -> Span {
        static COMMENT: LazyLock<Regex> = LazyLock::new(|| built_in(r#"^[^;"]*[^;" ]( *;.*)"#));
        static GROUPS: LazyLock<Regex> = LazyLock::new(|| built_in(r"((?: #[0-9]+)+)$"));
        if listing.section_of(listing.line_of(line.start)).language == Language::Ir {
            let groups = self.has("--scrub-attributes").then_some(&*GROUPS);
            for regex in [&*COMMENT].into_iter().chain(groups) {
                line.end = first_groups(regex, &listing.text, line)
                    .first()
                    .map_or(line.end, |it| it.start);
            }
        }
        line
    }

    /// What it writes in place of some parts of a line of assembly.
    pub fn scrubs(&self, listing: &CompilerOutput, line: Span) -> Vec<(Span, &'static str)> {
        static COMPILED: LazyLock<Vec<Regex>> =
            LazyLock::new(|| X86_SCRUBS.iter().map(|scrub| built_in(scrub.regex)).collect());
        static X86: LazyLock<Regex> =
            LazyLock::new(|| built_in(r"%([re](ip|sp|bp|[a-d]x)|[xyz]mm[0-9])|\bretq\b"));
        let section = listing.section_of(listing.line_of(line.start));
        let mut scrubs = Vec::new();
        if self.name != "update_llc_test_checks.py" || section.language != Language::Assembly {
            return scrubs;
        }
        for (scrub, regex) in X86_SCRUBS.iter().zip(COMPILED.iter()) {
            let is_on = scrub.flag.is_none_or(|(flag, is_needed)| self.has(flag) == is_needed);
            if is_on {
                scrubs.extend(
                    first_groups(regex, &listing.text, line)
                        .into_iter()
                        .map(|it| (it, scrub.wildcard)),
                );
            }
        }
        if !scrubs.is_empty() && !X86.is_match(&listing.text) {
            scrubs.clear();
        }
        scrubs
    }
}

/// The first group of `regex` becomes `wildcard`.
struct Scrub {
    regex: &'static str,
    wildcard: &'static str,
    /// The flag that it depends on, and whether that has to be given or left out.
    flag: Option<(&'static str, bool)>,
}

/// Where two overlap, the earlier wins.
const X86_SCRUBS: &[Scrub] = &[
    // The comment on a shuffle says more than its operands.
    Scrub {
        regex: r"^ ?\w+ ([^#]+#+) [xyz]mm[0-9]+(?: \{%k[0-9]+\}(?: \{z\})?)? = (?:[^m]|m[^e]|me[^m])*$",
        wildcard: "{{.*#+}}",
        flag: None,
    },
    Scrub {
        regex: r"^ ?\w+ ([^#]+#+) (?:[xyz]mm[0-9]+|mem)(?: \{%k[0-9]+\}(?: \{z\})?)? = ",
        wildcard: "{{.*#+}}",
        flag: Some(("--no_x86_scrub_mem_shuffle", false)),
    },
    Scrub {
        regex: r"(-?[0-9]+)\(%[er][sb]p\).*(?:Spill|Reload)$",
        wildcard: "{{[-0-9]+}}",
        flag: None,
    },
    Scrub { regex: r"[0-9]\(%[er]([sb])p\).*(?:Spill|Reload)$", wildcard: "{{[sb]}}", flag: None },
    Scrub {
        regex: r"([0-9]+)\(%[er]sp\)",
        wildcard: "{{[0-9]+}}",
        flag: Some(("--no_x86_scrub_sp", false)),
    },
    Scrub { regex: r"([.\w]+)\(%rip\)", wildcard: "{{.*}}", flag: Some(("--x86_scrub_rip", true)) },
    Scrub { regex: r"(\.?LCPI[0-9]+_[0-9]+)", wildcard: r"{{\.?LCPI[0-9]+_[0-9]+}}", flag: None },
];

/// The stem of the variable for a node that follows `attachment`, such as `!range`.
pub(super) fn metadata_stem(attachment: &[u8]) -> &'static [u8] {
    match attachment {
        b"!dbg" => b"DBG",
        b"!DIAssignID" => b"DIASSIGNID",
        b"!prof" => b"PROF",
        b"!tbaa" => b"TBAA",
        b"!tbaa.struct" => b"TBAA_STRUCT",
        b"!range" => b"RNG",
        b"!llvm.loop" => b"LOOP",
        b"!llvm.access.group" => b"ACC_GRP",
        _ => b"META",
    }
}

/// The stem of the variable for the result of a machine instruction.
pub(super) fn machine_stem(opcode: &[u8]) -> &[u8] {
    match opcode.strip_prefix(b"G_").unwrap_or(opcode) {
        b"IMPLICIT_DEF" => b"DEF",
        b"GLOBAL_VALUE" => b"GV",
        b"CONSTANT" | b"FCONSTANT" => b"C",
        b"MERGE_VALUES" => b"MV",
        b"UNMERGE_VALUES" => b"UV",
        b"INTRINSIC" | b"INTRINSIC_W_SIDE_EFFECTS" => b"INT",
        b"INSERT_VECTOR_ELT" => b"IVEC",
        b"EXTRACT_VECTOR_ELT" => b"EVEC",
        b"SHUFFLE_VECTOR" => b"SHUF",
        stem => stem,
    }
}

/// Those of the FileCheck that ends a pipeline.
fn prefixes_of(pipeline: &Pipeline, settings: &Settings) -> Option<Vec<Vec<u8>>> {
    let checker =
        pipeline.commands.last().filter(|it| it.role(settings) == Some(ToolRole::Filecheck))?;
    let options = FileCheckOptions::parse(checker.arguments().skip(1).map(|word| &word.value));
    Some(options.prefixes().into_iter().map(Vec::from).collect())
}

fn compile(regex: &str) -> Option<Regex> {
    let syntax = syntax::Config::new().unicode(false).utf8(false);
    Regex::builder().configure(Regex::config().utf8_empty(false)).syntax(syntax).build(regex).ok()
}

fn built_in(regex: &str) -> Regex {
    compile(regex).expect("the regex is valid")
}

/// What the first group takes in each match on a line.
fn first_groups(regex: &Regex, text: &[u8], line: Span) -> Vec<Span> {
    let groups = regex.captures_iter(&text[line]).filter_map(|captures| captures.get_group(1));
    groups.map(|group| Span::new(line.start + group.start, line.start + group.end)).collect()
}
