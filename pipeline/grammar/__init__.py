"""Each command's options, in a module of its name that loads neither SciPy nor bpy.

A module has `SUMMARY`, `add_options(parser)` and, if options can contradict each other,
`conflict(arguments)`. `arguments.COMMANDS` lists them.
"""

# Every command takes all three spellings. The first long one names the parsed attribute.
OUT = ("-o", "--out", "--output")
OUTPUT = ("-o", "--output", "--out")
