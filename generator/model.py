"""EMR's API model as Rust: a type for each shape, and a table of the constraints on requests."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from packages import credit, load, path, quoted

MODEL = load(path("botocore", "data/emr/2009-03-31/service-2.json.gz"))
SHAPES: dict[str, Any] = MODEL["shapes"]
OPERATIONS: dict[str, Any] = MODEL["operations"]
SCALARS = {
    "string": "String",
    "integer": "i32",
    "long": "i64",
    "boolean": "bool",
    "double": "f64",
    "float": "f64",
    "timestamp": "Time",
}
# EMR takes `capacity-optimized` and answers `CAPACITY_OPTIMIZED`, which its own model does not list.
ANSWERED_IN_CAPITALS = {"SpotProvisioningAllocationStrategy", "OnDemandProvisioningAllocationStrategy"}
# EMR answers `{}` for these, although the model requires members in them.
ANSWERED_EMPTY = {"KerberosAttributes"}


def snake(name: str) -> str:
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()
    return "kind" if words == "type" else words


def variant(value: str) -> str:
    return "".join(word.capitalize() for word in re.split("[-_]", snake(value)))


def children(shape: Any) -> list[str]:
    parts = [*shape.get("members", {}).values(), *(shape[key] for key in ("member", "key", "value") if key in shape)]
    return [part["shape"] for part in parts]


def reachable(side: str) -> set[str]:
    found: set[str] = set()
    todo = [operation[side]["shape"] for operation in OPERATIONS.values() if side in operation]
    while todo:
        if (name := todo.pop()) not in found:
            found.add(name)
            todo += children(SHAPES[name])
    return found


INPUTS, OUTPUTS = reachable("input"), reachable("output")


def rust_type(name: str) -> str:
    shape = SHAPES[name]
    if shape["type"] == "structure" or "enum" in shape:
        return name
    if shape["type"] == "list":
        return f"Vec<{rust_type(shape['member']['shape'])}>"
    if shape["type"] == "map":
        return f"BTreeMap<{rust_type(shape['key']['shape'])}, {rust_type(shape['value']['shape'])}>"
    return SCALARS[shape["type"]]


def definition(name: str) -> Iterator[str]:
    shape = SHAPES[name]
    serde = ", Deserialize" * (name in INPUTS) + ", Serialize" * (name in OUTPUTS)
    if "enum" in shape:
        yield f"#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash{serde})]"
        yield f"pub(crate) enum {name} {{\n    #[default]"
        for value in shape["enum"]:
            answer = value.upper().replace("-", "_") if name in ANSWERED_IN_CAPITALS else value
            yield f'    #[serde(rename(deserialize = "{value}", serialize = "{answer}"))] {variant(value)},'
        yield f"}}\nimpl Named for {name} {{"
        yield f"    const ALL: &[Self] = &[{', '.join('Self::' + variant(value) for value in shape['enum'])}];"
        yield f"    fn name(self) -> &'static str {{ {json.dumps(shape['enum'])}[self as usize] }}\n}}"
    elif shape["type"] == "structure":
        yield f"#[derive(Debug, Clone, Default, PartialEq{serde})]\npub(crate) struct {name} {{"
        for member, target in shape["members"].items():
            kind, skip = rust_type(target["shape"]), ""
            if member not in shape.get("required", []) or name in ANSWERED_EMPTY:
                kind, skip = f"Option<{kind}>", ', skip_serializing_if = "Option::is_none"'
            yield f'    #[serde(rename = "{member}"{skip})] pub(crate) {snake(member)}: {kind},'
        yield "}"


def rust_regex(java: str) -> str:
    """Java spells the characters past U+FFFF as surrogates, which Rust's regex cannot name."""
    whole = re.sub(r"\\uD800[\\u0-9A-F-]*\\uDFFF", r"\\x{10000}-\\x{10FFFF}", java)
    return "^(?:" + whole.replace(r"\w", "0-9A-Za-z_").replace(r"\d", "[0-9]") + ")$"


def constraints(name: str, patterns: list[str]) -> str:
    shape = SHAPES[name]
    static = [f"&{snake(child).upper()}" for child in children(shape)]
    if shape["type"] == "structure":
        members = "".join(
            f"\n    Member {{ name: {quoted(member)}, shape: {child}, "
            f"required: {str(member in shape.get('required', [])).lower()} }},"
            for member, child in zip(shape["members"], static, strict=True)
        )
        kind = f"Structure(&[{members}\n])"
    elif "enum" in shape:
        kind = f"Enum(&{json.dumps(shape['enum'])})"
    elif shape["type"] == "string":
        kind = f"String(Some(&PATTERN_{patterns.index(shape['pattern'])}))" if "pattern" in shape else "String(None)"
    else:
        kind = shape["type"].capitalize() + (f"({', '.join(static)})" if static else "")
    low, high = (f"Some({int(shape[bound])})" if bound in shape else "None" for bound in ("min", "max"))
    fields = f"name: {quoted(name)}, min: {low}, max: {high}, kind: Kind::{kind}"
    return f"static {snake(name).upper()}: Shape = Shape {{ {fields} }};"


def shapes() -> Iterator[str]:
    yield "use crate::wire::shape::{Kind, Member, Pattern, Shape};\n"
    yield "/// An operation of the EMR API.\n#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]"
    yield '#[allow(missing_docs, reason = "each variant has the name that AWS documents")]'
    yield "#[non_exhaustive]\npub enum Operation {"
    names = sorted(OPERATIONS)
    yield from (f"    {name}," for name in names)
    yield f"}}\n\n/// Sorted by name.\npub(super) static OPERATIONS: [Operation; {len(names)}] = ["
    yield from (f"    Operation::{name}," for name in names)
    yield "];\n\nimpl Operation {"
    yield "    /// Returns the name that AWS gives the operation, such as `RunJobFlow`."
    yield "    pub fn name(self) -> &'static str {\n        match self {"
    yield from (f"            Self::{name} => {quoted(name)}," for name in names)
    yield "        }\n    }\n"
    yield "    pub(crate) fn input_shape(self) -> &'static Shape {\n        match self {"
    yield from (f"            Self::{name} => &{snake(OPERATIONS[name]['input']['shape']).upper()}," for name in names)
    yield "        }\n    }\n}\n"
    patterns = sorted({SHAPES[name]["pattern"] for name in INPUTS if "pattern" in SHAPES[name]})
    for number, pattern in enumerate(patterns):
        yield f'static PATTERN_{number}: Pattern = Pattern::new(r"{pattern}", r"{rust_regex(pattern)}");'
    yield from (constraints(name, patterns) for name in sorted(INPUTS))


def types() -> Iterator[str]:
    yield "use std::collections::BTreeMap;\nuse serde::{Deserialize, Serialize};\nuse crate::{time::Time, wire::Named};\n"
    for name in sorted(INPUTS | OUTPUTS):
        yield from definition(name)


def without_prose(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    dropped = ("documentation", "deprecatedMessage", "http", "errors")
    return {key: without_prose(item) for key, item in value.items() if key not in dropped}


def rust_file(lines: Iterable[str]) -> str:
    return "\n".join([f"// {credit('botocore')}", *lines, ""])


def files() -> dict[str, str]:
    bare = without_prose({"generated": credit("botocore"), "operations": OPERATIONS, "shapes": SHAPES})
    return {
        "simulator/src/wire/generated/types.rs": rust_file(types()),
        "simulator/src/wire/generated/shapes.rs": rust_file(shapes()),
        "tests/generated/model.json": json.dumps(bare, separators=(",", ":")) + "\n",
    }
