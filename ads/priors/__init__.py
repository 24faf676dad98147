"""What a signal looks like."""
