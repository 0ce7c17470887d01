"""The intrinsics of a release, and calls of each that it accepts."""

import bisect
import itertools
import re
from dataclasses import dataclass

from release import Library, Release, Signature, split

# Types that no intrinsic has of its own, so that they show where each overloaded type goes.
MARKERS = [f"<{840 * prime} x i{64 + 16 * slot}>" for slot, prime in enumerate([11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53])]
SPARE_MARKER = f"<{840 * 59} x i400>"
INTEGERS = ["i32", "i64", "i16", "i8"]
FLOATS = ["float", "double", "half", "bfloat"]
MOST_TRIES = 3000
# The kinds of type that suited earlier intrinsics, since neighbours mostly take the same.
CHOICES: dict[tuple[bool, ...], list[tuple[int, ...]]] = {}


@dataclass(frozen=True)
class Declaration:
    name: str
    function: str
    """Its function attributes."""
    values: tuple[str, ...]
    """The attributes of its result, and then those of each parameter."""


@dataclass(frozen=True)
class Sample:
    declaration: Declaration
    signature: Signature

    def arguments(self, variant: int) -> list[str]:
        """Each argument differs from the others, and each immediate from that of the other variant."""

        def argument(position: int, type: str) -> str:
            if type == "metadata":
                return f'metadata !"a{position}"'
            if "immarg" not in self.declaration.values[position + 1]:
                return f"{type} %a{position}"
            if type == "i1":
                return f"i1 {'false' if variant else 'true'}"
            if re.fullmatch(r"i\d+", type):
                return f"{type} {-1 - position if variant else 1 + position}"
            return f"{type} zeroinitializer"

        return [argument(*parameter) for parameter in enumerate(self.signature.parameters) if parameter[1] != "..."]

    def module(self, variant: int) -> str:
        result, arguments = self.signature.result, self.arguments(variant)
        call = f"call {self.signature} @{self.declaration.name}({', '.join(arguments)})"
        body = f"{call}\nret void" if result == "void" else f"%r = {call}\nret {result} %r"
        parameters = ", ".join(argument for argument in arguments if "%" in argument)
        return f"{declare(self.declaration.name, self.signature)}define {result} @f({parameters}) {{\n{body}\n}}\n"


@dataclass(frozen=True)
class Intrinsic:
    name: str
    overloads: int
    shape: Signature
    """With `_` for each type that is overloaded, or follows from one that is."""
    samples: tuple[Sample, ...]


def declare(name: str, signature: Signature) -> str:
    return f"declare {signature.result} @{name}({', '.join(signature.parameters)})\n"


def declaration(printed: str, name: str, signature: Signature) -> Declaration | None:
    """That of the function whose name starts so."""
    found = re.search(rf"(?m)^declare (.*) @({re.escape(name)}[^(]*)\((.*)\)(?: #(\d+))?$", printed)
    if not found:
        return None
    group = re.search(rf"(?m)^attributes #{found[4]} = {{ (.*) }}$", printed)
    parameters = (written.removeprefix(type).strip() for written, type in zip(split(found[3]), signature.parameters))
    return Declaration(found[2], group[1] if group else "", (found[1].removesuffix(signature.result).strip(), *parameters))


def accepted(library: Library, name: str, signature: Signature) -> Declaration | None:
    """LLVM mends the suffix of an overloaded intrinsic only if the signature is right."""
    found = declaration(library.reprint(declare(f"{name}.unmangled", signature)) or "", name, signature)
    return found if found and not found.name.endswith(".unmangled") else None


def shape_of(library: Library, intrinsic: int) -> tuple[Signature, list[bool]]:
    """Its shape, and for each overloaded type whether others follow from it."""
    if not library.is_overloaded(intrinsic):
        return library.signature(intrinsic, []), []
    marked = library.signature(intrinsic, MARKERS)
    count = max(slot + 1 for slot, marker in enumerate(MARKERS) if marker in str(marked))
    others = [library.signature(intrinsic, [*MARKERS[:slot], SPARE_MARKER, *MARKERS[slot + 1 :]]) for slot in range(count)]
    types = zip(*((signature.result, *signature.parameters) for signature in [marked, *others]))
    result, *parameters = (variants[0] if len(set(variants)) == 1 else "_" for variants in types)
    has_followers = [str(marked).replace(marker, SPARE_MARKER) != str(other) for marker, other in zip(MARKERS, others)]
    return Signature(result, tuple(parameters)), has_followers


def candidates(slot: int, variant: int, has_followers: bool) -> list[str]:
    integer, real = INTEGERS[(slot + variant) % 4], FLOATS[(slot + variant) % 4]
    pointer = f"ptr addrspace({slot + 1})" if variant else "ptr"
    vectors = [f"<vscale x 8 x {integer}>" if variant else f"<8 x {integer}>" for integer in (integer, real, pointer)]
    return vectors if has_followers else [integer, real, pointer, vectors[0], vectors[2]]


def examine(library: Library, number: int) -> Intrinsic | None:
    name = library.name(number)
    shape, followers = shape_of(library, number)
    if not followers:
        found = declaration(library.reprint(declare(name, shape)) or "", name, shape)
        return found and Intrinsic(name, 0, shape, (Sample(found, shape),) * 2)
    samples: list[Sample] = []
    choices = itertools.product(*(range(len(candidates(0, 0, it))) for it in followers))
    earlier = CHOICES.setdefault(tuple(followers), [])
    for choice in itertools.chain(reversed(earlier), itertools.islice(choices, MOST_TRIES)):
        samples.clear()
        for variant in (0, 1):
            signature = library.signature(number, [candidates(slot, variant, followers[slot])[kind] for slot, kind in enumerate(choice)])
            if not (found := accepted(library, name, signature)):
                break
            samples.append(Sample(found, signature))
        else:
            earlier[:] = [*(it for it in earlier if it != choice), choice]
            return Intrinsic(name, len(followers), shape, tuple(samples))
    return Intrinsic(name, len(followers), shape, ())


def intrinsics_of(release: Release) -> list[Intrinsic]:
    def is_past_the_last(number: int) -> bool:
        """The C API does not say how many there are. A name past the last crashes, or is not found again."""
        return not release.each(lambda library, number: library.identify(library.name(number)) == number, [number])[0]

    numbers = range(1, 1 << 16)
    total = bisect.bisect_left(numbers, True, key=is_past_the_last)
    return [intrinsic for intrinsic in release.each(examine, numbers[:total]) if intrinsic]
