"""The package's own errors. The command prints their message, with no traceback."""


class OccstanError(Exception):
    """Anything that the user can act on. The message says what to do."""


class InputError(OccstanError):
    """A file, table, formula or option that cannot be used as it is."""


class SetupError(OccstanError):
    """A sampler or compiler could not be fetched, found or built."""


class SamplingError(OccstanError):
    """A sampler failed or ran out of time."""
