"""From options and arrays to a result: the plan, `run` and `Acquisition`."""
