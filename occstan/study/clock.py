"""CPU time, counting the samplers that this process started and waited for."""

import sys
import time


def cpu_seconds() -> float:
    """Windows does not report the time of child processes, so there it is the wall clock's."""
    if sys.platform == "win32":
        return time.perf_counter()
    import resource

    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime
