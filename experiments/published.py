"""The figures of Nolan et al., "Active Diffusion Subsampling", as published.

Table 1's cell for ADS at 8 columns is from the paper's discussion. Its cell at 16 columns was
illegible in our copy, and is left out.
"""

import csv
from pathlib import Path


def published(metric: str, measure: str) -> dict[str, dict[int, str]]:
    """Each method's figure at each budget, with its standard error where one is given."""
    figures: dict[str, dict[int, str]] = {}
    with open(Path(__file__).with_suffix(".csv"), newline="") as file:
        for line in csv.DictReader(file):
            if (line["metric"], line["measure"]) == (metric, measure):
                error = f" ({line['standard_error']})" if line["standard_error"] else ""
                figures.setdefault(line["method"], {})[int(line["budget"])] = line["mean"] + error
    return figures
