"""The reverse process: its settings, noise levels, guidance rules and step."""
