"""From draws to tidy frames."""
