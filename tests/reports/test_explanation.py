from reprokit.cli.answers import print_explanation
from reprokit.reports.finding import headline
from reprokit.reports.markdown import render_markdown
from reprokit.runs.findings.explanation import Explanation, Site, Workaround
from reprokit.units import KIB


def explained(make, **fields):
    stored = make().usual()
    stored.run.explanation = Explanation(
        trial=1, reason="The cause is planted.", growth_bytes=256 * KIB, **fields
    )
    return stored


def remedy(name, works, growth):
    return Workaround(name=name, works=works, how=f"use `{name}`", growth_bytes=growth * KIB, time_ratio=1.04)


def test_the_headline_gives_the_cause_and_what_was_seen_to_work(make):
    tried = [
        remedy("first", False, 250),
        remedy("second", True, 6),
        remedy("third", None, 0),
        remedy("fourth", True, 9),
    ]
    stored = explained(
        make, workarounds=tried, recommended="second", parts={"freed": 250 * KIB, "live": 6 * KIB}
    )
    assert headline(stored).endswith(
        "The cause is planted. Workaround: use `second`, which cut the growth to 6 KiB a step."
    )
    report = render_markdown(stored)
    assert "| Freed, but kept by malloc | 250 KiB | 98% |" in report
    assert "| Use `first` | does not work | 250 KiB a step |" in report
    assert "| Use `third` | could not tell |" in report


def test_a_remedy_that_was_not_seen_to_work_is_never_recommended(make):
    stored = explained(
        make, workarounds=[remedy("first", False, 250), remedy("second", None, 0)], recommended="second"
    )
    assert "`second`" not in headline(stored)


def test_a_remedy_that_broke_the_script_is_not_said_to_have_left_the_growth(make):
    tried = [remedy("first", False, 250), remedy("second", False, 100)]
    tried[1].breaks_script = True
    stored = explained(make, workarounds=tried)
    assert "| Use `second` | breaks the script |" in render_markdown(stored)


def test_where_nothing_works_the_headline_gives_what_halved_the_growth(make):
    stored = explained(make, workarounds=[remedy("first", False, 120), remedy("second", False, 70)])
    assert headline(stored).endswith(
        "No cure was found. As a partial one, use `second`, which cut the growth to 70 KiB a step."
    )


def test_names_from_inside_the_case_stay_text(make):
    name = "<img src=x>|@someone"
    site = Site(kind="native", line=name, function=name, growth_bytes=KIB)
    report = render_markdown(explained(make, sites=[site], types={name: 1.0}, skipped=[name]))
    assert report.count("someone") == 4
    assert "<img" not in report
    assert "@someone" not in report


def test_a_trial_has_the_one_rate_of_its_verdict(make, capsys):
    tried = [remedy("flat", True, 77), remedy("creeping", True, 88)]
    tried[0].trial, tried[1].trial = 2, 3
    stored = explained(make, workarounds=tried, recommended="flat")
    stored.run.explanation.growth_bytes = 299 * KIB
    stored.run.numbered(2).rules_out_bytes_per_step = 2 * KIB
    report = render_markdown(stored)
    assert "| the measured trial | 256 KiB a step |" in report
    assert "| Use `flat` | **works** | under 2 KiB a step |" in report
    assert "| Use `creeping` | **works** | 6 KiB a step |" in report
    assert "with which memory stayed bounded" in report
    print_explanation(stored.run, stored.run.explanation)
    printed = capsys.readouterr().out
    assert "under 2 KiB a step" in printed
    assert not any(f"{rate} KiB" in report + printed for rate in (77, 88, 299))
