"""What each image metric means, and what it hides."""

from reportgen.core.results import About, Check
from reportgen.suites.checks import MOST_COPIES, UNREADABLE
from reportgen.suites.fid import FID

METRICS = {
    "fid": FID,
    "kid": About(
        label="KID",
        question="fidelity",
        kind="number",
        better="lower",
        headline=True,
        meaning="The squared maximum mean discrepancy between the two sets' features, over all pairs. It has no bias "
        "with n, so it can be slightly negative and can carry an interval.",
        formula=r"\mathrm{E}\,k(x,x')+\mathrm{E}\,k(y,y')-2\,\mathrm{E}\,k(x,y),\quad "
        r"k(x,y)=\left(\frac{x\cdot y}{d}+1\right)^3",
        blind_spot="It compares only the first three moments, and rewards a copy of the training set.",
        source="Bińkowski et al., 2018",
    ),
    "precision": About(
        label="Precision",
        question="fidelity",
        kind="share",
        better="higher",
        headline=True,
        meaning="The share of samples that lie within some real image's neighbourhood: the ball that reaches its "
        "third nearest real neighbour.",
        formula=r"\frac{1}{n}\sum_j\left[\exists i:\|y_j-x_i\|\leq r_3(x_i)\right]",
        blind_spot="Bland samples near the middle of the data score well, often better than real images do. One real "
        "outlier has a large ball that admits much.",
        source="Kynkäänniemi et al., 2019",
    ),
    "recall": About(
        label="Recall",
        question="diversity",
        kind="share",
        better="higher",
        headline=True,
        meaning="The share of real images that lie within some sample's neighbourhood: the ball that reaches its third "
        "nearest other sample.",
        formula=r"\frac{1}{m}\sum_i\left[\exists j:\|x_i-y_j\|\leq r_3(y_j)\right]",
        blind_spot="Scattered, poor samples have large balls and can score well. It changes with n.",
        source="Kynkäänniemi et al., 2019",
    ),
    "density": About(
        label="Density",
        question="fidelity",
        kind="number",
        better="higher",
        bounds=(0, None),
        ideal=1,
        meaning="How many real neighbourhoods hold the average sample, divided by five. Real images score about 1.",
        formula=r"\frac{1}{5n}\sum_j\sum_i\left[\|y_j-x_i\|\lt r_5(x_i)\right]",
        blind_spot="Above 1 is not better than real: it means that samples crowd where real images are most typical.",
        source="Naeem et al., 2020",
    ),
    "coverage": About(
        label="Coverage",
        question="diversity",
        kind="share",
        better="higher",
        headline=True,
        meaning="The share of real images with at least one sample closer than their fifth nearest real neighbour.",
        formula=r"\frac{1}{m}\sum_i\left[\exists j:\|y_j-x_i\|\lt r_5(x_i)\right]",
        blind_spot="It rises with the number of samples, and falls for poor quality as well as for missing variety.",
        source="Naeem et al., 2020",
    ),
    "is": About(
        label="Inception Score",
        question="diversity",
        kind="number",
        better="higher",
        bounds=(1, None),
        headline=True,
        meaning="High when a classifier is sure of each picture and sees many classes overall. It lies between 1 and "
        "the number of classes, and is the mean over ten seeded splits.",
        formula=r"\exp\left(\frac{1}{n}\sum_j \mathrm{KL}\left(p(c\mid y_j)\,\|\,p(c)\right)\right)",
        blind_spot="It never looks at real data, one perfect image per class maximises it, and it means little for "
        "pictures unlike those that the classifier was trained on (for Inception, ImageNet).",
        source="Salimans et al., 2016",
    ),
    "fid_inf": About(
        label="FID∞",
        question="fidelity",
        kind="number",
        better="lower",
        meaning="FID at 15 sample sizes, extended along a straight line to infinitely many samples.",
        formula=r"\mathrm{FID}_N\approx\mathrm{FID}_\infty+\frac{b}{N}",
        blind_spot="The bias from a small reference stays. With fewer samples than features the line does not fit, and "
        "the result is still too high.",
        source="Chong and Forsyth, 2020",
    ),
    "sfid": About(
        label="sFID",
        question="fidelity",
        kind="number",
        better="lower",
        bounds=(0, None),
        meaning="The Fréchet distance of 2,023 Inception features that keep their place in the picture, so it also "
        "sees layout.",
        blind_spot="It has FID's bias with n, and rests on only seven channels of one layer.",
        source="Nash et al., 2021",
    ),
    "mind": About(
        label="MIND",
        question="fidelity",
        kind="number",
        better="lower",
        bounds=(0, None),
        meaning="The squared Wasserstein distance between the two sets along 1,000 random directions, scaled to about "
        "the size of FID. It assumes no Gaussian.",
        formula=r"\frac{3d}{M}\sum_{u}W_2^2\left(u\cdot X,\,u\cdot Y\right)",
        blind_spot="It is too high at small n, and random directions can miss a difference that lies in few.",
        source="Berthet et al., 2026",
    ),
    "cmmd": About(
        label="CMMD",
        question="fidelity",
        kind="number",
        better="lower",
        bounds=(0, None),
        meaning="The maximum mean discrepancy of unit-length CLIP features under a Gaussian kernel, times 1,000.",
        formula=r"1000\cdot\mathrm{MMD}^2,\quad k(x,y)=e^{-\|x-y\|^2/200}",
        blind_spot="So wide a kernel mostly compares means. Published values use the clip-large encoder.",
        source="Jayasumana et al., 2024",
    ),
    "vendi": About(
        label="Vendi score",
        question="diversity",
        kind="number",
        better="higher",
        bounds=(1, None),
        meaning="The effective number of different samples, from the eigenvalues of their cosine similarities.",
        formula=r"\exp\left(-\sum_i\lambda_i\log\lambda_i\right)",
        blind_spot="It never looks at real data: noise and artefacts count as variety.",
        source="Friedman and Dieng, 2023",
    ),
    "clip_score": About(
        label="CLIP score",
        question="utility",
        kind="number",
        better="higher",
        bounds=(0, 100),
        meaning="How well each picture matches its prompt, as CLIP sees it, averaged over the pictures with a prompt.",
        formula=r"\frac{100}{n}\sum_j\max\left(\cos(y_j,t_j),0\right)",
        blind_spot="CLIP largely ignores counts, positions, negation and image quality.",
        source="Hessel et al., 2021",
    ),
    "duplicates": About(
        label="Duplicates",
        question="diversity",
        kind="share",
        better="lower",
        meaning="The share of samples whose pixels equal those of an earlier sample in the same set.",
        formula=r"\frac{\text{readable}-\text{distinct}}{n}",
        blind_spot="One changed pixel makes a picture distinct.",
    ),
    "unreadable": About(
        label="Unreadable",
        question="fidelity",
        kind="share",
        better="lower",
        check=UNREADABLE,
        meaning="The share of samples that could not be decoded, or that hold NaN.",
        blind_spot="Samples that were thrown away before the set was saved are not counted.",
    ),
    "reference_copies": About(
        label="Reference copies",
        question="memorization",
        kind="share",
        better="lower",
        check=Check(above=MOST_COPIES, finding="are copies from the reference"),
        meaning="The share of samples with exactly the pixels, or the features, of a reference image. Such samples "
        "flatter every metric that compares the two sets.",
        blind_spot="One changed pixel hides a copy from this count. A separate check looks for near copies.",
    ),
    "exact_copies": About(
        label="Exact copies",
        question="memorization",
        kind="share",
        better="lower",
        meaning="The share of samples with exactly the pixels of a training image.",
        blind_spot="Generators almost never copy to the pixel, so zero says little.",
    ),
    "near_copies": About(
        label="Near copies",
        question="memorization",
        kind="share",
        better="lower",
        headline=True,
        meaning="The share of samples much closer to one training image than to the next ten, in features or in "
        "small pixels and their mirror. The thresholds are set to flag about 1% of unseen real images.",
        formula=r"\frac{d_1}{(d_2+\dots+d_{11})/10}\lt\tau",
        blind_spot="It misses copied parts, and copies of a picture that the training set holds in many "
        "near versions. A flag is a reason to look, not proof.",
    ),
    "authpct": About(
        label="Authenticity",
        question="memorization",
        kind="share",
        better=None,
        meaning="The share of samples further from their nearest training image than that image's own nearest "
        "neighbour is. It is given as context only.",
        blind_spot="Samples that shrink towards typical images lower it with no copying, and poor ones raise it.",
        source="Alaa et al., 2022",
    ),
    "ct": About(
        label="Data-copying score",
        question="memorization",
        kind="number",
        better=None,
        meaning="A z-score, far below zero when samples lie closer to the training set than unseen real images do. It "
        "is given as context only.",
        blind_spot="Samples that shrink towards typical images lower it with no copying at all.",
        source="Meehan et al., 2020",
    ),
}

NEIGHBOURS = ("precision", "recall", "density", "coverage")
PAIRWISE = ("kid", *NEIGHBOURS)
AGAINST_REFERENCE = ("fid", *PAIRWISE, "fid_inf", "sfid", "mind", "cmmd", "reference_copies")
AGAINST_TRAINING = ("exact_copies", "near_copies", "authpct", "ct")
CHECKS = ("unreadable", "reference_copies")
DEFAULTS = ("fid", *PAIRWISE, "is", "duplicates", *CHECKS, "cmmd", "clip_score", *AGAINST_TRAINING)
