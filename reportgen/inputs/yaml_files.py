"""YAML as people type it: plans and receipts."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any, ClassVar

import yaml

from reportgen.core.errors import InputError
from reportgen.core.files import limited_size

MAX_DEPTH = 20
MAX_EXPANSION = 10
"""Aliases may make a file this many values per byte of its size."""

_KEPT_AS_TEXT = {
    "tag:yaml.org,2002:timestamp",
    "tag:yaml.org,2002:int",
    "tag:yaml.org,2002:float",
    "tag:yaml.org,2002:bool",
}


class _Loader(yaml.SafeLoader):
    """Leaves scalars as text, since YAML would read a name like `no`, `007` or `1.10` as something else."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [(tag, pattern) for tag, pattern in resolvers if tag not in _KEPT_AS_TEXT]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"the key '{key.value}' is given twice", problem_mark=key.start_mark
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def _check_extent(root: yaml.Node, budget: int) -> None:
    pending = [(root, 0)]
    while pending:
        node, depth = pending.pop()
        budget -= 1
        if depth > MAX_DEPTH:
            raise RecursionError
        if budget < 0:
            raise yaml.YAMLError("its aliases expand to too many values")
        if isinstance(node, yaml.MappingNode):
            pending += [(value, depth + 1) for _, value in node.value]
        elif isinstance(node, yaml.SequenceNode):
            pending += [(value, depth + 1) for value in node.value]


def read_yaml(path: Path, max_bytes: int) -> Any:
    """The file's one document, with every scalar as text or None."""
    size = limited_size(path, max_bytes)
    try:
        loader = _Loader(path.read_bytes())
        root = loader.get_single_node()
        if root is None:
            return None
        _check_extent(root, MAX_EXPANSION * size + 1000)
        return loader.construct_document(root)
    except RecursionError as error:
        raise InputError(f"{path} is nested more than {MAX_DEPTH} levels deep") from error
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = ""
        if "\u00a0".encode() in path.read_bytes():
            hint = "; it has no-break spaces, which YAML does not take for spaces"
        elif error.problem == "mapping values are not allowed here":
            hint = "; put quotes round a text that holds ': ', or check the indentation"
        raise InputError(f"{path}{line}: {error.problem}{hint}") from error
    except yaml.reader.ReaderError as error:
        raise InputError(f"{path} is not UTF-8 text ({error.reason}); save it as UTF-8") from error
    except yaml.YAMLError as error:
        raise InputError(f"{path}: {error}") from error
