"""Classifiers such as BirdNET name only the sound file, whose path holds the place and the time."""

from occstan.readers.cells import Table, categorical
from occstan.readers.columns import spare_columns

# As recorders name them: folder/SMA01_20240501_053000.wav
RECORDING = (
    r"(?i)(?:([^/\\]+)[/\\])?(?:([^/\\]*?)[-_$])?"
    r"([0-9]{4})([0-9]{2})([0-9]{2})[-_$T]([0-9]{2})([0-9]{2})([0-9]{2})[^/\\]*\.(?:wav|flac|mp3)$"
)


def with_recordings(table: Table) -> Table:
    """The table with `folder`, `recorder`, `date` and `recorded`, where its paths give them."""
    for column in spare_columns(table):
        paths, codes = table.distinct(column)
        if paths.empty or paths.head(1).str.extract(RECORDING)[2].isna().any():
            continue
        parts = paths.str.extract(RECORDING)
        day = parts[2].str.cat(parts[[3, 4]], sep="-")
        found = {"folder": parts[0], "recorder": parts[1], "date": day}
        found["recorded"] = day + " " + parts[5].str.cat(parts[[6, 7]], sep=":")
        for name, texts in found.items():
            if texts.notna().any() and not table.find(name):
                table = table.put(name, categorical(texts, codes), heading=column)
        break
    return table
