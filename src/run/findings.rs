//! Gathers the kinds of finding from every folder that reports some.

use crate::passes::Registry;
use crate::pipeline::{self, FindingKind};
use crate::{engine, hosts, suite, verify};

/// Every kind of finding that a run can report, by code.
pub(crate) fn finding_kinds(registry: &Registry) -> Vec<&'static FindingKind> {
    let mut kinds = registry.findings();
    kinds.extend(
        pipeline::FINDINGS
            .iter()
            .chain(hosts::FINDINGS)
            .chain(engine::FINDINGS)
            .chain(verify::FINDINGS)
            .chain(suite::FINDINGS),
    );
    kinds.sort_by_key(|kind| kind.code);
    kinds
}

/// The codes of the findings that a passing test refutes.
pub(crate) fn predictions(registry: &Registry) -> Vec<&'static str> {
    let kinds = finding_kinds(registry).into_iter();
    kinds.filter(|kind| kind.predicts_failure).map(|kind| kind.code).collect()
}
