from reportgen.suites.drawing import Chart, legend_below, new_figure, short


def draw(saved):
    figure, axes = new_figure()
    for index, candidate in enumerate(saved.section.candidates):
        axes.ecdf(saved.arrays(f"means-{index}")["means"], label=short(candidate.name))
    axes.set(xlabel="Mean pixel", ylabel="Share of pictures below")
    legend_below(figure)
    yield Chart("overview", figure, "Cumulative distribution of brightness", "Further right is brighter.")
