"""One module for each `tonebox` command, named after it and holding a click `command`.

`tonebox --help` loads them all, so each imports its heavy parts inside the function that needs them.
"""
