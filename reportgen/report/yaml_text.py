"""Adding to and removing from the lists of a YAML text, in whatever style it is written, and keeping its comments."""

import re
import textwrap
from collections.abc import Sequence
from typing import Any

import yaml

Route = Sequence[str | int]
"""The keys and positions that lead to a node."""


class YamlText:
    """Each edit returns a new text. Aliases are not followed, so check what the result loads as."""

    def __init__(self, text: str, newline: str) -> None:
        self.text, self._newline = text, newline
        self._root: Any = yaml.compose(text, yaml.SafeLoader)
        tokens: Any = yaml.scan(text, yaml.SafeLoader)
        self._tokens = [t for t in tokens if t.end_mark.index > t.start_mark.index]

    def _node(self, route: Route) -> Any:
        node = self._root
        for step in route:
            node = node.value[step] if isinstance(step, int) else self._pair(node, step)[1]
        return node

    @staticmethod
    def _pair(mapping: Any, key: str | int) -> Any:
        return {pair[0].value: pair for pair in mapping.value}.get(key)

    def _token_before(self, index: int) -> Any:
        return next(token for token in reversed(self._tokens) if token.end_mark.index <= index)

    def _line_after(self, node: Any) -> int:
        """A block's own end mark lies past the comments that follow it."""
        return self.text.index("\n", self._token_before(node.end_mark.index).end_mark.index - 1) + 1

    def _comments(self, start: int, end: int) -> list[str]:
        inside = [token for token in self._tokens if start <= token.start_mark.index < end]
        starts, ends = [start, *(t.end_mark.index for t in inside)], [*(t.start_mark.index for t in inside), end]
        return [text for a, b in zip(starts, ends, strict=True) for text in re.findall(r"#[^\r\n]*", self.text[a:b])]

    def _block(self, value: Any, indent: int) -> str:
        text = yaml.safe_dump(value, sort_keys=False, allow_unicode=True, width=10_000)
        return textwrap.indent(text, " " * indent).replace("\n", self._newline)

    def _edited(self, *edits: tuple[int, int, str]) -> "YamlText":
        text = self.text
        for start, end, new in sorted(edits, reverse=True):
            text = text[:start] + new + text[end:]
        return YamlText(text, self._newline)

    def _extended(self, node: Any, more: Any) -> "YamlText":
        """With more items in a list, or more keys in a mapping."""
        if not node.flow_style:
            end, first = self._line_after(node), node.value[0]
            column = (
                first[0] if isinstance(more, dict) else self._token_before(first.start_mark.index)
            ).start_mark.column
            return self._edited((end, end, self._block(more, column)))
        last = self._token_before(node.end_mark.index - 1)
        comma = "" if last.id in "[{" else " " if last.id == "," else ", "
        return self._edited((last.end_mark.index, last.end_mark.index, comma + _flow(more)[1:-1]))

    def with_items(self, route: Route, key: str, items: list[Any]) -> "YamlText":
        """With the items at the end of the list that a mapping has under `key`. It may be empty, null or absent."""
        parent = self._node(route)
        if parent is None:
            return YamlText(self.text + self._block({key: items}, 0), self._newline)
        if not (pair := self._pair(parent, key)):
            return self._extended(parent, {key: items})
        name, node = pair
        start, end = node.start_mark.index, node.end_mark.index
        if isinstance(node, yaml.SequenceNode) and (node.value or parent.flow_style):
            return self._extended(node, items)
        if parent.flow_style:
            return self._edited((start, end, " " + _flow(items)))
        line, kept = self._line_after(node), self.text[start + 1 : end - 1] * isinstance(node, yaml.SequenceNode)
        start = len(self.text[:start].rstrip(" "))
        return self._edited((start, end, kept and " " + kept), (line, line, self._block(items, name.start_mark.column)))

    def without_item(self, route: Route) -> "YamlText":
        """Without an item of a list that a mapping holds. The comments inside that item take its place."""
        item, sequence = self._node(route), self._node(route[:-1])
        start, end = item.start_mark.index, item.end_mark.index
        if sequence.flow_style:
            following = next(token for token in self._tokens if token.start_mark.index >= end)
            if following.id == ",":
                end = following.end_mark.index + self.text.startswith(" ", following.end_mark.index)
            indent = self._newline + " " * item.start_mark.column
            return self._edited((start, end, "".join(f" {text}{indent}" for text in self._comments(start, end))))
        dash = self._token_before(start).start_mark
        start, end = dash.index - dash.column, self._line_after(item)
        edits = [(start, end, "".join(" " * dash.column + c + self._newline for c in self._comments(start, end)))]
        if len(sequence.value) == 1:
            colon = self._token_before(dash.index).end_mark.index
            edits.append((colon, colon, " []"))
        return self._edited(*edits)


def _flow(value: Any) -> str:
    return yaml.safe_dump(value, default_flow_style=True, sort_keys=False, allow_unicode=True, width=10**9).strip()
