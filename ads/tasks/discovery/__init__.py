"""Target discovery: spend the budget on the cells that hold targets."""
