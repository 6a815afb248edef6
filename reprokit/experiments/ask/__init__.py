"""Does a case show a bug? Experiments choose what to ask, and this package chooses the trials."""
