"""The set-up of a case that ships its data: the supervisor has already copied it into place."""
