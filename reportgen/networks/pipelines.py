"""Diffusers pipelines: finding their weights, and drawing seeded pictures from them."""

import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from reportgen.core.errors import InputError, import_optional, suggest
from reportgen.core.progress import log
from reportgen.networks.weights import Weights, WeightsUnavailableError

SCHEDULERS = {
    "ddim": "DDIMScheduler",
    "ddpm": "DDPMScheduler",
    "pndm": "PNDMScheduler",
    "dpm-solver": "DPMSolverMultistepScheduler",
    "euler": "EulerDiscreteScheduler",
    "unipc": "UniPCMultistepScheduler",
}


def _diffusers() -> Any:
    diffusers = import_optional("diffusers", "sampling from a pipeline")
    diffusers.logging.set_verbosity_error()
    diffusers.logging.disable_progress_bar()
    return diffusers


def pipeline_folder(repository: str) -> Path:
    """The pipeline's files. A whole copy on this machine is used without asking the network."""
    download = _diffusers().DiffusionPipeline.download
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


def pipeline_weights(folder: Path, name: str) -> list[Weights]:
    files = sorted(folder.rglob("*.safetensors"))
    return [Weights.at(path, f"{name}/{path.relative_to(folder).as_posix()}", name) for path in files]


def open_pipeline(
    folder: Path, scheduler: str | None, device: str, options: dict[str, Any]
) -> Callable[[Sequence[int], Sequence[str]], np.ndarray]:
    """A function from a seed (and a prompt) for each picture to uint8 NHWC pictures."""
    import torch

    diffusers = _diffusers()
    try:
        pipeline = diffusers.DiffusionPipeline.from_pretrained(folder, use_safetensors=True, local_files_only=True).to(
            device
        )
    except (OSError, ValueError) as error:
        raise InputError(f"{folder} is not a diffusers pipeline with safetensors weights: {error}") from error
    pipeline.set_progress_bar_config(disable=True)
    if scheduler:
        pipeline.scheduler = getattr(diffusers, SCHEDULERS[scheduler]).from_config(pipeline.scheduler.config)
    accepted = inspect.signature(pipeline.__call__).parameters
    for key in options:
        if key not in accepted:
            raise InputError(f"{type(pipeline).__name__} takes no '{key}'; {suggest(key, accepted)}")
    # Unconditional pipelines neither scale their noise for Euler nor call the other two in the way that they need.
    if scheduler in ("euler", "pndm", "unipc") and "prompt" not in accepted:
        raise InputError(
            f"{type(pipeline).__name__} does not work with the {scheduler} scheduler; use ddim or dpm-solver"
        )

    def draw(seeds: Sequence[int], prompts: Sequence[str]) -> np.ndarray:
        if bool(prompts) != ("prompt" in accepted):
            raise InputError(f"{type(pipeline).__name__} {'takes no' if prompts else 'needs'} 'prompts'")
        # A generator for each picture, on the CPU: the noise is the same at any batch size and on any device.
        generators = [torch.Generator().manual_seed(seed) for seed in seeds]
        subject = {"prompt": list(prompts)} if prompts else {"batch_size": len(seeds)}
        try:
            pictures = pipeline(**subject, **options, generator=generators, output_type="np").images
        except torch.OutOfMemoryError as error:
            if len(seeds) == 1:
                raise InputError(f"{device} has too little free memory to sample; use --device cpu") from error
            pictures = None  # The failed attempt's memory is freed only once the error is gone.
        if pictures is None:
            halves = slice(len(seeds) // 2), slice(len(seeds) // 2, None)
            return np.concatenate([draw(seeds[half], prompts[half]) for half in halves])
        if not np.isfinite(pictures).all():
            raise InputError(f"{type(pipeline).__name__} gave NaN pixels with these settings")
        return np.rint(pictures * 255).astype(np.uint8)

    return draw
