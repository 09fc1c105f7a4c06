"""Prompts that are given apart from their pictures: every form reads alike, and none is paired wrongly."""

import json
import random
from pathlib import Path

import pandas as pd
import pytest

from reportgen.core.errors import InputError
from reportgen.inputs.prompt_files import PromptRow, Prompts, PromptSource
from reportgen.inputs.prompt_joins import join_prompts

TEXTS = ['"OPEN" on a door', "a café, at night", "a red cube; a blue ball"]


def read(name, text=None):
    if text is not None:
        Path(name).write_text(text, encoding="utf-8")
    return PromptSource.of(name).prompts


def joined(names, rows, is_ordered=False):
    prompts = rows if isinstance(rows, Prompts) else Prompts("file", [PromptRow(*row) for row in rows])
    return "".join(join_prompts(prompts, names.split(), "set", is_ordered=is_ordered)[0])


def test_every_form_gives_the_same_prompts(in_empty_folder):
    table = pd.DataFrame({"Prompt": TEXTS, "Category": "x"})
    table.to_csv("a.csv", index=False, sep=";")
    table.to_csv("a.tsv", sep="\t")
    table.to_parquet("a.parquet")
    table.to_json("a.jsonl", orient="records", lines=True)
    table.to_json("a.json", orient="records")
    written = {
        "b.txt": "\ufeff" + "\r\n\r\n".join(TEXTS),
        "c.txt": "\n".join(["Prompts", *TEXTS]),
        "d.txt": "\n".join(f"{number}.png\t{text}" for number, text in enumerate(TEXTS)),
        "b.tsv": "Prompt\tCategory\tNote\n" + "".join(f"{text}\tx\t\n" for text in TEXTS),
        "c.tsv": "\n".join(["prompt", *TEXTS]),
        "b.csv": "\n".join(["prompt", *TEXTS])
        .replace(TEXTS[0], '"""OPEN"" on a door"')
        .replace(TEXTS[1], f'"{TEXTS[1]}"'),
        "e.txt": table.assign(image="0.png")[["image", "Prompt"]].to_csv(index=False),
        "e.json": json.dumps({"images": [{"filename": "0.png", "sentences": [{"raw": text}]} for text in TEXTS]}),
        "b.json": json.dumps(TEXTS),
        "c.json": json.dumps({"prompts": TEXTS}),
        "d.json": json.dumps({f"{number}.png": text for number, text in enumerate(TEXTS)}),
    }
    for name in ("a.csv", "a.tsv", "a.parquet", "a.jsonl", "a.json", *written):
        assert read(name, written.get(name)).texts == TEXTS, name


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", "\n \n", "holds no prompts"),
        ("a.csv", "id,words\n1,a", "column named 'prompt'"),
        ("a.csv", "id,prompt\n1,a\n2,\n", "row 2 has no text"),
        ("a.json", '{"prompt": "a"}\n{"prompt": "b"}', "is not JSON"),
        ("a.yml", "- a\n- b", "is YAML"),
        ("a.json", '{"split": [{"tokens": []}]}', "row 1 has no text"),
        ("a.json", "[1, 2]", "row 1 has no text"),
        ("a.json", '{"annotations": [{"image_id": 1, "bbox": []}]}', "not COCO's captions"),
    ],
)
def test_a_bad_file_is_named(name, text, message, in_empty_folder):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(name, text)


def test_commas_in_a_single_column_or_a_first_prompt_make_no_table(in_empty_folder):
    assert read("a.csv", "Prompt\na café, at night\nb\n").texts == ["a café, at night", "b"]
    assert read("a.txt", "a poster, text, image\nb\n").texts == ["a poster, text, image", "b"]


def test_a_column_of_pictures_names_joins_whatever_it_is_called(in_empty_folder):
    rows = "url,output,caption\nhttp://example.com/0.jpg,/runs/1.png,b\nhttp://example.com/1.jpg,/runs/0.png,a\n"
    assert joined("0.png 1.png", read("a.csv", rows)) == "ab"


def test_cocos_captions_join_by_file_by_image_or_by_caption(in_empty_folder):
    notes = [(139, 7001, "a"), (42, 7002, "b"), (139, 7003, "c")]
    images = [{"id": key, "file_name": f"COCO_val2014_{key:012}.jpg"} for key in (42, 139, 555)]
    document = {"images": images, "annotations": [{"image_id": i, "id": n, "caption": c} for i, n, c in notes]}
    coco = read("captions.json", json.dumps(document))
    assert coco.texts == ["b", "a"]
    assert joined("COCO_val2014_000000000139.png COCO_val2014_000000000042.png", coco) == "ab"
    assert joined("000139.png 42.png", coco) == joined("139_0.png 42_0.png", coco) == "ab"
    assert joined("7003.png 7002.png", coco) == "cb"
    for names, message in (("0.png 1.png", "no row names 0.png"), ("#0 #1", "no order")):
        with pytest.raises(InputError, match=message):
            joined(names, coco)


BY_ID = [("a", "", "0"), ("b", "", "1"), ("c", "", "2")]


@pytest.mark.parametrize(
    ("names", "rows", "expected"),
    [
        ("img10.png img2.png img1.png", "abc", "cba"),
        ("00002-77-a.png 00000-99-b.png 00001-12-c.png", "abc", "cab"),
        ("0_0.png 0_1.png 1_0.png 1_1.png 2_0.png", "abc", "aabbc"),
        ("seed0/0.png seed0/1.png seed0/2.png seed1/0.png seed1/1.png seed1/2.png", "abc", "abcabc"),
        ("x.png y.png", "a", "aa"),
        ("4919_1.png 4838_2.png 77_0.png", "abc", "bca"),
        ("B_000000.png b_000001.png a_000002.png", "abc", "bba"),
        ("Y.png x.png", [("a", "x.jpg"), ("b", "y.jpg"), ("c", "z.jpg"), ("d", "x.jpg")], "ba"),
        ("0.png", [("a", "runs/other/0.png"), ("b", "runs/set/0.png")], "b"),
        ("cats/0.png dogs/0.png", [("a", "dogs/0.png"), ("b", "cats/0.png")], "ba"),
        ("002.png 000.png", BY_ID, "ca"),
        ("p2_s0.png p0_s0.png p1_s0.png p1_s1.png", BY_ID, "cabb"),
        ("fox_1.png owl_0.png", [("a", "", "owl"), ("b", "", "fox")], "ba"),
        ("0.png 1.png 2.png", [("a", "", "391"), ("b", "", "2"), ("c", "", "77")], "abc"),
    ],
)
def test_pictures_get_their_own_prompts_in_any_order(names, rows, expected):
    assert joined(names, rows) == expected
    pairs = list(zip(names.split(), expected, strict=True))
    random.Random(0).shuffle(pairs)
    assert joined(" ".join(name for name, _ in pairs), rows) == "".join(text for _, text in pairs)


@pytest.mark.parametrize(
    ("names", "rows", "message"),
    [
        ("0.png 2.png", "abc", "2 pictures and 3 prompts"),
        ("0.png 1.png 2.png 3.png", "ab", "4 pictures and 2 prompts"),
        ("0-7.png 1-8.png 2-7.png 3-8.png", "ab", "4 pictures and 2 prompts"),
        ("0_0.png 0_1.png 1_0.png 1_1.png", "ab", "two numbers"),
        ("0_0.png 0_1.png 1_0.png 1_1.png", BY_ID[:2], "two numbers"),
        ("0.png 1.png 3.png", "abc", "skip 2"),
        ("fox.png owl.png", "ab", "not numbered"),
        ("cats/0.png dogs/0.png", "ab", "not numbered"),
        ("3fa9.png 71bc.png", "ab", "not numbered"),
        ("1.png 2.png 3.png", BY_ID, "no row names 3.png"),
        ("1.png 2.png", [("a", "", "0"), ("b", "", "1")], "no row names 2.png"),
        ("0.png", [("a", "one/0.png"), ("b", "two/0.png")], "several folders"),
        ("dogs/0.png dogs/1.png", [("a", "cats/0.png")], "no row names"),
    ],
)
def test_a_doubt_is_refused(names, rows, message):
    with pytest.raises(InputError, match=message):
        joined(names, rows)
