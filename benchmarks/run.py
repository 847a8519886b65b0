"""Time se-symbolic beside hand-written scripts, and check that the answers match.

    python benchmarks/run.py [PART ...]

The parts are steps, floats, searches, scaling, closed_forms, channels and fields. With no name it
runs them all, which takes about half an hour. Each of our times includes deriving the model in a
fresh process, and leaves out the imports.
"""

import sys

import channels
import closed_forms
import fields
import floats
import scaling
import searches
import steps

PARTS = {
    part.__name__: part
    for part in (steps, floats, searches, scaling, closed_forms, channels, fields)
}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        print(f"\n{PARTS[name].__doc__}")
        PARTS[name].main()
