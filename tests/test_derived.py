import pytest

import earmark as api


def derived(tmp_path, text):
    (tmp_path / "house.yaml").write_text(text)
    return tmp_path / "house.yaml"


def test_own_aliases_and_rules_get_their_own_signature(tmp_path):
    pair = ["um ask Chat GPT on zoom"], ["ask чат джипити on зум"]
    plain = api.score(*pair, "en")
    path = derived(tmp_path, "aliases: [[Zoom, Зум], [chat gpt, чат джипити]]")
    aliased = api.score(*pair, "en", path)
    strict = api.score(*pair, "en", derived(tmp_path, path.read_text() + "\nrules: {hesitations: false}"))
    assert [score.errors for score in (plain, aliased, strict)] == [3, 0, 1]
    assert len({score.signature.rpartition(":")[2] for score in (plain, aliased, strict)}) == 3
    assert strict.signature.startswith("house:en:")


def test_an_alias_may_hold_digits(tmp_path):
    path = derived(tmp_path, "aliases: [[b2b, b to b], [COVID-19, covid]]")
    score = api.score(
        ["B2B after covid 19", "b 2 c", "covid-19"], ["b to b after covid", "b to c", "covid nineteen"], "en", path
    )
    assert score.clips["errors"].to_list() == [0, 1, 0]


def test_v2_takes_aliases_and_switches_too(tmp_path):
    path = derived(tmp_path, "base: v2\nrules: {numbers: false}\naliases: [[тг, telegram]]")
    assert api.score(["2 тг"], ["два телеграм"], "ru", path).errors == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rules: {hesitation: false}", "Did you mean 'hesitations'"),
        ("alias: []", "Did you mean 'aliases'"),
        ("base: v1", "Unknown base 'v1'"),
        ("aliases: [[zoom]]", "two or more spellings"),
        ("aliases: [[a, b]", "no valid YAML"),
    ],
)
def test_a_wrong_file_is_refused(tmp_path, text, message):
    with pytest.raises(api.BadInput, match=message):
        api.score(["a"], ["a"], "en", derived(tmp_path, text))
