"""A made-up kind of bug: a script prints some line twice in a row. No real kind would see that."""

from itertools import pairwise

from reprokit.bugs.base import Bug
from reprokit.bugs.conditions import Check
from reprokit.bugs.evidence import Evidence
from reprokit.runs.findings.output import Printed

WANTED = "any line twice"


class Stutter(Bug):
    kind = "stutter"
    one_sighting_is_proof = True
    completes = "the script says everything once"

    @classmethod
    def claims(cls, signature, trial):
        return bool(signature and signature.output == WANTED)

    @classmethod
    def observe(cls, trial, signature, written):
        twice = [line for line, following in pairwise(written.stdout.splitlines()) if line == following]
        trial.printed = Printed(text="\n".join(twice), is_reported=bool(twice))

    @classmethod
    def checks(cls, trial, wanted, trials):
        yield Check(trial.printed and trial.printed.is_reported, "Expected a line twice.")

    @classmethod
    def behaviour(cls, run, trial):
        return "the script stutters" if trial.shows_bug else super().behaviour(run, trial)

    @classmethod
    def evidence(cls, stored, trial, signature):
        return Evidence(f"Twice: {trial.printed.text}")

    def describe(self):
        return "a stutter"
