"""What the models are called in sentences, tables and figures."""

MODEL_LABELS = {"ssom": "SSOM", "msom": "MSOM", "hybrid": "Hybrid", "grouped": "MSOM by group"}
