"""Pure array maths: no files, no pages. Functions of two sets take the reference first, with a row per sample."""

from reportgen.metrics.copying import authpct, ct
from reportgen.metrics.frechet import Gaussian, fid, fid_inf, frechet_distance
from reportgen.metrics.kernels import cmmd, kid
from reportgen.metrics.manifolds import precision_recall
from reportgen.metrics.scores import clip_score, inception_score, mind, vendi

__all__ = [
    "Gaussian",
    "authpct",
    "clip_score",
    "cmmd",
    "ct",
    "fid",
    "fid_inf",
    "frechet_distance",
    "inception_score",
    "kid",
    "mind",
    "precision_recall",
    "vendi",
]
