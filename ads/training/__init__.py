"""Making priors."""
