"""Downloading and loading diffusers pipelines, and drawing seeded pictures from them."""

import functools
import inspect
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from packaging.version import Version
from safetensors import SafetensorError

from reportgen.core.cache import Arrays
from reportgen.core.errors import InputError, import_optional, suggest
from reportgen.core.progress import log, quiet
from reportgen.networks.batches import AdaptiveBatches
from reportgen.networks.diffusion_files import PipelineFiles
from reportgen.networks.diffusion_lora import Lora, apply_lora
from reportgen.networks.hub_access import refusal
from reportgen.networks.unreachable import UnreachableError, check_hub_answers
from reportgen.networks.weights import WeightsUnavailableError

SCHEDULERS = {
    "ddim": "DDIMScheduler",
    "ddpm": "DDPMScheduler",
    "pndm": "PNDMScheduler",
    "dpm-solver": "DPMSolverMultistepScheduler",
    "euler": "EulerDiscreteScheduler",
    "unipc": "UniPCMultistepScheduler",
}
UNREADABLE = {"nan": "the pipeline gave NaN pixels", "blanked": "the pipeline's safety checker blanked it"}
"""The masks that come with a batch of pictures, and what each means."""
_LEAST_DIFFUSERS = "0.40"
_LOCAL_SAFETENSORS = {"use_safetensors": True, "local_files_only": True}


def _diffusers() -> Any:
    diffusers = import_optional("diffusers", "sampling from a pipeline")
    # Earlier ones run Python code that they find in a pipeline, or take a half-downloaded one for whole.
    if Version(diffusers.__version__) < Version(_LEAST_DIFFUSERS):
        raise InputError(f"sampling needs diffusers {_LEAST_DIFFUSERS} or later: pip install --upgrade diffusers")
    return diffusers


def pipeline_folder(repository: str, revision: str | None = None) -> Path:
    """The pipeline's files. A whole copy on this machine is used without asking the network."""
    diffusers = _diffusers()
    download = quiet(diffusers)(functools.partial(diffusers.DiffusionPipeline.download, revision=revision))
    try:
        folder = Path(download(repository, local_files_only=True))
        # An interrupted download leaves a folder in which some model lacks its weights.
        if (models := list(folder.rglob("config.json"))) and all(any(m.parent.glob("*.safetensors")) for m in models):
            return folder
    except (OSError, ValueError):
        log.info("Downloading %s", repository)
    try:
        check_hub_answers(repository, "model_index.json")
        return Path(download(repository, use_safetensors=True))
    except Exception as error:  # The hub client passes on its HTTP library's errors.
        cause = error if isinstance(error, UnreachableError) else type(error).__name__
        raise WeightsUnavailableError(
            refusal(repository, error)
            or f"cannot download safetensors weights of {repository} ({cause}); "
            "save the pipeline elsewhere and name its folder under 'folder'"
        ) from error


def _load_networks(files: PipelineFiles, dtype: Any) -> dict[str, Any]:
    """Loaded with the pipeline, a network whose file lacks some tensors would get random ones."""
    networks = {}
    for name, network in files.networks.items():
        if network.library in ("diffusers", "transformers"):
            library = import_optional(network.library, "sampling from this pipeline")
            variant = files.variant if network.weight_files(files.variant) else None
            with quiet(library):
                networks[name], loading = getattr(library, network.class_name).from_pretrained(
                    network.folder, variant=variant, dtype=dtype, output_loading_info=True, **_LOCAL_SAFETENSORS
                )
            if missing := loading["missing_keys"]:
                raise InputError(f"the weights in {network.folder} lack {len(missing)} tensors, such as {min(missing)}")
    return networks


def _load(files: PipelineFiles, device: str, dtype: Any, lora: Lora | None) -> Any:
    import torch

    diffusers = _diffusers()
    if lora:
        import_optional("peft", "applying a LoRA")
    try:
        with quiet(diffusers):
            index = diffusers.DiffusionPipeline.load_config(files.folder)
            absent = {name: None for name, entry in index.items() if entry == [None, None]}
            pipeline = diffusers.DiffusionPipeline.from_pretrained(
                files.folder, variant=files.variant, **absent, **_load_networks(files, dtype), **_LOCAL_SAFETENSORS
            )
            for component in pipeline.components.values():
                # Those that loaded in the type keep their delicate layers in float32.
                if isinstance(component, torch.nn.Module) and getattr(component, "dtype", None) != dtype:
                    component.to(dtype)
            if lora:
                apply_lora(pipeline, lora)
            pipeline.to(device)
        for name, component in pipeline.components.items():
            if isinstance(component, torch.nn.Module):
                if name not in files.networks:
                    raise InputError(f"{files.folder} takes its {name} from elsewhere; save the whole pipeline there")
                for tensor in chain(component.parameters(), component.buffers()):
                    tensor.data = tensor.data.clone()  # A mapped file could still change under the network.
    except (OSError, ValueError, AttributeError, RuntimeError, SafetensorError) as error:
        raise InputError(f"cannot load {files.folder} as a diffusers pipeline: {error}") from error
    finally:
        files.watch.check()
    pipeline.set_progress_bar_config(disable=True)
    return pipeline


def _usable_schedulers(pipeline: Any) -> list[str]:
    """Those of SCHEDULERS that can take the place of the pipeline's own."""
    diffusers, own = _diffusers(), getattr(pipeline, "scheduler", None)
    classes = getattr(own, "compatibles", [])
    if own is not None and own.config.get("use_flow_sigmas"):
        classes = [found for found in classes if "use_flow_sigmas" in inspect.signature(found).parameters]
    names = list(SCHEDULERS)
    if "prompt" not in inspect.signature(pipeline.__call__).parameters:
        # Unconditional pipelines neither scale their noise for Euler nor call the others in the way that they need.
        names = ["ddim"] if isinstance(pipeline, diffusers.DDIMPipeline) else ["ddim", "ddpm", "dpm-solver"]
    return [name for name in names if getattr(diffusers, SCHEDULERS[name]) in classes]


def _has_unfit_scheduler(pipeline: Any) -> bool:
    """diffusers saves and runs any pair, and gives noise for these."""
    diffusers, own = _diffusers(), getattr(pipeline, "scheduler", None)
    if own is None:
        return False
    if isinstance(pipeline, diffusers.DDPMPipeline | diffusers.DiTPipeline):
        return getattr(own, "init_noise_sigma", 1) != 1
    declared = inspect.signature(type(pipeline)).parameters["scheduler"].annotation
    follows_noise_schedule = diffusers.DDIMScheduler in own.compatibles and not own.config.get("use_flow_sigmas")
    return declared is diffusers.FlowMatchEulerDiscreteScheduler and follows_noise_schedule


def _set_scheduler(pipeline: Any, name: str | None) -> None:
    kind = type(pipeline).__name__
    if name:
        if name not in (usable := _usable_schedulers(pipeline)):
            advice = f"use {' or '.join(usable)}" if usable else "leave 'scheduler' out to use its own"
            raise InputError(f"{kind} does not work with the {name} scheduler; {advice}")
        pipeline.scheduler = getattr(_diffusers(), SCHEDULERS[name]).from_config(pipeline.scheduler.config)
    if _has_unfit_scheduler(pipeline):
        raise InputError(f"{kind} does not work with the {type(pipeline.scheduler).__name__} scheduler")


def _check_options(pipeline: Any, options: dict[str, Any]) -> None:
    kind, accepted = type(pipeline).__name__, inspect.signature(pipeline.__call__).parameters
    for key in options:
        if key in ("width", "height") and key not in accepted:
            raise InputError(f"{kind} takes no 'size': it draws only the size that it was trained at")
        if key not in accepted:
            raise InputError(f"{kind} takes no '{key}'; {suggest(key, accepted)}")
    if "negative_prompt" in options and "true_cfg_scale" in accepted and accepted["true_cfg_scale"].default <= 1:
        raise InputError(f"{kind} would pass over 'negative_prompt', since it runs without classifier-free guidance")


@contextmanager
def _keywords_added(owner: Any, method: str, **keywords: Any) -> Iterator[None]:
    """For what a pipeline does not pass on to its own parts."""
    plain = getattr(owner, method)
    setattr(owner, method, functools.partial(plain, **keywords))
    try:
        yield
    finally:
        setattr(owner, method, plain)


def _call(pipeline: Any, seeds: list[int], prompts: list[str], labels: list[int], options: dict[str, Any]) -> Any:
    import torch

    accepted = inspect.signature(pipeline.__call__).parameters
    # A generator for each picture, on the CPU: the noise is the same at any batch size and on any device.
    generators = [torch.Generator().manual_seed(seed) for seed in seeds]
    keywords = options | {"generator": generators}
    if prompts:
        keywords["prompt"] = prompts
    elif "batch_size" in accepted:
        keywords["batch_size"] = len(seeds)
    if "negative_prompt" in options:
        keywords["negative_prompt"] = [options["negative_prompt"]] * len(seeds)
    with ExitStack() as stack:
        if labels and "class_labels" in accepted:
            keywords["class_labels"] = labels
        elif labels:
            as_tensor = torch.tensor(labels, device=pipeline.device)
            stack.enter_context(_keywords_added(pipeline.unet, "forward", class_labels=as_tensor))
        is_dit = isinstance(pipeline, _diffusers().DiTPipeline)
        if is_dit and "generator" in inspect.signature(pipeline.scheduler.step).parameters:
            # It would draw each step's noise unseeded. With guidance, it steps two copies of the batch.
            copies = 2 if options.get("guidance_scale", accepted["guidance_scale"].default) > 1 else 1
            stack.enter_context(_keywords_added(pipeline.scheduler, "step", generator=generators * copies))
        return pipeline(**keywords)


def open_pipeline(
    files: PipelineFiles,
    scheduler: str | None,
    device: str,
    options: dict[str, Any],
    dtype: str | None = None,
    lora: Lora | None = None,
) -> Callable[[Sequence[int], Sequence[str], Sequence[int]], Arrays]:
    """A function from each picture's seed (and prompt or class) to uint8 NHWC `pictures` and the UNREADABLE masks."""
    import torch

    diffusers, pipeline = _diffusers(), _load(files, device, getattr(torch, dtype or "float32"), lora)
    kind = type(pipeline).__name__
    _check_options(pipeline, options)
    _set_scheduler(pipeline, scheduler)
    options = options | {"output_type": "pt" if dtype == "bfloat16" else "np"}  # NumPy has no bfloat16.
    batches = AdaptiveBatches(sys.maxsize, f"{device} has too little free memory to sample; use --device cpu")

    def draw_batch(seeds: list[int], prompts: list[str], labels: list[int]) -> Arrays:
        try:
            with quiet(diffusers):
                output = _call(pipeline, seeds, prompts, labels, options)
        except ValueError as error:
            raise InputError(f"{kind} cannot sample with these settings: {error}") from error
        images = output.images
        images = images.float().permute(0, 2, 3, 1).cpu().numpy() if torch.is_tensor(images) else np.float32(images)
        height, width = images.shape[1:3]
        if (options.get("width", width), options.get("height", height)) != (width, height):
            raise InputError(f"{kind} cannot draw that 'size', and gave {width}x{height} instead")
        is_finite = np.isfinite(images)
        return {
            "pictures": np.rint(np.where(is_finite, images, 0) * 255).astype(np.uint8),
            "nan": ~is_finite.reshape(len(is_finite), -1).all(axis=1),
            "blanked": np.array(getattr(output, "nsfw_content_detected", None) or [False] * len(seeds), bool),
        }

    def draw(seeds: Sequence[int], prompts: Sequence[str] = (), labels: Sequence[int] = ()) -> Arrays:
        if bool(prompts) != ("prompt" in inspect.signature(pipeline.__call__).parameters):
            raise InputError(f"{kind} {'takes no' if prompts else 'needs'} 'prompts'")

        def draw_rows(rows: Sequence[int]) -> Arrays:
            return draw_batch(
                [seeds[row] for row in rows],
                [prompts[row] for row in rows if prompts],
                [labels[row] for row in rows if labels],
            )

        parts = list(batches.map(draw_rows, range(len(seeds))))
        return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}

    return draw
