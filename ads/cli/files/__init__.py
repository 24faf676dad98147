"""What each command does between its input files and its folder of results."""
