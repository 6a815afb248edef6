"""From a measured trial to its cause: each look is taken only if the ones before leave the question open."""

from dataclasses import replace

from reprokit import frameworks
from reprokit.analysis.steps import Notes, find_steps
from reprokit.bugs.signature import judged_growth
from reprokit.experiments.explain import buffers, keepers, parts, peaks, remedies, wording
from reprokit.experiments.explain.baseline import Baseline
from reprokit.experiments.explain.mechanisms import Mechanisms
from reprokit.experiments.explain.notes import PythonTrace
from reprokit.experiments.explain.tracing import Tracer
from reprokit.experiments.explain.trials import ExtraTrials, as_written
from reprokit.experiments.explain.window import Window, find_window, subject
from reprokit.frameworks import Remedy
from reprokit.frameworks.keeping import only_grows
from reprokit.runs.findings.explanation import Buffer, Explanation, Workaround
from reprokit.runs.model import Trial
from reprokit.runs.samples import Samples
from reprokit.trials.lab import Lab
from reprokit.units import KIB

_MOST_SUSPECTS, _FEWEST_TRACED = 2, 24
_BOUNDED = ("kernel-cache", "copy-on-write")
# A tensor that is not disposed of also keeps some JavaScript objects, but not this much.
_JS_BYTES_OF_A_TENSOR = 16 * KIB


class Explainer:
    def __init__(self, lab: Lab, baseline: Baseline, explanation: Explanation) -> None:
        self._lab, self._baseline, self._found = lab, baseline, explanation
        self._trial = baseline.trial
        self._extra = ExtraTrials(lab, baseline, explanation)
        self._tracer = Tracer(lab, baseline, self._extra)
        self._is_python = lab.case.runtime == "python"
        self._frameworks = frameworks.installed(self._trial.packages)
        self._buffers = next((each.buffers for each in self._frameworks if each.buffers), None)
        self._tried: list[tuple[Remedy, Workaround | None]] = []
        explanation.trial, explanation.growth_bytes = self._trial.number, baseline.quoted_rate
        explanation.unit = baseline.window.unit if baseline.window else "step"
        self._mechanisms = Mechanisms(lab, self._trial, explanation, self._try)
        self._samples = (
            parts.with_malloc(baseline.window, baseline.samples) if baseline.window else baseline.samples
        )
        self._leaks = keepers.Leaks(explanation, lab.case.files, self._try)
        notes, steady = lab.stored.notes(as_written(lab, self._trial)), baseline.steady
        self._look = (
            keepers.first_look(notes, steady, self._split_as_measured(steady), lab.case.files)
            if steady
            else None
        )
        self._live_heap_lasts = False
        self._may_be_buffer = False
        """A pipeline's buffer was neither shown to be the cause nor ruled out."""

    def conclude(self) -> None:
        found, trial = self._found, self._trial
        is_trouble = (
            subject(trial)[1].verdict == "growing" or trial.outcome == "oom" or self._peak_is_the_bug()
        )
        if is_trouble:
            if look := self._confirmed_look():
                self._find_the_makers(look)
            elif not found.provisional:
                self._find_cause()
            self._mechanisms.settle()
            if not (found.mechanism or look):
                peaks.look(self._lab, self._baseline, found, is_trouble)
            self._describe()
            self._try_remedies()
        elif self._is_quiet() and not self._ended_early():
            found.cause = "none"
            self._look_at_buffers()
        if not is_trouble:
            peaks.look(self._lab, self._baseline, found, is_trouble)
        self._describe()

    def needs_no_longer_trial(self) -> bool:
        """A list that only grows is no cache, if a bound on it stops the growth."""
        look, files = self._look, self._lab.case.files
        is_plain = look and all(only_grows(each, files, self._trial.step_line) for each in look.keepers)
        return bool(is_plain and self._confirmed_look())

    def _confirmed_look(self) -> PythonTrace | None:
        """Takes the first look for the cause, and tries its cure. With no time to confirm it, it stays provisional."""
        found, window, look = self._found, self._baseline.window, self._look
        found.withdraw_cause()
        if not look or not window:
            return None
        found.cause, found.parts, found.provisional = look.cause, self._split_as_measured(window), True
        self._leaks.add_kept(look, window, is_held=True)
        self._describe()
        cure = self._leaks.cure(window)
        if cure and not remedies.leaves_much(cure, found.growth_bytes):
            found.provisional = False
            return look
        if any(map(remedies.ran_in_vain, found.workarounds)) or self._has_time_for("tracemalloc"):
            found.withdraw_cause()
            self._leaks.held = []
        return None

    def _find_the_makers(self, look: PythonTrace) -> None:
        """The first look knows the line that stores. A few steps tell the lines that allocate Python's objects."""
        window, rate = self._baseline.window, look.growth / look.span
        if window and look.cause == "python-objects":
            start, span = window.start / 4, max(look.span / 2, _FEWEST_TRACED)
            trace = self._tracer.lines(replace(window, start=start, stop=start + span))
            made = parts.weighty(trace.sites("python"), rate) if trace else []
            if 2 * sum(site.growth_bytes for site in made) > rate:
                self._found.sites = made

    def names_a_bounded_mechanism(self, longer: Trial) -> bool:
        """Concludes only if the growth is of a kind that ends by itself, as it did in the longer trial."""
        window = self._baseline.window
        if not (window and self._is_python and self._can_look_for_mechanisms()):
            return False
        seen = self._tracer.mechanisms(window)
        self._mechanisms.put_to_the_test([each for each in seen if each.mechanism in _BOUNDED])
        self._mechanisms.settle()
        if self._found.mechanism:
            self._recommend([])
            self._describe(longer)
        return bool(self._found.mechanism)

    def _describe(self, longer: Trial | None = None) -> None:
        named, proved = self._mechanisms.named, self._mechanisms.proved
        sentences = [
            wording.reason(self._found, self._trial, named, is_proved=bool(proved)),
            peaks.sentence(self._found, self._lab.run),
            wording.how_it_ended(longer) if longer else "",
        ]
        self._found.reason = " ".join(filter(None, sentences))
        self._lab.stored.save()

    def _is_quiet(self) -> bool:
        """Whether memory is bounded, or else the trial ran to its end and the signature rules the bug out."""
        trial = self._trial
        is_ruled_out = trial.shows_bug is False and trial.outcome == "completed"
        return judged_growth(trial).verdict == "bounded" or is_ruled_out

    def _ended_early(self) -> bool:
        """Whether something other than the case's own bug ended the script before its last line."""
        trial = self._trial
        if self._lab.case.config.signature and trial.shows_bug:
            return False
        if trial.outcome == "crashed":
            return not (self._baseline.samples["ended"] > 0).any()
        return trial.outcome in ("failed", "capped") or (
            trial.outcome != "completed" and trial.shows_bug is None
        )

    def _peak_is_the_bug(self) -> bool:
        signature = self._lab.case.config.signature
        is_about_memory = signature and (
            signature.min_peak or signature.min_growth_per_step or signature.control
        )
        return bool(is_about_memory and self._trial.shows_bug)

    def _find_cause(self) -> None:
        found, window = self._found, self._baseline.window
        if subject(self._trial)[1] is self._trial.gpu:
            found.cause = "gpu"
            if window and self._is_python:
                self._look_for_mechanisms(window)
                self._trace_python(window)
            return
        has_few_steps = window is None or window.counter is None
        if has_few_steps and self._is_buffer():
            return
        if window is None:
            return
        found.parts = self._split_as_measured(window)
        self._live_heap_lasts = parts.live_heap_lasts(window, self._samples)
        if not self._is_python:
            self._find_in_node(window)
            return
        if parts.cause_of(found.parts) == "unknown" and self._samples is self._baseline.samples:
            self._split(window)
        is_live = parts.share(parts.living(found.parts), "live", "other") >= 0.5
        if is_live and not has_few_steps and self._is_buffer():
            return
        if parts.cause_of(found.parts) != "shared-memory":
            self._look_for_mechanisms(window)
        if self._mechanisms.needs_no_trace:
            return
        if is_live:
            self._trace_python(window)
        elif parts.cause_of(found.parts) == "allocator" and not self._mechanisms.proved:
            self._look_between_freed_blocks(window)
            return
        found.cause = parts.cause_of(parts.living(found.parts))
        if found.cause == "native-heap" and self._may_be_buffer:
            found.cause = "unknown"  # to every counter, a buffer that is filling looks like a native leak
        elif self._mechanisms.needs_native_stacks and (found.cause == "native-heap" or self._is_native_too()):
            self._trace_native(window)
        if found.cause == "unknown" and sum(each.share for each in found.leaks) > 0.5:
            found.cause = found.leaks[0].cause

    def _is_native_too(self) -> bool:
        is_much = parts.share(self._found.parts, "native-heap") >= parts.LEAST_LIVE_SHARE
        return is_much and bool(self._found.leaks) and not self._may_be_buffer

    def _look_for_mechanisms(self, window: Window) -> None:
        if self._can_look_for_mechanisms():
            self._mechanisms.put_to_the_test(self._tracer.mechanisms(window))

    def _can_look_for_mechanisms(self) -> bool:
        return any(each.cures for each in self._frameworks) and self._has_time_for("mechanisms")

    def _look_between_freed_blocks(self, window: Window) -> None:
        """A few small objects that stay alive can keep malloc from using or returning far more."""
        found = self._found
        found.cause = "allocator"
        trace = self._tracer.python(window, keep_garbage=True) if self._has_time_for("tracemalloc") else None
        if trace and parts.piles_up_in_malloc(trace, window):
            self._leaks.take(trace, window, trace.kept_by)
            found.sites, found.cause = parts.living_sites({}, trace, window), parts.living_cause(trace)
            self._mechanisms.between_freed_blocks(trace)
        elif self._live_heap_lasts and parts.share(found.parts, "live") >= parts.LEAST_LIVE_SHARE:
            found.cause = "native-heap"
            if trace:
                self._leaks.take(trace, window)
            self._trace_native(window)

    def _has_time_for(self, label: str) -> bool:
        """Whether a look that may find nothing leaves time for the trial that would come in its place."""
        if not self._extra.has_time_for_a_remedy_and_a_look():
            self._extra.note_no_time(label)
            return False
        return True

    def _find_in_node(self, window: Window) -> None:
        found, tensors = self._found, self._trial.tensors
        if tensors and tensors.verdict == "growing":
            js_bytes = found.parts.get("js-heap", 0) / max(tensors.growth_count_per_step or 0, 1e-9)
            is_js = parts.main_part(found.parts) == "js-heap" and js_bytes > _JS_BYTES_OF_A_TENSOR
            found.cause = "js-heap" if is_js and window.counter else "tensors"
            shows_in_held = found.parts.get("tensors", 0) >= 0.8 * sum(found.parts.values())
            if found.cause == "tensors" and not (shows_in_held and parts.main_part(found.parts) == "tensors"):
                found.parts = {}  # held memory is not what shows this leak
        else:
            if parts.cause_of(found.parts) == "unknown":
                self._split(window)
            found.cause = parts.cause_of(found.parts)
        if found.cause in ("tensors", "js-heap"):
            is_tensors = found.cause == "tensors"
            if trace := self._tracer.in_node(window, "tensors" if is_tensors else "heap"):
                found.sites = trace.sites("tensors" if is_tensors else "js")
                self._leaks.add_in_node(trace.keeper)

    def _split_as_measured(self, window: Window) -> parts.Parts:
        return self._baseline.as_measured(parts.split(window, self._samples))

    def _split(self, window: Window) -> None:
        rise = (self._baseline.rate or 0) * window.span

        def has_enough(samples: Samples, _: Notes) -> bool:
            covered = window.covered(samples) if window.counter else 0
            return covered >= 1 or (
                window.is_steady and covered >= 0.5 and window.lasting_rise(samples) > rise / 3
            )

        result = self._extra.look("split", {"heap": {}}, has_enough)
        if result is None:
            self._found.parts = {}
            return
        # Seconds do not carry over from one trial to another as steps do.
        own = window if window.counter else find_window(result.trial, result.samples, result.notes)
        rate = own.rate(result.samples) if own and own.unit == window.unit else None
        if own and rate and rate >= (self._baseline.rate or 0) / 5:
            self._found.parts = self._baseline.as_measured(parts.split(own, result.samples))
            self._live_heap_lasts = parts.live_heap_lasts(own, result.samples)
        else:
            self._found.parts = {}
            self._extra.leave_out("split", result.trial, "memory did not grow again in its trial")

    def _trace_python(self, window: Window) -> None:
        found = self._found
        # What piles up may only be waiting for the collector. With time for one trial, the trace must count that too.
        collects = self._extra.has_time_for_a_remedy_and_a_look() and not self._mechanisms.proved
        trace = self._tracer.python(window, keep_garbage=not collects)
        is_alive = trace and parts.is_mostly_traced(found.parts, trace, window)
        if collects and not is_alive and self._keeps_garbage():
            trace = self._tracer.python(window, keep_garbage=True) or trace
        if trace and not parts.saw_the_growth(found.parts, trace, window):
            found.skipped.append("`tracemalloc`: memory did not grow while it was traced.")
        elif trace:
            self._leaks.add_kept(trace, window, is_held=parts.is_mostly_traced(found.parts, trace, window))
            if self._leaks.held:
                self._mechanisms.in_a_worker(trace)

    def _trace_native(self, window: Window) -> None:
        if trace := self._tracer.native(window, not self._leaks.held and self._keeps_garbage()):
            self._leaks.add_native(trace.sites("native"))

    def _keeps_garbage(self) -> bool:
        """A trace may collect only once that was seen not to help. With time for one trial, the trace comes first."""
        has_time = self._extra.has_time_for_a_remedy_and_a_look() and not self._mechanisms.proved
        collecting = self._try(remedies.GC_COLLECT) if has_time else None
        return collecting is None or collecting.works is not False

    def _look_at_buffers(self) -> None:
        sources = (content for name, content in self._lab.case.files.items() if name.endswith(".py"))
        if not self._buffers or not any(self._buffers.call.search(source) for source in sources):
            return

        key = (self._trial.step_counter or "").rpartition(".")[2]  # in whichever process

        def has_begun(samples: Samples, notes: Notes) -> bool:
            steps = find_steps(samples, notes, cut_short=True)
            return bool(steps and steps.loop.key == key and steps.count > 1)

        result = self._extra.look("buffers", {self._buffers.plugin: {}}, has_begun, share=0.3)
        self._found.buffers = buffers.read_buffers(result.notes) if result else []
        if result is None:
            self._may_be_buffer = True
        elif result.trial.outcome in ("timeout", "untested") and not self._found.buffers:
            self._may_be_buffer = True
            self._extra.leave_out("buffers", result.trial, "its trial ended without a result")

    def _is_buffer(self) -> bool:
        """Whether a buffer is the cause: it cannot fit, or the trouble goes away with it."""
        self._look_at_buffers()
        suspects = [buffer for buffer in self._found.buffers if buffers.could_account(buffer, self._trial)]
        for buffer in suspects[:_MOST_SUSPECTS]:
            is_cured = self._is_cured_without(buffer)
            if is_cured or buffers.cannot_fit(buffer, self._trial):
                self._found.cause, buffer.is_cause = "buffer", True
                self._found.parts = {}
                return True
            self._may_be_buffer |= is_cured is None
        return False

    def _is_cured_without(self, buffer: Buffer) -> bool | None:
        """Whether the trouble goes away with a buffer's memory. Only the last of its remedies can say no."""
        assert self._buffers
        works, size = None, buffers.fitting_size(buffer, self._trial)
        for remedy in self._buffers.remedies(buffer.op, buffer.line, size):
            workaround = self._try(remedy)
            if works := workaround.works if workaround else None:
                break
        return works

    def _try_remedies(self) -> None:
        found = self._found
        is_cured = self._mechanisms.proved and any(each.works for each in found.workarounds)
        is_cured = is_cured or bool(self._leaks.cure(self._baseline.window))
        is_held = bool(self._leaks.held or (self._mechanisms.proved and found.kept_by))
        known = [] if is_cured else remedies.fitting(found, self._frameworks, is_held)
        fixes = [
            variant
            for variant in self._lab.case.config.variants
            if variant.role == "fix"
            and variant.name != self._trial.variant
            and not any(self._extra.is_variant(remedy, variant.name) for remedy in known)
        ]
        for remedy in [*map(remedies.of_variant, fixes), *known]:
            self._try(remedy)
        if not (is_cured and self._leaks.held):
            self._try_relief()
        # With no counter to say so, another way of allocating that cures it is evidence too.
        if (
            found.cause == "unknown"
            and parts.share(found.parts, "live", "native-heap", "python-objects") < 0.5
        ):
            cures = [each for remedy, each in self._tried if remedy in remedies.ALLOCATOR_REMEDIES and each]
            found.cause = "allocator" if sum(bool(each.works) for each in cures) >= 2 else "unknown"
        self._recommend([variant.name for variant in fixes])

    def _recommend(self, fixes: list[str]) -> None:
        best = remedies.best(self._found.workarounds, fixes, self._found.growth_bytes)
        self._found.recommended = best.name if best else None

    def _try_relief(self) -> None:
        """Where live memory is the cause but most of the growth is freed, another allocator may buy time."""
        if self._found.cause == "allocator" or parts.main_part(self._found.parts) != "freed":
            return
        for remedy in remedies.RELIEFS:
            if workaround := self._try(remedy):
                workaround.is_relief = True
                if workaround.works:
                    return

    def _try(self, remedy: Remedy) -> Workaround | None:
        """A remedy's result, trying it at most once."""
        for earlier, workaround in self._tried:
            if earlier.name == remedy.name and (earlier == remedy or (earlier.edit and remedy.call)):
                return workaround
        window = self._baseline.window
        if remedy.call and not (self._is_python and window and window.counter):
            return None  # there is no loop to call it in
        self._tried.append((remedy, self._extra.try_remedy(remedy)))
        return self._tried[-1][1]
