"""Extra instruments, chosen by the agent's option `"plugins": {NAME: OPTIONS}`.

`NAME.py` in this folder has a function `start(board, options)`, which is called before the script runs.
Through the `Board` it can:

- append to `board.readers` a function that is called at each publish and returns counters by name;
- append to `board.at_end` a function that is called when the script's code ends, its globals still alive;
- call `board.note(kind, **fields)`.

A function that raises is dropped with a note of kind `agent-error`, and the script goes on. A module that a
plugin needs is best imported at its top, before the script's folder can shadow it.
"""
