"""A comparison as one HTML page that needs no other file, and the masks to go with it."""

import base64
from html import escape
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from ads.acquire.result import Result
from ads.cli.files.inputs import Images, counted, resizing
from ads.cli.files.resuming import Runner
from ads.io.plots import as_png, as_rgb, display_range, measured_view, show
from ads.io.report import Report, printable
from ads.io.results import costs, write_arrays, write_summary
from ads.priors.base import Prior
from ads.tasks.comparison.curves import Comparison, compare

PAGE = "report.html"
EXAMPLES = 4
STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2430; background: white;
       max-width: 58rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
img { max-width: 100% } div { overflow-x: auto; overflow-wrap: normal }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .8rem; text-align: right; border-bottom: 1px solid #d5dae1 }
"""


def compare_images(
    runner: Runner, images: Images, report: Report, page: bool, **options: Any
) -> str:
    """Write the arrays, the best fixed masks and any page. Returns the conclusion."""
    folder, names = runner.folder, images.names
    folder.reserve([PAGE] * page + [file.name for file in folder.path.glob("best-mask-*.png")])

    def run(prior: Prior, stack: np.ndarray, **given: Any) -> Result:
        return runner.images(stack, progress=False, **given).result

    comparison = compare(runner.prior, images.stack, progress=True, runner=run, **options)
    results = [result for row in comparison.results.values() for result in row]
    summary = costs(
        comparison.results[comparison.policy][-1], [names[i] for i in comparison.indices]
    )
    summary |= {
        name: sum(getattr(r, name) for r in results) for name in ("seconds", "compile_seconds")
    }
    arrays = {
        metric: np.stack([comparison.scores(name, metric).T for name in comparison.results], 1)
        for metric in ("mae", "psnr", "ssim")
    }
    arrays |= {
        "policies": np.array(list(comparison.results)),
        "budgets": np.array(comparison.budgets),
    }
    write_arrays(folder, arrays)
    for budget in comparison.budgets:
        with folder.writing(f"best-mask-{budget}.png") as partial:
            Image.fromarray(comparison.best_mask(budget).astype(np.uint8) * 255).save(partial)
    resized, phrase = resizing(images.sizes, results[0].mean.shape[1:3])
    if page:
        folder.write(PAGE, printable(_page(comparison, phrase)).encode())
    write_summary(
        folder, summary | resized | {"metrics": comparison.verdicts()} | report.described()
    )
    inputs = counted(len(comparison.indices), "held-out " * comparison.unseen + "input")
    judged = f"Judged on {inputs}{phrase.rstrip(',')}."
    return f"{conclusion(comparison)} {judged} Written to {folder.path / (PAGE * page)}"


def conclusion(comparison: Comparison) -> str:
    verdicts, alone = comparison.verdicts(), len(comparison.indices) < 2
    won = [row for row in verdicts if row["gain"] > 2 * row["gain_error"]]
    saved = [1 - row["matching_budget"] / row["budget"] for row in won if row["matching_budget"]]
    line = "On this one signal, which shows little of others, active" if alone else "Active"
    if won:
        line += f" sampling beats the best fixed mask at {len(won)} of {len(verdicts)} budgets."
    else:
        line += " sampling does not clearly beat the best fixed mask at any of these budgets."
    line += f" It needs up to {max(saved, default=0):.0%} fewer measurements." * bool(saved)
    if comparison.best_classical:
        wins = sum(row["classical_gain"] > 2 * row["classical_gain_error"] for row in verdicts)
        line += f" It clearly beats the best method without a prior at {wins} of {len(verdicts)}."
    return line


def _examples(comparison: Comparison, at: int) -> Figure:
    count = min(EXAMPLES, len(comparison.indices))
    figure = Figure(figsize=(10, 2 * count + 0.3), layout="constrained")
    for i, axes in enumerate(figure.subplots(count, 5, squeeze=False)):
        panels = {}
        for title, name in (("Active", comparison.policy), ("Fixed", comparison.best_fixed[at])):
            one = comparison.results[name][at][i]
            assert one.target is not None
            span, kspace = display_range(one), one.magnitude is not None
            panels["Target"] = as_rgb(one.target, span)
            panels[f"{title}: measured"] = measured_view(one.image, one.mask, span, kspace)
            panels[f"{title}: reconstruction"] = as_rgb(one.image, span)
        for ax, (title, panel) in zip(axes, panels.items(), strict=True):
            show(ax, panel, "" if i else title)
    return figure


def _masks(comparison: Comparison) -> Figure:
    figure = Figure(figsize=(10, 5), layout="constrained")
    axes = figure.subplots(2, len(comparison.budgets), squeeze=False)
    for at, budget in enumerate(comparison.budgets):
        share = comparison.results[comparison.policy][at].mask.mean(0)
        drawn = show(axes[0, at], share, f"Active, {budget}", 1)
        show(
            axes[1, at],
            comparison.best_mask(budget) * 1.0,
            f"{comparison.best_fixed[at]}, {budget}",
            1,
        )
    if len(share) > 1:
        figure.colorbar(drawn, ax=axes, shrink=0.6, label="Share of signals")
    return figure


def _page(comparison: Comparison, resized: str) -> str:
    settings, middle = (
        comparison.results[comparison.policy][0].settings,
        len(comparison.budgets) // 2,
    )
    origin = (
        "They are the prior's validation signals, which it was not trained on."
        if comparison.unseen
        else "If the prior was trained on them, every error is too low."
    )
    parts = [
        f"<h1>Active sampling with {escape(settings['prior'])}</h1>",
        f"<p><strong>{conclusion(comparison)}</strong></p>",
        f"<p>Simulated measurements of {escape(settings['measure'])} on {len(comparison.indices)} "
        f"signals{resized.rstrip(',')}. {origin} Every policy has the same prior and sampler, "
        "but for those named with an interpolation, which have none. Any greedy mask is "
        "optimised on other signals. Errors are in the data's units, with standard errors.</p>",
        "<h2>Error against budget</h2>",
        _picture(comparison.figure(), "Error against budget for each policy"),
        "<h2>Measurements saved</h2>",
        _table(comparison.verdicts()),
        "<p>A win is a gain of over two standard errors. The matching budget is where active "
        "sampling reaches the fixed mask's error, interpolated between the budgets run.</p>",
        f"<h2>Examples at {comparison.budgets[middle]} measurements</h2>",
        _picture(_examples(comparison, middle), "Targets, masks and reconstructions"),
        "<h2>Where they measure</h2>",
        _picture(_masks(comparison), "How often each place is measured"),
        "<p>For an instrument that cannot adapt, each best fixed mask is saved beside this page as "
        "<code>best-mask-BUDGET.png</code>, which <code>ads run --mask</code> takes.</p>",
    ]
    return (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>Active sampling report</title><style>{STYLE}</style>\n"
        + "\n".join(parts)
        + "\n</html>\n"
    )


def _table(verdicts: list[dict[str, Any]]) -> str:
    rows = [
        [
            "Budget",
            "Active error",
            "Best fixed mask",
            "Its error",
            "Gain",
            "Matching budget",
            "Saved",
        ]
    ]
    for row in verdicts:
        matching = row["matching_budget"]
        outside = "lower" if row["gain"] > 0 else "higher"
        rows.append(
            [str(row["budget"]), f"{row['mae']:.4g}", row["best_fixed"], f"{row['fixed_mae']:.4g}"]
            + [f"{row['gain']:.3g} ({row['gain_error']:.2g})", str(matching or outside)]
            + [f"{1 - matching / row['budget']:.0%}" if matching else ""]
        )
    lines = [
        "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row)
        for row, tag in zip(rows, ["th"] + ["td"] * len(verdicts), strict=True)
    ]
    return "<div><table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table></div>"


def _picture(figure: Figure, meaning: str) -> str:
    data = base64.b64encode(as_png(figure, 110)).decode()
    return f'<img alt="{meaning}" src="data:image/png;base64,{data}">'
