import csv
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from skimage import data
from torchvision.models import resnet18
from torchvision.transforms.functional import normalize, to_tensor

import reportgen
from reportgen.core.cache import without_cache
from reportgen.core.errors import InputError
from reportgen.core.store import load_results
from reportgen.inputs.digits import mnist_digits
from reportgen.suites.synthesis.classifiers import looks_like_digit
from reportgen.suites.synthesis.targets import Target

VGG19, VGG16 = "timm/vgg19.tv_in1k", "timm/vgg16.tv_in1k"
COLOURS = np.random.default_rng(0).integers(0, 256, (16, 20, 3), np.uint8)


def run(*targets, **keys):
    return reportgen.synthesis(*targets, **{"out": None, "device": "cpu", "network": "pixel", "steps": 3} | keys)


def test_sgd_is_the_classic_recipe(digit_file, seeded_vgg):
    features, content = seeded_vgg("vgg19")
    Path("vgg.safetensors").write_bytes(content)
    results = run(digit_file("eight.png"), network=None, weights="vgg.safetensors", optimizer="sgd", steps=10)

    picture = Image.open("eight.png").convert("RGB")
    wanted = normalize(to_tensor(picture), [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    wanted = features(wanted.max() - wanted)
    moving, losses = torch.tensor(Target("", np.asarray(picture), True).noise(0, 0), requires_grad=True), []
    for _ in range(11):
        loss = (features(moving) - wanted).abs().mean()
        losses.append(loss.item())
        moving.data -= 8.0 * torch.autograd.grad(loss, moving)[0]
    assert results.value("eight", "initial_loss", "vgg19") == pytest.approx(losses[0], rel=1e-5)
    assert losses[0] - results.value("eight", "loss") == pytest.approx(losses[0] - losses[-1], rel=1e-2)
    assert results.sections[0].weights[0].custom


def test_the_default_rebuilds_an_eight_with_real_weights(digit_file):
    results = run(digit_file("eight.png"), network="vgg16", steps=None)
    assert 3 < results.value("eight", "initial_loss") < 4
    assert results.value("eight", "loss") < 0.1
    assert results.value("eight", "target_probability") > 0.5


def test_vgg19_is_the_default_and_loads_to_any_depth(hub, seeded_vgg):
    features, hub.files[VGG19] = seeded_vgg("vgg19", 18)
    results = run(COLOURS, network=None, layers=18, gates="loss <= 100")
    target = Target("", COLOURS, False)
    noise, wanted = (features(torch.tensor(values)) for values in (target.noise(0, 0), target.values))
    assert results.value("candidate", "initial_loss", "vgg19") == pytest.approx(
        (noise - wanted).abs().mean().item(), rel=1e-3
    )
    assert results.verdicts[0].status == "pass"


def test_a_substitute_decides_no_gate_and_a_named_network_is_never_replaced(hub, seeded_vgg):
    with pytest.raises(InputError, match=r"vgg19\.tv_in1k.*vgg16\.tv_in1k"):
        run(COLOURS, network=None)
    hub.files[VGG16] = seeded_vgg("vgg16")[1]
    results = run(COLOURS, network=None, gates=["loss <= 100", "ssim >= -1"])
    assert [(v.status, "vgg16" in v.reason) for v in results.verdicts] == [("unmeasured", True)] * 2
    assert "VGG-16 stands in" in results.sections[0].cautions[0]
    with pytest.raises(InputError, match=r"vgg19\.tv_in1k"):
        run(COLOURS, network="vgg19")


def test_resnet_compares_pooled_features():
    torch.manual_seed(0)
    model = resnet18().eval().requires_grad_(False)
    torch.save(model.state_dict(), "resnet.pth")
    model.fc = torch.nn.Identity()
    target = Target("", COLOURS, False)
    noise, wanted = model(torch.tensor(np.stack([target.noise(0, 0), target.values])))
    results = run(COLOURS, network="resnet18", weights="resnet.pth")
    assert results.value("candidate", "initial_loss") == pytest.approx((noise - wanted).abs().mean().item(), rel=1e-4)


def test_a_comparison_shows_the_classifier_being_fooled(cli, digit_file):
    digit_file("digits/a [x](y).png")
    digit_file("digits/one.png", digit=1)
    flags = ["--network", "siamese", "--compare", "pixel", "--compare", "classifier", "--steps", 150, "--starts", 2]
    assert cli("synthesis", "digits", *flags, "--gate", "steps <= 150").exit_code == 0
    results = load_results(Path("report"))
    section = results.sections[0]
    origins = {candidate.name: candidate.origin for candidate in section.candidates}
    assert origins == {"Siamese": "generated", "Pixels": "constructed", "Classifier only": "constructed"}
    assert len({found.value for found in results.select(metric="initial_loss")}) == 1
    fooled = next(results.select("Classifier only", "target_probability"))
    assert (fooled.n, len(fooled.draws)) == (1, 2)
    assert fooled.value > 0.99
    assert results.value("Classifier only", "ssim") < 0.3 < 0.95 < results.value("Pixels", "ssim")
    assert results.value("Siamese", "ssim") > 0.7
    assert all(test["errors"] < 0.7 * test["positives"] for test in section.details["trained"].values())

    page = Path("report/site/synthesis.html").read_text(encoding="utf-8")
    assert "no evidence of a generator" in page
    assert "convinces the classifier" in page
    assert 'href="y"' not in page
    with Image.open("report/data/synthesis/descent.gif") as animation:
        assert animation.n_frames > 10
    rows = list(csv.DictReader(Path("report/tables/synthesis/runs.csv").read_text(encoding="utf-8").splitlines()))
    assert len({row["picture"] for row in rows}) == 12
    copy = next(row for row in rows if (row["candidate"], row["target"]) == ("Pixels", "one.png"))
    saved, original = Image.open(Path("report", copy["picture"])), Image.open("digits/one.png").convert("RGB")
    assert np.abs(np.asarray(saved, int) - np.asarray(original)).max() <= 2


def test_only_an_eight_gets_a_probability(digit_file):
    results = run(digit_file("one.png", digit=1), digit_file("eight.png"), COLOURS)
    assert [found.candidate for found in results.select(metric="target_probability") if found.value] == ["eight"]
    assert results.sections[0].protocol["Inverted targets"] == "some"


def test_a_photograph_gets_no_probability_unless_a_gate_asks():
    grey = data.camera()[::16, ::16]
    results = run(grey, out="report")
    assert results.value("candidate", "target_probability") is None
    assert not [page for page in Path("report/docs").glob("*.md") if "P(8)" in page.read_text(encoding="utf-8")]
    assert "probability" not in Path("report/tables/synthesis/runs.csv").read_text(encoding="utf-8")
    (verdict,) = run(grey, gates="target_probability >= 0.5").verdicts
    assert (verdict.status, "handwritten 8" in verdict.reason) == ("unmeasured", True)


def test_what_looks_like_a_digit():
    pictures, labels = mnist_digits()
    y, x = np.mgrid[-14:14, -14:14]
    shapes = [np.uint8(255) * (x**2 + y**2 < radius**2) for radius in (0, 7, 10)]
    others = [*shapes, data.camera(), data.coins(), data.text(), (data.shepp_logan_phantom() * 255).astype(np.uint8)]
    assert not any(looks_like_digit(np.dstack([grey] * 3)) for grey in others)
    assert all(looks_like_digit(np.dstack([eight] * 3)) for eight in pictures[labels == 8][-40:])


def test_the_default_is_clean_on_a_photograph_because_of_its_blur():
    results = run(data.chelsea()[100:164:2, 150:214:2], network="vgg16", steps=None, compare={"keep_noise": True})
    assert results.value("VGG-16, no blur", "ssim") < 0.7 < 0.95 < results.value("VGG-16", "ssim")
    assert results.value("VGG-16", "loss") < results.value("VGG-16, no blur", "loss")


def test_the_page_shows_the_pixels_that_were_measured():
    large = np.tile(COLOURS, (10, 10, 1))
    results = run(large, COLOURS, out="report")
    for column, zoom in enumerate((1, 5)):
        shown = np.asarray(Image.open(f"report/docs/assets/synthesis/shown-0-{column}.png"))
        measured = np.asarray(Image.open(f"report/data/synthesis/result-{column + 1}-method1-seed0-start1.png"))
        assert np.array_equal(shown, measured.repeat(zoom, 0).repeat(zoom, 1))
    assert [run["ssim"] for run in results.sections[0].details["shown"]] == [
        [m.value] for m in results.select(metric="ssim")
    ]


def test_the_explorer_holds_every_run_with_the_worst_first():
    results = run(np.stack([COLOURS, 255 - COLOURS]), starts=2, out="report", site=False)
    held = results.sections[0].samples["candidate"]
    assert (held.total, held.shown, held.withheld) == (4, 4, 0)
    assert [(held.views[key].sort, held.views[key].descending) for key in ("ssim", "loss")] == [
        ("SSIM", False),
        ("Feature loss", True),
    ]
    assert not [heading for heading in held.columns if "P(8)" in heading]


def test_a_compared_method_may_take_fewer_starts():
    results = run(COLOURS, starts=3, compare={"name": "once", "starts": 1})
    first, second = results.select(metric="ssim")
    assert second.value == pytest.approx(first.draws[0], abs=1e-3)
    assert (len(first.draws), second.standard_error) == (3, None)


def test_everything_but_the_time_repeats_for_a_seed(digit_file):
    def evidence():
        results = run(digit_file("eight.png"), compare="classifier", steps=5)
        section = results.sections[0]
        return [m for m in results.measurements if m.metric != "seconds"], section.details, section.files

    first = evidence()
    with without_cache():
        assert evidence() == first


def test_the_loss_stays_l1_whatever_is_descended():
    by_l1, by_mse = (run(COLOURS, distance=distance) for distance in ("l1", "mse"))
    assert by_mse.value("candidate", "initial_loss") == by_l1.value("candidate", "initial_loss")
    assert by_mse.value("candidate", "loss") != by_l1.value("candidate", "loss")


def test_unreadable_targets_are_counted_and_hold_a_gate():
    Path("set").mkdir()
    Image.fromarray(COLOURS).save("set/good.png")
    for name in ("set/bad.png", "broken.png"):
        Path(name).write_bytes(b"not a picture")
    results = run("set", "broken.png", seeds=[0, 1], gates="loss <= 100")
    assert next(results.select("set", "loss")).left_out == 1
    assert [verdict.status for verdict in results.verdicts] == ["review", "unmeasured", "review", "review"]
    assert [problem.sample for problem in results.sections[0].problems] == ["bad.png", "broken.png"]


def test_a_run_that_diverges_is_undefined_and_still_renders():
    results = run(COLOURS, optimizer="sgd", distance="mse", step_size=1e6, steps=40, out="report")
    assert "diverged" in next(results.select(metric="ssim")).reason
    assert "lower step_size" in Path("report/docs/synthesis.md").read_text(encoding="utf-8")


def test_the_answer_key_knows_that_a_pixel_loss_of_zero_proves_equality(cli):
    results = run(COLOURS, out="report", site=False)
    for variant in range(4):  # Each holds some of the exercises.
        assert cli("handout", "report", "--seed", variant).exit_code == 0
    text = "".join(path.read_text(encoding="utf-8") for path in Path("report").glob("answers-*.html"))
    assert "zero would prove equality" in text and "activations agree" not in text
    assert f"about {255 * 10 ** (-results.value('candidate', 'psnr') / 20):.0f} levels" in text


def test_sizes():
    large = np.tile(COLOURS, (20, 20, 1))
    shrunk = run(large).sections[0]
    assert shrunk.protocol["Target size"] == "256×205"
    assert "shrunk" in shrunk.cautions[0]
    assert run(torch.tensor(large).permute(2, 0, 1), size=10).sections[0].protocol["Target size"] == "10×8"


def test_the_command_can_turn_inversion_off(cli, digit_file):
    cli("synthesis", digit_file("eight.png"), "--network", "pixel", "--steps", 1, "--invert", "no", "--no-site")
    assert load_results(Path("report")).sections[0].protocol["Inverted targets"] == "none"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("missing.png", "does not exist"),
        ("broken.png", "broken.png: it is damaged"),
        ("tiny.png", "under the least side of 8"),
        ("many.npy", "limit of 1,000"),
        ("ok.png --network vgg", "'vgg19'"),
        ("ok.png --steps 0", "steps"),
        ("ok.png --network resnet18 --layer 10", "run from 1 to 9"),
        ("ok.png --network pixel --layer 1", "no layers"),
        ("ok.png --network siamese --weights ok.png", "takes no weights"),
        ("ok.png --network vgg16 --weights ok.png", "not a plain state dict"),
        ("ok.png --network vgg16 --weights ok.png --layer 31", "needs 32"),
        ("ok.png --network pixel --compare pixel", "two methods are called 'Pixels'"),
    ],
)
def test_bad_input_gets_one_message(cli, arguments, message):
    Image.fromarray(COLOURS).save("ok.png")
    Image.fromarray(COLOURS[:4]).save("tiny.png")
    Path("broken.png").write_bytes(b"not a picture")
    np.save("many.npy", np.zeros((1001, 8, 8), np.uint8))
    result = cli("synthesis", *arguments.split())
    assert (result.exit_code, message in result.output) == (2, True), result.output
    assert not Path("report").exists()
