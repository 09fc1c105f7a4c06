import numpy as np

from reportgen.inputs.image_sets import open_images


def measure(settings, recorder):
    for index, candidate in enumerate(settings.candidates):
        for source in candidate.path:
            means = np.array([sample.read().pixels.mean() for sample in open_images(source)])
            recorder.share(candidate.name, "lit", (means >= settings.level).sum(), len(means))
        recorder.arrays(f"means-{index}", means=means)
        recorder.table(f"means-{index}", f"Mean pixels of {candidate.name}", {"mean": means})
    recorder.protocol["Level"] = f"{settings.level:g}"
