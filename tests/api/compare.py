"""Compares the public Rust API, from rustdoc's JSON, with each release's in tests/released/VERSION/api.txt.

A line names one item. Where the item has a type or a signature, the line ends in a digest of it.
"""

import argparse
import hashlib
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

RELEASED = Path(__file__).parent.parent / "released"
# The promise leaves out the traits of rusqlite, axum and schemars. The others here are the compiler's own.
UNPROMISED_TRAITS = {"ToSql", "FromSql", "IntoResponse", "JsonSchema", "Freeze", "UnsafeUnpin", "StructuralPartialEq"}


def normalised(node: Any) -> Any:
    """Drops what can differ between two builds of the same signature: ids, modules and parameters' names."""
    if isinstance(node, list):
        return [normalised(part) for part in node]
    if not isinstance(node, dict):
        return node
    kept = {key: normalised(value) for key, value in node.items() if key not in ("id", "has_body")}
    if "path" in kept:
        kept["path"] = kept["path"].split("::")[-1]
    if "is_c_variadic" in kept:
        kept["inputs"] = [kind for _name, kind in kept["inputs"]]
    return kept


def digest(node: Any) -> str:
    return hashlib.sha256(json.dumps(normalised(node), sort_keys=True).encode()).hexdigest()[:8]


def ids_in(shape: Any) -> list[int]:
    """The fields of a struct or a variant."""
    if not isinstance(shape, dict):
        return []
    (fields,) = shape.values()
    return [field for field in (fields["fields"] if isinstance(fields, dict) else fields) if field is not None]


class Api:
    def __init__(self, document: dict[str, Any]) -> None:
        self.index: dict[str, Any] = document["index"]
        self.root: int = document["root"]

    def lines(self, item_id: int, parent: str, name: str | None = None) -> Iterator[str]:
        item = self.index[str(item_id)]
        ((kind, inner),) = item["inner"].items()
        if kind == "use":
            if str(inner["id"]) in self.index:
                yield from self.lines(inner["id"], parent, inner["name"])
            else:
                yield f"{parent}::{inner['name']} use"
        elif kind == "impl":
            yield from self.impl_lines(inner, parent)
        else:
            yield from self.item_lines(item, kind, inner, f"{parent}::{name or item['name']}".lstrip(":"))

    def item_lines(self, item: dict[str, Any], kind: str, inner: Any, path: str) -> Iterator[str]:
        if kind not in ("module", "trait", "struct", "enum", "variant"):
            # A constant's value may change, and its type may not.
            yield f"{path} {kind} {digest(inner['type'] if kind in ('constant', 'assoc_const') else inner)}"
            return
        yield f"{path} {kind}"
        if kind in ("struct", "enum", "variant") and "non_exhaustive" not in item["attrs"]:
            # Programs can build it, or match on all of it. Only a struct may then gain members.
            members = inner.get("variants") or ([] if kind == "struct" else ids_in(inner.get("kind")))
            yield f"{path} exhaustive {digest([self.index[str(member)]['name'] for member in members])}"
        children = inner.get("items", []) + inner.get("variants", []) + inner.get("impls", [])
        for child in children + ids_in(inner.get("kind")):
            yield from self.lines(child, path)

    def impl_lines(self, impl: dict[str, Any], owner: str) -> Iterator[str]:
        if impl["trait"] is None:
            for child in impl["items"]:
                yield from self.lines(child, owner)
            return
        trait = normalised(impl["trait"])["path"]
        if impl["blanket_impl"] is None and not impl["is_negative"] and trait not in UNPROMISED_TRAITS:
            members = (self.index[str(child)]["inner"] for child in impl["items"])
            types = [member["assoc_type"]["type"] for member in members if "assoc_type" in member]
            yield f"{owner} impl {trait} {digest([impl['trait'], impl['for'], types])}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rustdoc_json", type=Path)
    parser.add_argument("--store", metavar="VERSION", help="store the API as this release's")
    arguments = parser.parse_args()
    api = Api(json.loads(arguments.rustdoc_json.read_text()))
    now = set(api.lines(api.root, ""))
    if arguments.store:
        with (RELEASED / arguments.store / "api.txt").open("x") as file:
            file.writelines(f"{line}\n" for line in sorted(now))
    released = {line for version in RELEASED.iterdir() for line in (version / "api.txt").read_text().splitlines()}
    if broken := sorted(released - now):
        sys.exit("These released items have gone or changed:\n" + "\n".join(broken))
    print(f"All {len(released):,} lines of the released Rust API still hold.")


if __name__ == "__main__":
    main()
