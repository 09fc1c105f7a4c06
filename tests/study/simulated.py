"""Simulated raters, and what a rater can read in a study's page."""

import base64
import json
import random
import re
from pathlib import Path

from reportgen.review.study import write_study


def make_study(out="study", **options):
    return write_study(Path("report"), Path(out), **options)


def page_data(study):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', study.page.read_text(encoding="utf-8"))[1])


def file_of(address):
    return base64.b64decode(address.partition(",")[2])


def write_votes(study, path, choose, count=None, rater=None):
    """`choose` gets the names of the sets that a trial shows, and gives the answer."""
    key, path = study.key, Path(path)
    trials = random.Random(path.name).sample(range(study.block), count or study.block)
    votes = [[n, choose([key.sets[shown.owner].name for shown in key.trials[n]])] for n in trials]
    path.parent.mkdir(parents=True, exist_ok=True)
    record = {"kind": "reportgen-votes", "study": key.study, "rater": rater or path.stem, "votes": votes}
    path.write_text(json.dumps(record))
    return path


def liking(*order):
    return lambda names: names.index(min(names, key=order.index))
