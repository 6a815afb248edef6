from reprokit.cli.answers import print_explanation
from reprokit.reports.finding import headline
from reprokit.reports.markdown import render_markdown
from reprokit.reports.sections import explanation
from reprokit.runs.findings.explanation import Explanation, Site, Workaround
from reprokit.units import KIB


def explained(made, **fields):
    stored = made.usual()
    stored.run.explanation = Explanation(
        trial=1, reason="The cause is planted.", growth_bytes=256 * KIB, **fields
    )
    return stored


def remedy(name, works, growth, **fields):
    return Workaround(
        name=name, works=works, how=f"use `{name}`", growth_bytes=growth * KIB, time_ratio=1.04, **fields
    )


def test_a_remedy_that_was_not_seen_to_work_is_never_recommended(make):
    stored = explained(
        make(), workarounds=[remedy("first", False, 250), remedy("second", None, 0)], recommended="second"
    )
    assert "`second`" not in headline(stored)


def test_names_from_inside_the_case_stay_text(make):
    name = "<img src=x>|@someone"
    site = Site(kind="native", line=name, function=name, growth_bytes=KIB)
    report = render_markdown(explained(make(), sites=[site], types={name: 1.0}, skipped=[name]))
    assert report.count("someone") == 4
    assert "<img" not in report
    assert "@someone" not in report


def test_a_trial_has_the_one_rate_of_its_verdict(make, capsys):
    tried = [remedy("flat", True, 77), remedy("creeping", True, 88)]
    tried[0].trial, tried[1].trial = 2, 3
    stored = explained(make(), workarounds=tried, recommended="flat")
    stored.run.explanation.growth_bytes = 299 * KIB
    stored.run.numbered(2).rules_out_bytes_per_step = 2 * KIB
    report = render_markdown(stored)
    print_explanation(stored.run, stored.run.explanation)
    printed = capsys.readouterr().out
    assert explanation.rate(stored.run, tried[0]) in printed
    assert not any(f"{rate} KiB" in report + printed for rate in (77, 88, 299))
