"""What the new release makes of a call of each of the old release's intrinsics."""

import functools
import re
from dataclasses import dataclass, replace

from release import Library, Release, Signature, split
from samples import Declaration, Intrinsic, Sample, accepted, declaration, intrinsics_of, shape_of
from tables import Row, by_prefix

# These have passes of their own.
SKIPPED = re.compile(r"llvm\.(dbg|lifetime)\.")
# Types that a recipe respells before it looks at intrinsics: the release, the old name and the new.
RESPELLED = [(20, "x86_mmx", "<1 x i64>")]


@dataclass(frozen=True)
class Fate:
    verdict: str
    """`same`, or one of the table's verdicts."""
    detail: str = ""
    new_shape: str = ""
    declaration: Declaration | None = None


def rule(intrinsic: Intrinsic, samples: list[Sample], calls: list[re.Match[str]]) -> str | None:
    """A row of the `intrinsics` pass that gives the new call for each sample, if there is one."""
    suffixes = list(zip(*(sample.declaration.name.removeprefix(intrinsic.name).split(".")[1:] for sample in samples)))
    arguments = list(zip(*(sample.arguments(variant) for variant, sample in enumerate(samples))))
    names, operands = [call["name"].split(".") for call in calls], [split(call["arguments"]) for call in calls]
    if len(set(map(len, names))) > 1 or len(set(map(len, operands))) > 1:
        return None
    parts, sources, last = [], [], -1
    for part in zip(*names):
        if part not in suffixes and len(set(part)) > 1:
            return None
        parts.append(f"{{{suffixes.index(part) + 1}}}" if part in suffixes else part[0])
    for operand in zip(*operands):
        if operand in arguments[last + 1 :]:
            last = arguments.index(operand, last + 1)
            sources.append(f"a{last}")
        elif len(set(operand)) == 1 and re.fullmatch(r"\S+ (-?\d+|true|false|null|none|undef|poison)", operand[0]):
            sources.append(operand[0])
        else:
            return None
    old = [f"a{position}" for position in range(len(arguments))]
    if sources == old:
        return ".".join(parts)
    # An operand that goes may decide what the call does.
    return f"{'.'.join(parts)}({', '.join(sources)})" if set(old) <= set(sources) else None


def body(library: Library, sample: Sample, variant: int) -> tuple[str, list[str]] | None:
    """The printed module, and the instructions that the call became."""
    printed = library.reprint(sample.module(variant))
    return None if printed is None else (printed, re.findall(r"(?m)^  (?:%\S+ = )?(?!ret )(.*)", printed))


def bodies_of(library: Library, intrinsic: Intrinsic) -> list[list[str] | None]:
    return [found and found[1] for variant, sample in enumerate(intrinsic.samples) for found in [body(library, sample, variant)]]


def shape_in(library: Library, intrinsic: Intrinsic) -> Signature | None:
    number = library.identify(intrinsic.name)
    return shape_of(library, number)[0] if number and library.name(number) == intrinsic.name else None


def fate(library: Library, intrinsic: Intrinsic, shape: Signature | None, before: list[list[str] | None]) -> Fate:
    number, survives = library.identify(intrinsic.name), shape is not None
    new_shape, samples = str(shape or ""), list(intrinsic.samples)
    if not samples:
        return Fate("same" if shape == intrinsic.shape else "rejected" if survives else "unknown", "", new_shape)
    results = [found for variant, sample in enumerate(samples) if (found := body(library, sample, variant))]
    if len(results) < len(samples):
        return Fate("same" if None in before else "rejected" if survives else "unknown", "", new_shape)
    printed, bodies = zip(*results)
    call = re.compile(r"call (?P<type>.*?) @(?P<name>llvm\.[^(]*)\((?P<arguments>.*)\)$")
    calls = [found for body in bodies if len(body) == 1 and (found := call.match(body[0]))]
    keeps_result = [found["type"] in (it.signature.result, str(it.signature)) for found, it in zip(calls, samples)]
    if list(bodies) == before:
        # It may live on as one form of an intrinsic that has become overloaded.
        is_overloaded = bool(number) and library.is_overloaded(number)
        fits = all(accepted(library, library.name(number), it.signature) if is_overloaded else it.signature == shape for it in samples)
        # With the same shape, it is only the samples' odd mix of types that the release has come to refuse.
        if fits or shape == intrinsic.shape:
            return Fate("same", declaration=declaration(printed[0], samples[0].declaration.name, samples[0].signature))
        return Fate("rejected" if survives else "unknown", "", new_shape)
    row = rule(intrinsic, samples, calls) if keeps_result == [True, True] else None
    if row is None:
        steps = (found["name"] if (found := call.match(line)) else line.split()[0] for line in bodies[0])
        known = dict.fromkeys(library.name(own) if (own := library.identify(step)) else step for step in steps)
        return Fate("rewritten", " ".join(known), new_shape)
    declared = None if "(" in row else declaration(printed[0], calls[0]["name"], samples[0].signature)
    return Fate("changed", row, new_shape, declared)


def respelled(intrinsic: Intrinsic, old: Release, new: Release) -> Intrinsic:
    def signature(written: Signature) -> Signature:
        types = {before: after for release, before, after in RESPELLED if old.number < release <= new.number}
        return replace(written, result=types.get(written.result, written.result), parameters=tuple(types.get(it, it) for it in written.parameters))

    return replace(intrinsic, shape=signature(intrinsic.shape), samples=tuple(replace(it, signature=signature(it.signature)) for it in intrinsic.samples))


def attribute_rows(changes: dict[str, tuple[str, str]]) -> tuple[list[Row], list[Row]]:
    """A label for each name, and what each label stands for. A set that changes for none needs no label."""
    changing = {before for before, after in changes.values() if before != after}
    pairs = sorted({pair for pair in changes.values() if pair[0] in changing})
    labels = {pair: str(index) for index, pair in enumerate(pairs)}
    return by_prefix({name: labels.get(pair, "") for name, pair in changes.items()}), [(label, *pair) for pair, label in labels.items()]


def derive(old: Release, new: Release) -> dict[str, list[Row]]:
    originals = intrinsics_of(old)
    known = [respelled(it, old, new) for it in originals]
    types = [(before, after) for release, before, after in RESPELLED if old.number < release <= new.number]
    respell = lambda line: functools.reduce(lambda line, pair: line.replace(*pair), types, line)
    printed = [[lines and list(map(respell, lines)) for lines in it] if it else [None] for it in old.each(bodies_of, originals)]
    cases = list(zip(known, new.each(shape_in, known), printed))
    rows: list[Row] = []
    functions: dict[str, tuple[str, str]] = {}
    values: dict[str, tuple[str, str]] = {}
    for (intrinsic, shape, before), found in zip(cases, new.each(lambda library, case: fate(library, *case), cases)):
        # LLVM crashed on the call: while it upgraded it, unless the old release crashes too.
        found = found or Fate("same" if None in before and shape == intrinsic.shape else "rewritten", "", str(shape or ""))
        if found.verdict != "same" and not SKIPPED.match(intrinsic.name):
            rows.append((intrinsic.name, found.verdict, str(intrinsic.overloads), str(intrinsic.shape), found.new_shape, found.detail))
        functions[intrinsic.name] = values[intrinsic.name] = ("", "")
        if found.declaration:
            before, after = intrinsic.samples[0].declaration, found.declaration
            functions[intrinsic.name] = (before.function, after.function)
            if before.values != after.values:
                values[intrinsic.name] = ("|".join(before.values), "|".join(after.values))
    derived = {"intrinsic": rows}
    derived["function-attributes-of"], derived["function-attributes"] = attribute_rows(functions)
    derived["value-attributes-of"], derived["value-attributes"] = attribute_rows(values)
    return derived


def revived(new: Release, rows: list[Row]) -> list[Row]:
    """Those rows of an earlier release whose intrinsic this one has again."""
    gone = [row for row in rows if row[1] == "unknown"]
    has = lambda library, row: bool(number := library.identify(row[0])) and library.name(number) == row[0]
    return [row for row, is_back in zip(gone, new.each(has, gone)) if is_back]
