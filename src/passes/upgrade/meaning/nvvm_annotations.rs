//! Since LLVM 21, most of `!nvvm.annotations` becomes a calling convention or attributes as it is read.

use crate::document::Document;
use crate::passes::operands::OperandList;
use crate::passes::release::PRINTED_DIFFERENTLY;
use crate::passes::release::{self, ReleaseChange};
use crate::passes::{Options, Pass};
use crate::syntax::vocabulary::LINKAGES;
use crate::syntax::{Kind, Mode, Tokens, contains};
use rustc_hash::FxHashMap;

pub(super) const PASS: Pass = Pass::new(
    "nvvm-annotations",
    "Gives `ptx_kernel` to the functions that `!nvvm.annotations` calls kernels, and to their checks.",
    run,
)
.details("Checks of the annotations themselves, and of a function that gains attributes from them, are reported.")
.example("define void @k() {\n  ret void\n}\n!nvvm.annotations = !{!0}\n!0 = !{ptr @k, !\"kernel\", i32 1}\n")
.findings(&[PRINTED_DIFFERENTLY]);

const CHANGE: ReleaseChange = ReleaseChange::printed(21);
/// How the keys start that become attributes of a function, and of its parameters.
const OF_FUNCTION: &[&str] =
    &["!\"maxntid", "!\"reqntid", "!\"cluster_", "!\"maxclusterrank", "!\"minctasm", "!\"maxnreg"];
const OF_PARAMETER: &[&str] = &["!\"align\"", "!\"grid_constant\""];
#[derive(Default)]
struct AnnotationEffects {
    convention: bool,
    function_attributes: bool,
    parameter_attributes: bool,
}

fn run(document: &mut Document, _: &Options) {
    let keys = || OF_FUNCTION.iter().chain(OF_PARAMETER).chain(&["!\"kernel\""]).copied();
    if !document.holds("nvvm.annotations")
        && !document.holds("!\"kernel\"")
        && !document.holds("ntid")
    {
        return;
    }
    for piece in
        document.pieces_in_checks(&keys().collect::<Vec<_>>()).iter().filter(|it| it.is_check())
    {
        if contains(&document.text()[piece.span], ", i32") || document.holds("nvvm.annotations") {
            document.report(
                &PRINTED_DIFFERENTLY,
                piece.span.start,
                "LLVM 21 turns this annotation into a calling convention or an attribute",
            );
        }
    }
    let gains = gains(document);
    if gains.is_empty() {
        return;
    }
    let adds_groups = gains.values().any(|it| it.function_attributes);
    CHANGE.rewrite(
        document,
        &["define", "declare", "attributes #"],
        |document, piece, tokens, edits| {
            let report = |message| document.report(&PRINTED_DIFFERENTLY, piece.span.start, message);
            if tokens.is(0, "attributes") && piece.is_check() && adds_groups {
                return report("LLVM 21 adds the annotations of a function to its attributes");
            }
            let name =
                tokens.outermost(0..tokens.len()).find(|&at| tokens.kind(at) == Kind::Global);
            let Some((name, own)) = name.and_then(|at| Some((at, gains.get(tokens.text(at))?)))
            else {
                return;
            };
            let place = (0..name)
                .find(|&at| {
                    !tokens.is_any(at, &["define", "declare"]) && !tokens.is_any(at, LINKAGES)
                })
                .unwrap_or(name);
            let is_hidden = tokens.kind(place) == Kind::Hole;
            if own.convention
                && place > 0
                && !is_hidden
                && !(place..name).any(|at| {
                    tokens.is_any(at, &["ptx_kernel", "ptx_device", "spir_kernel"])
                        || tokens.text(at).ends_with(b"cc")
                })
            {
                edits.insert(tokens.span(place).start, "ptx_kernel ");
            }
            let list = OperandList::parenthesized(tokens, name + 1);
            let shows_parameters = list.as_ref().is_some_and(|list| !list.items.is_empty());
            let rest =
                list.and_then(|list| list.close).map_or(0..0, |close| close + 1..tokens.len());
            let lacks_group = rest.clone().any(|at| tokens.is_any(at, &["{", "!dbg"]))
                && !rest
                    .clone()
                    .any(|at| tokens.text(at).starts_with(b"#") || tokens.is_wildcard(at));
            let is_current = || {
                ["alignstack", "nvvm.grid_constant"]
                    .iter()
                    .any(|it| contains(&document.text()[piece.span], it))
            };
            if piece.is_check()
                && (own.function_attributes && lacks_group
                    || own.parameter_attributes && shows_parameters && !is_current())
            {
                report("LLVM prints the annotations of this function as attributes");
            }
        },
    );
}

/// What each annotated function gains, by its name. The input is read even where it may not change.
fn gains(document: &Document) -> FxHashMap<Vec<u8>, AnnotationEffects> {
    let (text, mut all) = (document.text(), FxHashMap::<_, AnnotationEffects>::default());
    if !document.holds("!nvvm.annotations") || release::keeps_its_error(document) {
        return all;
    }
    let statements = document.regions().modules.iter().flat_map(|module| &module.statements.list);
    for node in
        statements.filter(|it| text[it.span].starts_with(b"!") && text[it.span].contains(&b'@'))
    {
        let tokens = Tokens::new(text, node.span, Mode::Ir);
        let Some(function) = (0..tokens.len()).find(|&at| tokens.kind(at) == Kind::Global) else {
            continue;
        };
        let has = |keys: &[&str]| {
            (function..tokens.len())
                .any(|at| keys.iter().any(|key| tokens.text(at).starts_with(key.as_bytes())))
        };
        let gains = all.entry(tokens.text(function).to_vec()).or_default();
        gains.convention |= tokens.find_all("!\"kernel\"").any(|key| !tokens.is(key + 3, "0"));
        gains.function_attributes |= has(OF_FUNCTION);
        gains.parameter_attributes |= has(OF_PARAMETER);
    }
    all
}
