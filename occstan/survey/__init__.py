"""The checked survey: species, units and visits. No file handling."""
