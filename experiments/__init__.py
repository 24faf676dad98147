"""The experiments. Run each from the checkout: python -m experiments.NAME --help."""
