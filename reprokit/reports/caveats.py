"""What a reader must know before trusting the figures."""

from reprokit.reports.groups import Results
from reprokit.text import counted, listed, sentence

DAMAGED_LOCK = "The run's lock is damaged and is left out, so a replay may get other versions."
_UNFINISHED = {
    "running": "The run was still under way when this was written, so more trials may follow.",
    "interrupted": "The run was interrupted. These are the results up to then.",
    "failed": "The run failed before its end. These are the results up to then.",
}


def caveats(results: Results) -> list[str]:
    run, trials = results.run, results.trials
    found = [_UNFINISHED[run.status]] if run.trials and run.status != "finished" else []
    if run.stand_ins:
        found.append(f"This ran with stand-ins: {'; '.join(run.stand_ins)}.")
    if disturbed := [trial for trial in trials if trial.disturbed]:
        found.append(
            f"Measuring was disturbed in {counted(len(disturbed), 'trial')} of "
            f"{listed(list(dict.fromkeys(f'`{trial.variant}`' for trial in disturbed)))}, "
            "so those figures may be wrong."
        )
    found += results.details.caveats
    if any(trial.machine and not trial.machine.sandboxed for trial in trials):
        found.append("The case ran with no sandbox, so the host's files and network could affect it.")
    if any(trial.machine and trial.machine.emulated for trial in trials):
        found.append(
            "The processor was emulated. Times are longer, memory includes the emulator's, "
            "and a crash may be the emulator's."
        )
    if unmet := [f"`{trial.variant}`" for trial in trials if trial.expectation_met is False]:
        found.append(
            f"The case expects something else of {listed(list(dict.fromkeys(unmet)))}: see the notes below."
        )
    if results.case is None:
        found.append("The run has lost its copy of the case, so the code cannot be shown.")
    return list(dict.fromkeys([*found, *map(sentence, run.warnings)]))
