import csv
import io
import json
import re
import sys
from dataclasses import replace

import pytest
from reports import FORMULA, MARKUP, SAID, answers, document, hostile, scored

from earmark.io.parquet import write_table
from earmark.views.report import corpus, explorer, forest, selection, sound
from earmark.views.report.document import Document
from earmark.views.report.selection import FULL, SMALL, Limits
from earmark.views.report.spreadsheets import spreadsheets

COMMAND = "earmark report"


def priced(engine, wrong, hourly):
    return answers(engine, wrong, duration_s=36.0, cost=hourly / 100, currency="USD")


def section(markdown, title):
    return markdown.partition(f"\n## {title}\n")[2].partition("\n## ")[0]


def context(report, name):
    return next(each["context"] for each in report.sections if each["name"] == name)


def embedded(html):
    return json.loads(re.search(r'id="clips">(.*?)</script>', html, re.DOTALL)[1])


def test_the_report_opens_on_the_finding_and_gives_each_figure_its_sample_and_command():
    report = document([*priced("dear", 1, 0.9), *priced("cheap", 3, 0.1), *priced("neither", 4, 0.5)])
    markdown = report.markdown(COMMAND)
    assert re.findall("^## (.*)", markdown, re.MULTILINE)[:2] == ["Finding", "Cost"]
    assert "dear is the most accurate, with a WER of 10.0%" in section(markdown, "Finding")
    assert re.findall(r"\| ([a-z]+) \|.* USD \| ◆ yes", section(markdown, "Cost")) == ["dear", "cheap"]
    for title in ("Finding", "Cost", "Confusions", "Failures and exclusions"):
        for fact in ("8 clips, 8 speakers, 80 words", "Condition: clean", "Methodology v1:en:", "`earmark report`"):
            assert fact in section(markdown, title)


def test_declared_figures_are_marked_and_neither_ranked_nor_charted():
    declared = [{"engine": "Theirs", "wer_percent": 0.25, "source": "A vendor", "note": None}]
    report = document([*answers("a", 1), *answers("b", 2)], declared=declared)
    assert "| Theirs | 0.25 † | A vendor |" in section(report.markdown(COMMAND), "Declared by others")
    assert report.html(COMMAND).count("Theirs") == 1
    assert b"Theirs" not in b"".join(spreadsheets(report)["runs.csv"])


def test_times_from_different_machines_or_of_different_measures_share_no_chart():
    def timed(engine, site, mode="batch"):
        times = dict.fromkeys(["reply_ms", "first_partial_ms", "final_ms"], 100.0) | {"updates": 1, "revisions": 0}
        rows = answers(engine, 1, lag_ms=1.0, site=site, mode=mode, **times)
        return [row | {"key": row["clip_id"]} for row in rows]

    report = document([*timed("a", "here"), *timed("b", "here"), *timed("c", "far"), *timed("d", "here", "streaming")])
    drawn = [chart.wide for group in context(report, "latency")["groups"] for chart in group["charts"]]
    assert [sorted(re.findall(r">\d (\w)<", svg)) for svg in drawn] == [["a", "b"]]


def test_a_curve_joins_only_conditions_that_differ_in_snr_alone():
    conditions = {"clean": {}, "cafe-5db": {"snr_db": 5}, "street-10db": {"snr_db": 10}, "street-0db": {"snr_db": 0}}
    conditions["street-20db"] = {"snr_db": 20, "recordings": "other ones"}
    report = document([row for name in conditions for row in answers("a", 1, name)], conditions=conditions)
    assert [series["conditions"] for series in context(report, "noise")["series"]] == [["street-10db", "street-0db"]]


@pytest.mark.parametrize(
    ("rows", "sentence"),
    [
        ([*answers("a", None), *answers("b", None, "telephone")], "No engine has a WER"),
        ([*answers("a", 1, clips=3), *answers("b", 2, clips=3)], "3 clips are too few to rank"),
        ([*answers("a", 1, speaker=None), *answers("b", 2, speaker=None)], "for these speakers only"),
        ([*answers("a", 0), *answers("a", 1, "silence", reference="")], "a has a WER of 0.0%"),
        ([*answers("a", 1), *answers("b", None), *answers("a", 2, corpus="other")], "Not ranked"),
    ],
)
def test_a_result_with_little_in_it_says_so(rows, sentence):
    report = document(rows)
    for text in (report.markdown(COMMAND), report.html(COMMAND).partition("<script")[0]):
        assert sentence in text
        assert not re.search(r"\b(None|nan|inf)\b", text)


def test_names_and_transcripts_stay_text_in_markdown_and_spreadsheets():
    report = hostile()
    markdown = report.markdown(COMMAND)
    assert not re.search(r"<|\x1b|\]\(|(?<!\\)\$", markdown)
    assert r"| \$x^2\$ \| [a]\(b)" in markdown
    tables = {
        name: list(csv.DictReader(io.StringIO(b"".join(content).decode("utf-8-sig"))))
        for name, content in spreadsheets(report).items()
    }
    assert not [cell for rows in tables.values() for row in rows for cell in row.values() if cell.startswith("=")]
    assert {row["hypothesis"] for row in tables["clips.csv"]} == {f"'{FORMULA}", MARKUP, SAID, ""}


def test_a_negative_number_stays_a_number_in_a_spreadsheet():
    report = document([*answers("a", 2), *answers("a", 1, "denoised")])
    assert b",-0.1," in b"".join(spreadsheets(report)["runs.csv"])


def test_the_explorer_holds_a_stated_selection_with_the_worst_clip_and_every_engine_s_answer_to_it():
    rows = [*answers("a", 1, clips=100), *answers("b", 0, clips=100)]
    rows[57]["hypothesis"] = "nothing like it"
    html = document(rows).html(COMMAND, limits=Limits(10, 10_000))
    worst, *others = embedded(html)["recordings"]
    assert "10 of the 200 answers are here" in html
    assert (worst["clip_id"], [answer["errors"] for answer in worst["answers"]], len(others)) == ("c57", [10, 0], 4)


def test_every_run_s_worst_clips_are_there_by_wer_and_by_errors_or_the_page_says_how_many(monkeypatch):
    rows = [*answers("a", 1, clips=100), *answers("b", 1, clips=100)]
    for at in range(3):
        rows[at]["hypothesis"] = "nothing like it"
        for row in rows[90 + at], rows[190 + at]:
            row |= {"reference": "yes", "hypothesis": "yes" if row["engine"] == "b" else "no no"}
    report, limits = document(rows), Limits(2, 10_000, worst=3)
    html = report.html(COMMAND, limits=limits)
    shown = {(each["clip_id"], answer["engine"]) for each in embedded(html)["recordings"] for answer in each["answers"]}
    assert {(f"c{at}", "a") for at in (0, 1, 2, 90, 91, 92)} <= shown
    assert "the 3 with the highest WER" in html
    monkeypatch.setattr(selection, "FULL", Limits(3, 10_000))
    assert "the 1 with the highest WER" in report.html(COMMAND, limits=limits)


def test_the_report_in_mlflow_has_every_run_s_worst_clips_though_it_has_no_room_for_whole_recordings():
    rows = [row for at in range(40) for row in answers(f"e{at:02}", 0, clips=40)]
    for at in range(40):
        rows[41 * at]["hypothesis"] = "nothing like it"
    result = scored(rows)
    recordings = explorer.context(result, SMALL, None)["data"]["recordings"]
    wrong = {(each["clip_id"], own["engine"]) for each in recordings for own in each["answers"] if own["errors"]}
    assert wrong == {(f"c{at}", f"e{at:02}") for at in range(40)}


def test_a_pick_that_is_not_among_the_first_has_slices_with_intervals_and_a_table_of_confusions():
    rows = [
        row | {"duration_s": 1.0 if row["clip_id"] < "c4" else 4.0}
        for at in range(6)
        for row in answers(f"e{at}", 1, clips=80, cost=0.001 if at == 5 else 0.01, currency="USD")
    ]
    rows[-1]["hypothesis"] += " uh"
    markdown = document(rows).markdown(COMMAND)
    assert "Pick e5" in section(markdown, "Finding")
    assert set(re.findall(r"\| (e\d) \|.* \[", section(markdown, "Slices"))) == {"e0", "e1", "e2", "e3", "e5"}
    assert re.findall(r"### (e\d), clean", section(markdown, "Confusions")) == ["e0", "e1", "e2", "e3", "e5"]


def test_the_finding_names_a_later_take_that_disagrees():
    report = document([*answers("a", 1), *answers("a-take-2", 3)], engines={"a": {}, "a-take-2": {"take": 2}})
    assert "a has a WER of 10.0%, and a-take-2 has 30.0%" in section(report.markdown(COMMAND), "Finding")


def test_every_engine_has_slices_and_confusions_and_a_sample_is_called_one(monkeypatch):
    monkeypatch.setattr(corpus, "SAMPLED_WORDS", 100)
    rows = [row for wrong in range(1, 7) for row in answers(f"e{wrong}", wrong)]
    report = document([row | {"duration_s": 1.0 if row["clip_id"] < "c4" else 4.0} for row in rows])
    markdown = report.markdown(COMMAND)
    assert "| e6 | 60.0 | 60.0 |" in section(markdown, "Slices")
    assert "| e6 | and → uh (5); boxes → uh (5);" in section(markdown, "Confusions")
    assert "come from 5 of the 8 clips" in section(markdown, "Confusions")
    assert not re.search(r'\.csv|<a href="#', report.html(COMMAND, limits=SMALL))


def test_one_wide_interval_does_not_set_the_scale():
    rows = [forest.ChartRow("", value, ends) for value, ends in ((4, (3, 5)), (6, (5, 7)), (8, (5, 400)))]
    assert (forest.scale_ends(rows), forest.scale_ends(rows[:2])) == ((0, 12), (0, 7))
    (chart,) = forest.forest("wide", [each._replace(cells=("",)) for each in rows], "WER", [""])
    assert 8 <= max(map(float, re.findall(r">([\d.]+)</text>", chart.wide))) <= 12


def test_a_command_in_a_finding_is_shown_as_code():
    report = document([*answers("a", 1), *answers("b", 2)])
    report.corpora[0].found = report.corpora[0].found._replace(choice=["Run `earmark power`."], caveats=["`<b>` `x`"])
    assert "Run <code>earmark power</code>." in report.html(COMMAND)
    assert "Run `earmark power`." in report.markdown(COMMAND)
    assert "<b>`" not in report.html(COMMAND) + report.markdown(COMMAND)


@pytest.mark.parametrize("said", ["at midnight we go", "at mid night we go"])
def test_a_word_that_was_right_is_shown_as_the_reference_writes_it(said):
    rows = answers("a", 0, clips=1, reference=said, hypothesis="at midnight we went")
    result = scored(rows, "v3.1")
    (recording,) = explorer.context(result, FULL, None)["data"]["recordings"]
    assert recording["answers"][0]["pieces"] == [said.removesuffix(" go"), ("go", "went")]


def checkpoints(wrong_by_step, **columns):
    runs = {f"m-{step}-{beam}": (step, beam, wrong + beam) for step, wrong in wrong_by_step.items() for beam in (1, 2)}
    labels = {
        name: {"family": "m", "step": step, "tags": {}, "swept": {"command.beam": beam}}
        for name, (step, beam, _) in runs.items()
    }
    rows = [row for name, (_, _, wrong) in runs.items() for row in answers(name, wrong, **columns)]
    return replace(scored(rows, labels=labels), origin={"reported_at": "2026-01-02T03:04"})


def test_checkpoints_form_a_curve_for_each_setting_with_the_earlier_results_that_compare():
    report = Document(checkpoints({1000: 1, 200: 3}))
    other_references = checkpoints({50: 0}, reference=SAID.replace("today", "now"))
    report.corpora[0].earlier = lambda: [checkpoints({100: 7, 200: 8}), checkpoints({100: 5}), other_references]
    ((family,),) = context(report, "checkpoints").values()
    assert [(row[0], row[2], row[3][:4], row[4]) for row in family["table"].rows[:4]] == [
        ("100", "beam=1", "60.0", "an earlier run, 2026-01-02"),
        ("200", "beam=1", "40.0", "–"),
        ("1,000", "beam=1", "20.0", "–"),
        ("100", "beam=2", "70.0", "an earlier run, 2026-01-02"),
    ]
    assert "Checkpoints" not in Document(checkpoints({100: 1})).markdown(COMMAND)


@pytest.mark.parametrize(
    ("settings", "earlier", "steps"),
    [
        ({}, {200: 1, 300: 1}, ["100", "200", "300"]),
        ({"prompt": "names"}, {300: 1}, ["100", "200"]),
        ({"weights_sha256": "old"}, {300: 1}, ["100", "200", "300"]),
        ({"weights_sha256": "old"}, {200: 1, 300: 1}, ["100", "200"]),
    ],
)
def test_a_curve_takes_no_step_of_other_settings_or_of_an_earlier_training(settings, earlier, steps):
    report, old = Document(checkpoints({100: 3, 200: 1})), checkpoints(earlier)
    for identity in old.study["engines"].values():
        identity.update(settings)
    report.corpora[0].earlier = lambda: [old]
    ((family,),) = context(report, "checkpoints").values()
    assert [row[0] for row in family["table"].rows if row[2] == "beam=1"] == steps


@pytest.mark.slow
def test_a_checkpoint_that_was_run_before_stays_on_the_curve(bench):
    bench.edit("conf/study/calls.yaml", ", second-voice-0db", "")
    bench.edit("conf/study/calls.yaml", "model.txt}", "model.txt, step: 100}")
    bench.edit("model.txt", "one 1", "fox box")
    bench.stages("plan", "prepare", "transcribe", "score", "report")
    bench.edit("conf/study/calls.yaml", "step: 100", "step: 200")
    bench.edit("model.txt", "fox box", "one 1")
    bench.stages("plan", "prepare", "transcribe", "score", "report")
    curve = section((bench.root / "data/report/report.md").read_text(), "Checkpoints")
    assert re.findall(r"\| (\d+) \| tones \| (\S+)", curve) == [("100", "10.0"), ("200", "0.0")]


def test_words_are_not_aligned_by_rules_that_did_not_give_the_scores():
    rows, other = answers("a", 1), {"name": "v2", "base": "v2", "rules": [], "aliases": []}
    own, foreign = (
        explorer.context(report.result, FULL, None)["data"]["recordings"][0]["answers"][0]["pieces"]
        for report in (document(rows), document(rows, methodology=other))
    )
    assert (own, foreign) == ([("we", "uh"), SAID.removeprefix("we ")], None)


def test_a_bare_file_of_scores_is_reported_without_a_workspace_or_its_path(earmark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_table(scored([*answers("a", 1), *answers("b", 2)]).clips, tmp_path / "old.parquet")
    earmark("report", tmp_path / "old.parquet", "--output", "out")
    html = (tmp_path / "out/report.html").read_text()
    assert "earmark report old.parquet" in html
    assert str(tmp_path) not in html
    assert "Name one source" in earmark("report", "old.parquet", "--run", "1", status=2)


@pytest.mark.slow
def test_the_stage_writes_the_same_bytes_again_and_loads_no_chart_library_when_nothing_changed(bench):
    def files(folder="data/report"):
        return {path.name: path.read_bytes() for path in (bench.root / folder).iterdir()}

    bench.stages("plan", "prepare", "transcribe", "score", "report")
    first = files()
    assert b"This file contains 12 recordings" in first["report.html"]
    imports = bench.shell(sys.executable, "-X", "importtime", "-m", "earmark", "stage", "report")
    assert "earmark.cli" in imports
    assert "matplotlib" not in imports

    bench.earmark("report", "--no-audio")
    assert files() == first
    assert b"data:audio" not in files("report-no-audio")["report.html"]
    assert b"and no recordings" in files("report-no-audio")["report.html"]
    assert files("report-no-audio")["report.md"] == first["report.md"]
    bench.earmark("report", "data/scores")
    bench.earmark("report", "--output", "mine")
    (copy,) = bench.root.glob("report-file-*")
    assert b"data:audio" in files(copy.name)["report.html"]
    new = bench.shell("git", "ls-files", "--others", "--exclude-standard").split()
    assert [name for name in new if name.endswith(".html")] == ["mine/report.html"]
    assert not [name for name in new if name.startswith("report-")]
    assert "recordings back" in bench.earmark("report", "--no-audio", "--output", "data/report", status=2)
    bench.remove("data/report/report.md")
    bench.stages("report")
    assert files() == first


@pytest.mark.slow
def test_audio_stays_within_its_budget_and_degraded_audio_comes_with_its_clean_twin(bench, monkeypatch):
    monkeypatch.setattr(sound, "BUDGET_MB", 0.015)
    bench.stages()
    bench.earmark("report")
    data = embedded((bench.root / "data/report/report.html").read_text())
    assert 0 < sum(map(len, data["sounds"].values())) <= 15_000
    heard = {tuple(name for name, _ in recording["tracks"]) for recording in data["recordings"]}
    assert heard == {(), ("clean",), ("second-voice-0db", "clean")}

    # The next report takes its audio from the cache, unless that is damaged.
    with monkeypatch.context() as patch:
        patch.delattr(sound, "mp3_uri")
        bench.earmark("report")
    assert embedded((bench.root / "data/report/report.html").read_text()) == data
    bench.edit(f".earmark/{sound.CACHE}", "base64,", "base64,A")
    bench.earmark("report")
    assert embedded((bench.root / "data/report/report.html").read_text()) == data
