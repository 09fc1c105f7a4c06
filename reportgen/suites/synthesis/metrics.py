"""The metrics of the synthesis suite."""

from statistics import fmean

from reportgen.core.results import About
from reportgen.metrics.reconstruction import UNIFORM_WINDOW, psnr, ssim
from reportgen.suites import checks
from reportgen.suites.metric import Metric, Result, Score
from reportgen.suites.synthesis.context import Context, MeanOverRuns

_FEATURE_DISTANCE = r"\frac{1}{D}\sum_{j=1}^{D} \left| \phi_j(%s) - \phi_j(t) \right|"
_ROUNDING_ERROR = 1 / 12


LOSS = Metric(
    "loss",
    About(
        label="Feature loss",
        question="fidelity",
        kind="number",
        better="lower",
        bounds=(0, None),
        headline=True,
        meaning="The mean absolute difference between the network's activations for the result x and for the target "
        "t. Every method is measured with the same network and layers, whatever its optimizer descended.",
        formula=_FEATURE_DISTANCE % "x",
        blind_spot="It favours the method that descended it, and different pictures can have nearly the same "
        "activations. Values from other networks or layers do not compare.",
    ),
    MeanOverRuns(lambda run, _: run.loss, is_feature_loss=True),
)


INITIAL_LOSS = Metric(
    "initial_loss",
    About(
        label="Feature loss of the noise",
        question="fidelity",
        kind="number",
        better=None,
        bounds=(0, None),
        meaning="The feature loss before the first step, when the picture is standard normal noise.",
        formula=_FEATURE_DISTANCE % "x_0",
        blind_spot="It gives the scale of the loss, and says nothing about the result.",
    ),
    MeanOverRuns(lambda run, _: run.initial_loss, is_feature_loss=True, needs_result=False),
)


OBJECTIVE_LEFT = Metric(
    "objective_left",
    About(
        label="Own loss left",
        question="fidelity",
        kind="number",
        better=None,
        meaning="The row's own loss at the end, as a fraction of its value for the noise. Near zero, the optimizer "
        "has done its job, and any fault in the picture is the fault of the loss.",
        formula=r"\frac{L(x)}{L(x_0)}",
        blind_spot="Each row has its own loss, so this ranks nothing. A loss that noise can satisfy is the easiest.",
    ),
    MeanOverRuns(lambda run, _: run.own_losses[-1] / run.own_losses[0] if run.own_losses[0] else 0.0),
)


SSIM = Metric(
    "ssim",
    About(
        bounds=(-1, 1),
        label="SSIM",
        question="fidelity",
        kind="number",
        better="higher",
        headline=True,
        meaning="Structural similarity of the saved 8-bit result to the target: brightness, contrast and pattern, "
        "compared in windows of 7×7 pixels. It is 1 for equal pictures. No method descends it.",
        formula=r"\frac{(2\mu_x\mu_t + c_1)(2\sigma_{xt} + c_2)}"
        r"{(\mu_x^2 + \mu_t^2 + c_1)(\sigma_x^2 + \sigma_t^2 + c_2)}",
        blind_spot="A faint tint on a black ground, or a shift by one pixel, costs far more than the eye would charge.",
        source="Wang, Bovik, Sheikh and Simoncelli, 2004",
    ),
    MeanOverRuns(lambda run, _: float(ssim(*run.beside_target, UNIFORM_WINDOW)[0])),
)


PSNR = Metric(
    "psnr",
    About(
        label="PSNR (dB)",
        question="fidelity",
        kind="number",
        better="higher",
        bounds=(0, None),
        headline=True,
        meaning="Peak signal-to-noise ratio of the saved 8-bit result. An error below that of rounding to 8 bits "
        "counts as that much, so an exact copy scores 58.9 dB.",
        formula=r"10 \log_{10} \frac{255^2}{\max(\mathrm{MSE}, 1/12)}",
        blind_spot="It is nearly what the pixel loss descends, and it cannot tell a blur from noise of the same power.",
    ),
    MeanOverRuns(lambda run, _: float(psnr(*run.beside_target, least_error=_ROUNDING_ERROR)[0])),
)


TARGET_PROBABILITY = Metric(
    "target_probability",
    About(
        bounds=(0, 1),
        label="Classifier's P(8)",
        question="utility",
        kind="number",
        better="higher",
        headline=True,
        meaning="The probability that the saved result is an 8, according to a small convolutional classifier "
        "trained on MNIST digits for this report. Only targets that are themselves an 8 are counted.",
        formula=r"p(8 \mid x)",
        blind_spot="Ascent on the classifier can drive it to 1 with a picture that is no digit at all.",
    ),
    MeanOverRuns(lambda run, classifiers: classifiers.probability("target_probability", run)),
)


JUDGE_PROBABILITY = Metric(
    "judge_probability",
    About(
        bounds=(0, 1),
        label="Second opinion's P(8)",
        question="utility",
        kind="number",
        better="higher",
        headline=True,
        meaning="The same probability from a second classifier of another design, whose gradient no method uses.",
        formula=r"q(8 \mid x)",
        blind_spot="It learned from the same digits, so what fools the first classifier can fool it too. "
        "Any 8 will do: it does not ask for this one.",
    ),
    MeanOverRuns(lambda run, classifiers: classifiers.probability("judge_probability", run)),
)


def _unreadable(row: Context) -> Result:
    readable = len({run.job.target for run in row.runs})
    return Score.share(row.left_out, row.left_out + readable, independent=False)


UNREADABLE = Metric(
    "unreadable",
    About(
        label="Unreadable targets",
        question="fidelity",
        kind="share",
        better="lower",
        check=checks.UNREADABLE.model_copy(update={"finding": "are unreadable or too small"}),
        meaning="The share of targets that could not be decoded, or were too small to rebuild.",
        blind_spot="It says nothing about the targets that could be read.",
    ),
    _unreadable,
)


STEPS: Metric[Context] = Metric(
    "steps",
    About(
        label="Steps",
        question="utility",
        kind="count",
        better=None,
        meaning="The number of gradient steps in each run.",
        blind_spot="It is set in the plan, and a step costs more with some networks than with others.",
    ),
    lambda row: Score(row.steps, len(row.runs), left_out=row.left_out),
)


SECONDS: Metric[Context] = Metric(
    "seconds",
    About(
        label="Seconds per run",
        question="utility",
        kind="number",
        better="lower",
        bounds=(0, None),
        meaning="The time of the descent, divided among the runs that shared a batch. Loading and training networks "
        "is not counted.",
        blind_spot="It depends on the machine and on what else ran there, and changes from run to run.",
    ),
    lambda row: Score(fmean(run.seconds for run in row.runs), len(row.runs), left_out=row.left_out),
)
