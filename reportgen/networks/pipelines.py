"""Diffusers pipelines: finding their weights, and drawing seeded pictures from them."""

import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from packaging.version import Version

from reportgen.core.cache import Arrays
from reportgen.core.errors import InputError, import_optional, suggest
from reportgen.core.progress import log, quiet
from reportgen.inputs.sources import list_files
from reportgen.networks.weights import Weights, WeightsUnavailableError

SCHEDULERS = {
    "ddim": "DDIMScheduler",
    "ddpm": "DDPMScheduler",
    "pndm": "PNDMScheduler",
    "dpm-solver": "DPMSolverMultistepScheduler",
    "euler": "EulerDiscreteScheduler",
    "unipc": "UniPCMultistepScheduler",
}
_LEAST_DIFFUSERS = "0.40"


def _diffusers() -> Any:
    diffusers = import_optional("diffusers", "sampling from a pipeline")
    # Earlier ones run Python code that they find in a pipeline, or take a half-downloaded one for whole.
    if Version(diffusers.__version__) < Version(_LEAST_DIFFUSERS):
        raise InputError(f"sampling needs diffusers {_LEAST_DIFFUSERS} or later: pip install --upgrade diffusers")
    return diffusers


def pipeline_folder(repository: str) -> Path:
    """The pipeline's files. A whole copy on this machine is used without asking the network."""
    diffusers = _diffusers()
    download = quiet(diffusers)(diffusers.DiffusionPipeline.download)
    try:
        folder = Path(download(repository, local_files_only=True))
        # An interrupted download leaves a folder in which some model lacks its weights.
        if (models := list(folder.rglob("config.json"))) and all(any(m.parent.glob("*.safetensors")) for m in models):
            return folder
    except (OSError, ValueError):
        log.info("Downloading %s", repository)
    try:
        return Path(download(repository, use_safetensors=True))
    except Exception as error:  # The hub client passes on its HTTP library's errors.
        raise WeightsUnavailableError(
            f"cannot download safetensors weights of {repository} ({type(error).__name__}); "
            "save the pipeline elsewhere and name its folder under 'folder'"
        ) from error


def pipeline_files(folder: Path, suffix: str) -> list[str]:
    """As diffusers finds them: a component may be a link to a folder."""
    return [name for name in list_files(folder) if name.endswith(suffix)]


def pipeline_weights(folder: Path, name: str) -> list[Weights]:
    return [Weights.at(folder / file, f"{name}/{file}", name) for file in pipeline_files(folder, ".safetensors")]


def _load(folder: Path, device: str) -> Any:
    import torch

    diffusers = _diffusers()
    variant = "fp16" if all(".fp16" in name for name in pipeline_files(folder, ".safetensors")) else None
    options = {"use_safetensors": True, "local_files_only": True, "variant": variant}
    try:
        with quiet(diffusers):
            # Without a type, a pipeline saved in half precision loads some components so and others not.
            pipeline = diffusers.DiffusionPipeline.from_pretrained(folder, **options).to(device, torch.float32)
    except (OSError, ValueError, AttributeError) as error:
        raise InputError(f"{folder} is not a diffusers pipeline with safetensors weights: {error}") from error
    pipeline.set_progress_bar_config(disable=True)
    return pipeline


def open_pipeline(
    folder: Path, scheduler: str | None, device: str, options: dict[str, Any]
) -> Callable[[Sequence[int], Sequence[str]], Arrays]:
    """A function from a seed (and a prompt) for each picture to uint8 NHWC `pictures`, and which were `blanked`."""
    import torch

    diffusers, pipeline = _diffusers(), _load(folder, device)
    kind, accepted = type(pipeline).__name__, inspect.signature(pipeline.__call__).parameters
    for key in options:
        if key not in accepted:
            raise InputError(f"{kind} takes no '{key}'; {suggest(key, accepted)}")
    if scheduler:
        # Unconditional pipelines neither scale their noise for Euler nor call the others in the way that they need.
        unconditional = ["ddim"] if kind == "DDIMPipeline" else ["ddim", "ddpm", "dpm-solver"]
        if "prompt" not in accepted and scheduler not in unconditional:
            raise InputError(f"{kind} does not work with the {scheduler} scheduler; use {' or '.join(unconditional)}")
        pipeline.scheduler = getattr(diffusers, SCHEDULERS[scheduler]).from_config(pipeline.scheduler.config)

    def draw(seeds: Sequence[int], prompts: Sequence[str]) -> Arrays:
        if bool(prompts) != ("prompt" in accepted):
            raise InputError(f"{kind} {'takes no' if prompts else 'needs'} 'prompts'")
        # A generator for each picture, on the CPU: the noise is the same at any batch size and on any device.
        generators = [torch.Generator().manual_seed(seed) for seed in seeds]
        subject = {"prompt": list(prompts)} if prompts else {"batch_size": len(seeds)}
        try:
            with quiet(diffusers):
                output = pipeline(**subject, **options, generator=generators, output_type="np")
        except torch.OutOfMemoryError as error:
            if len(seeds) == 1:
                raise InputError(f"{device} has too little free memory to sample; use --device cpu") from error
            output = None  # The failed attempt's memory is freed only once the error is gone.
        if output is None:
            middle = len(seeds) // 2
            first, second = draw(seeds[:middle], prompts[:middle]), draw(seeds[middle:], prompts[middle:])
            return {key: np.concatenate([first[key], second[key]]) for key in first}
        if not np.isfinite(output.images).all():
            raise InputError(f"{kind} gave NaN pixels with these settings")
        blanked = np.array(getattr(output, "nsfw_content_detected", None) or [False] * len(seeds), bool)
        return {"pictures": np.rint(output.images * 255).astype(np.uint8), "blanked": blanked}

    return draw
