"""What the models are called in sentences, tables and figures."""


class _Labels(dict[str, str]):
    def __missing__(self, label: str) -> str:
        return label  # A label that the user gave a fit stands as it is.


MODEL_LABELS = _Labels(ssom="SSOM", msom="MSOM", hybrid="Hybrid", grouped="MSOM by group")
