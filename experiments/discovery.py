"""Success rates of the search policies, and DiffATD's alpha ablation.

The data sets of the DiffATD paper cannot be had; these stand in for them. --data and --targets,
with --prior, run the same experiment on your own images and masks.
"""

from argparse import Namespace
from collections.abc import Sequence
from typing import Any

import numpy as np

import ads
from ads.errors import require
from experiments.evaluation import SWEPT, Row, costs, evaluate, launch, loaded, parser_for
from experiments.sweep import Arrays

AERIAL, TUMOURS = "dubai_aerial/dubai_aerial.npz", "lgg_flair/lgg_flair.npz"
VEGETATION = 4
# Each task's prior, cell and budgets.
TASKS = {
    "buildings": ("aerial", 4, (32, 64)),
    "vegetation": ("aerial", 4, (32, 64)),
    "tumours": ("models/brain-tumour", 4, (16, 32, 64)),
    "strokes": ("mnist", 2, (32, 64)),
}
# These never look at the particles, so the least sampler gives them the same picks.
BLIND = dict.fromkeys(("neighbour", "random", "oracle"), {"steps": 2, "particles": 1})
METHODS: dict[str, dict[str, Any]] = {
    **{
        name: {"policy": name}
        for name in ("joint", "diffatd", "max-ent", "greedy", "ucb", "epsilon-greedy")
    },
    **{name: {"policy": name, **least} for name, least in BLIND.items()},
    **{f"diffatd, alpha {alpha}": {"policy": "diffatd", "alpha": alpha} for alpha in (0.2, 5)},
}
SIZES: dict[str, dict[str, Any]] = {"quick": {"count": 4}, "full": {}}


def scenes(task: str, arguments: Namespace) -> np.ndarray:
    """Test images that hold a target, each with its mask as a last channel."""
    from ads.io.masks import read_masks
    from ads.io.read import read_sources
    from experiments.data import evenly, load_images, local_array

    if task == "own":
        require(arguments.targets and arguments.prior, "--data needs --targets and --prior")
        images = load_images("", "test", arguments.data)
        masks = read_masks(
            [arguments.targets], arguments.target_class, list(read_sources([arguments.data]))
        )
        require(masks.shape == images.shape[:3], "each image needs a mask of its own size")
    elif task == "strokes":
        images = load_images("mnist", "test", None, 500)
        masks = images[..., 0] > 127
    elif task == "tumours":
        images, masks = local_array(TUMOURS, "test")[..., None], local_array(TUMOURS, "test_mask")
    else:
        images, masks = local_array(AERIAL, "test"), local_array(AERIAL, "test_mask")
        masks = masks if task == "buildings" else local_array(AERIAL, "test_label") == VEGETATION
    joined = np.concatenate([images, masks[..., None].astype(images.dtype)], -1)
    return evenly(joined[masks.any((1, 2))], arguments.count)


def score_search(row: Row, joined: np.ndarray, seeds: list[int]) -> Arrays:
    cell = int(row.measure.removeprefix("boxes:"))
    images, masks = joined[..., :-1], joined[..., -1]
    result = ads.discover(
        loaded(row.prior), images, masks, cell, row.budget, seed=seeds, **row.options
    )
    return {"success": result.success} | costs(result)


def experiment(arguments: Namespace) -> None:
    from matplotlib.figure import Figure

    from ads.io.plots import save_figure
    from experiments import report

    own = {"own": (arguments.prior, arguments.cell, (32, 64))}
    tasks = own if arguments.data else {name: TASKS[name] for name in arguments.tasks}
    figure = Figure(figsize=(4.6 * len(tasks), 4.2), layout="constrained")
    parts = ["# Success rate", "Mean (standard error), over test scenes that hold a target."]
    for ax, (task, (prior, cell, budgets)) in zip(
        figure.subplots(1, len(tasks), squeeze=False)[0], tasks.items(), strict=True
    ):
        rows = [
            Row(method, f"boxes:{cell}", budget, prior, score_search, options)
            for method, options in METHODS.items()
            for budget in arguments.budgets or budgets
        ]
        scores = evaluate(rows, scenes(task, arguments), arguments, task)
        report.write_csv(arguments.out / f"{task}.csv", scores)
        parts += [f"## {task.capitalize()}", report.by_budget(scores, "success", 3)]
        report.plot_curves(
            ax, [s for s in scores if "alpha" not in s[0].method] or scores, "success"
        )
        ax.set(title=task.capitalize(), xlabel="Cells measured", ylabel="Success rate", ylim=(0, 1))
    figure.axes[0].legend(fontsize=7, ncols=2)
    save_figure(figure, arguments.out / "success.png")
    report.write_markdown(arguments.out / "table.md", parts)


def main(argv: Sequence[str] | None = None) -> None:
    parser = parser_for("discovery", __doc__, SWEPT)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--budgets", nargs="+", type=int)
    parser.add_argument("--targets", help="the masks of --data")
    parser.add_argument("--class", dest="target_class", help="the target's label, or #rrggbb")
    parser.add_argument("--prior", help="the prior for --data")
    parser.add_argument("--cell", type=int, default=4, help="the cell for --data")
    launch(parser, experiment, SIZES, argv)


if __name__ == "__main__":
    main()
