"""A script: `compile.py PROGRAM [NAME=VALUE ...]` has CmdStanPy compile with these make options.

CmdStanPy changes the working directory, reads its settings from the environment and cannot be
stopped from another thread. So it runs in a process of its own.
"""

import sys

import cmdstanpy

if __name__ == "__main__":
    options = dict(option.split("=", 1) for option in sys.argv[2:])
    try:
        with cmdstanpy.disable_logging():
            cmdstanpy.compile_stan_file(sys.argv[1], cpp_options=options)
    except (ValueError, RuntimeError) as error:
        # Without the long command line that follows what the compilers said.
        sys.exit(str(error).partition("\nCommand [")[0])
