"""From tidy frames to sentences, figures and pages. No statistics are computed here."""
