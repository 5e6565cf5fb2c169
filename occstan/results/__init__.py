"""From draws to answers: effects, diagnostics, predictions, comparison and saving."""
