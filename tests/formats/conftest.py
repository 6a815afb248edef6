collect_ignore_glob = ["[0-9]*"]  # a stored project has tests of its own
