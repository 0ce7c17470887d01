//! The keywords of IR, by kind. A new flag, predicate or linkage is added here and nowhere else.

/// The flags of integer instructions, casts and GEPs, in the order in which LLVM prints them.
pub(crate) const INTEGER_FLAGS: &[&str] =
    &["inbounds", "nusw", "nuw", "nsw", "exact", "disjoint", "nneg", "samesign"];

/// In the order in which LLVM prints them.
pub(crate) const FAST_MATH_FLAGS: &[&str] =
    &["fast", "reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn"];

/// The predicates of `icmp`.
pub(crate) const INTEGER_PREDICATES: &[&str] =
    &["eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"];

/// The predicates of `fcmp`, apart from `true` and `false`.
pub(crate) const FLOAT_PREDICATES: &[&str] = &[
    "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "ueq", "ugt", "uge", "ult", "ule", "une",
    "uno",
];

/// The words that may stand before `call`.
pub(crate) const CALL_MARKERS: &[&str] = &["tail", "musttail", "notail"];

/// The orderings of atomic accesses.
pub(crate) const ORDERINGS: &[&str] =
    &["unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst"];

/// Linkage, preemption, visibility and DLL storage, which come first in a function's header.
pub(crate) const LINKAGES: &[&str] = &[
    "private",
    "internal",
    "available_externally",
    "linkonce",
    "linkonce_odr",
    "weak",
    "weak_odr",
    "common",
    "extern_weak",
    "external",
    "dso_local",
    "dso_preemptable",
    "hidden",
    "protected",
    "dllimport",
    "dllexport",
];

/// Whether `word` is one of `words`.
#[inline]
pub(crate) fn is_among(word: &[u8], words: &[&str]) -> bool {
    words.iter().any(|known| known.as_bytes() == word)
}

/// Whether `word` is a flag that may follow an opcode.
pub(crate) fn is_flag(word: &[u8]) -> bool {
    is_among(word, INTEGER_FLAGS) || is_among(word, FAST_MATH_FLAGS)
}

/// Whether `word` is a predicate of `icmp` or `fcmp`, other than `true` and `false`.
pub(crate) fn is_predicate(word: &[u8]) -> bool {
    is_among(word, INTEGER_PREDICATES) || is_among(word, FLOAT_PREDICATES)
}
