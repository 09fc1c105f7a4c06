"""What generators write into their files: their settings, and IPTC's digital source type."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import ExifTags, Image

from reportgen.inputs.pictures import open_image

_SYNTHETIC_TYPES = {
    "trainedalgorithmicmedia",
    "compositewithtrainedalgorithmicmedia",
    "compositedwithtrainedalgorithmicmedia",  # Not IPTC's spelling, but some tools write it.
    "algorithmicmedia",
    "compositesynthetic",
}
_TOOL_OF_KEY = {
    "invokeai_metadata": "InvokeAI",
    "invokeai_graph": "InvokeAI",
    "sd-metadata": "InvokeAI",
    "fooocus_scheme": "Fooocus",
}
_TOOL_OF_SETTING = {
    "sui_image_params": "SwarmUI",
    "use_stable_diffusion_model": "Easy Diffusion",
    "full_negative_prompt": "Fooocus",
}
_SOFTWARE = re.compile(
    r"NovelAI|Midjourney|DALL.E|Stable Diffusion|Adobe Firefly|Draw Things|ComfyUI|InvokeAI|Fooocus|Ideogram", re.I
)
_AUTOMATIC1111 = re.compile(r"^Steps: \d+, .{0,200}\b(Sampler|CFG scale|Seed): ", re.M)
_MIDJOURNEY = re.compile(r"Job ID: [0-9a-f]{8}-[0-9a-f-]{27}")
_SOURCE_TYPE = re.compile(
    r"(?:cv\.iptc\.org/newscodes/digitalsourcetype/|DigitalSourceType(?:=[\"']|>)(?=\w+[\"'<]))(\w{1,60})", re.I
)
_XMP_TOOL = re.compile(r"CreatorTool(?:=[\"']|>)([^\"'<]{1,200})")
_EXIF_TEXT = ("ImageDescription", "Make", "Model", "Software")


@dataclass(frozen=True, slots=True)
class GeneratorMetadata:
    tool: str = ""
    prompt: str = ""
    source_types: tuple[str, ...] = ()


def synthetic_types(source_types: Iterable[str]) -> list[str]:
    """The digital source types which say that software made all or part of a picture."""
    return [kind for kind in dict.fromkeys(source_types) if kind.lower() in _SYNTHETIC_TYPES]


def read_metadata(path: Path) -> GeneratorMetadata:
    with open_image(path) as image:
        fields = _text_fields(image)
    tool, prompt = next(_recognised(fields), ("", ""))
    return GeneratorMetadata(tool, prompt.strip(), tuple(dict.fromkeys(_SOURCE_TYPE.findall(fields.get("xmp", "")))))


def _text_fields(image: Image.Image) -> dict[str, str]:
    fields: dict[Any, Any] = {}
    with suppress(Exception):  # Damaged metadata raises many kinds of error, and what was read before still counts.
        exif = image.getexif()  # For a PNG, this also reads the text that follows the pixels.
        fields = {name: exif.get(ExifTags.Base[name]) for name in _EXIF_TEXT}
        fields["UserComment"] = _user_comment(exif.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.UserComment))
    fields |= {key: value for key, value in image.info.items() if key not in ("exif", "icc_profile")}
    return {
        str(key).lower(): value.decode(errors="replace") if isinstance(value, bytes) else value
        for key, value in fields.items()
        if isinstance(value, str | bytes)
    }


def _user_comment(value: Any) -> Any:
    """EXIF puts the name of a character set in the first eight bytes, and leaves UTF-16's byte order open."""
    if not isinstance(value, bytes):
        return value
    charset, text = value[:8], value[8:]
    if not charset.startswith(b"UNICODE"):
        return text
    return text.decode("utf-16-be" if text[::2].count(0) > text[1::2].count(0) else "utf-16-le", "replace")


def _settings(text: str) -> dict[str, Any]:
    """A JSON object, which in EXIF may follow a word such as `prompt:`."""
    try:
        found = json.loads(re.sub(r"^\w+:", "", text))
    except (ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


def _prompt_in(settings: Any) -> str:
    keys = ("positive_prompt", "prompt", "text") if isinstance(settings, dict) else ()
    return next((settings[key] for key in keys if isinstance(settings.get(key), str)), "")


def _recognised(fields: dict[str, str]) -> Iterator[tuple[str, str]]:
    """Each tool that the fields point to, with its prompt; the surest come first."""
    parsed = {key: _settings(text) for key, text in fields.items()}
    for key, tool in _TOOL_OF_KEY.items():
        if key in fields:
            yield tool, _prompt_in(parsed[key] or parsed.get("parameters"))
    for settings in parsed.values():
        if nodes := [node for node in settings.values() if isinstance(node, dict) and "class_type" in node]:
            yield "ComfyUI", " | ".join(filter(None, (_prompt_in(node.get("inputs")) for node in nodes)))
        for key, tool in _TOOL_OF_SETTING.items():
            if key in settings:
                yield tool, _prompt_in(settings) or _prompt_in(settings[key])
    if any({"nodes", "last_node_id"} <= settings.keys() for settings in parsed.values()):
        yield "ComfyUI", ""
    for text in fields.values():
        if match := _AUTOMATIC1111.search(text):
            yield "AUTOMATIC1111", text[: match.start()].partition("Negative prompt:")[0]
        if match := _MIDJOURNEY.search(text):
            yield "Midjourney", fields.get("description", "").partition("Job ID:")[0]
    # Only fields that name software count: a caption may well mention a generator.
    for text in (fields.get("software", ""), fields.get("make", ""), *_XMP_TOOL.findall(fields.get("xmp", ""))):
        if match := _SOFTWARE.search(text):
            yield match[0], fields.get("description", "")
    for settings in (parsed.get("parameters", {}), parsed.get("usercomment", {}), parsed.get("comment", {}), fields):
        if {"prompt", "seed"} <= settings.keys():
            yield "an unnamed generator", _prompt_in(settings)
