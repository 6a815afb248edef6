"""What reprokit can do, a function for each command. See docs/commands.md.

Each imports its experiment when it is called, so that no command waits for another's modules.
"""
