"""Files in the shapes that tools really write, each with the figure that it must give."""

import json


def test_each_kind_of_saved_file_gives_its_figure(shared, earmark, monkeypatch):
    monkeypatch.chdir(folder := shared / "text/saved-files")
    cases = json.loads((folder / "cases.json").read_text())
    found = {}
    for case in cases:
        (run,) = json.loads(earmark("score", *case["args"], "--methodology", "v3.1", "--json"))["systems"].values()
        found[case["id"]] = {name: run[name] for name in case["expect"]}
    assert len(found) == 18
    assert found == {case["id"]: case["expect"] for case in cases}
