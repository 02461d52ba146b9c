"""Placeholders such as `{queue}`, by which a prompt or a command takes a clip's columns."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PureWindowsPath

NAME = r"[^\W\d](?:[\w -]*\w)?"
# `{{name}}` stands for the text `{name}`. `${name}` is left to a shell, apart from the two that a command always has.
PATTERN = re.compile(rf"\{{(?P<text>\{{{NAME}\}})\}}|(?:(?<!\$)|(?=\{{(?:input|language)\}}))\{{(?P<name>{NAME})\}}")
# These programs run the first argument after such an option as code.
CODE_OPTIONS = {
    r"(ba|da|z|k|a|c|tc|fi)?sh|python[\d.]*|su": r"-[a-zA-Z]*c[a-z]*|--command",
    r"perl|ruby|node|rscript": r"-[a-zA-Z]*[eEp]|--eval",
}
# These join all their arguments into a command for a shell. Windows runs a batch file through cmd.
JOINING = re.compile(r"ssh|cmd|powershell|pwsh|.+\.(bat|cmd)")


def names(templates: Iterable[str]) -> list[str]:
    return sorted({found["name"] for text in templates for found in PATTERN.finditer(text) if found["name"]})


def filled(template: str, values: Mapping[str, str]) -> str:
    """Fill the placeholders in one pass, so that braces in a value stay text. One with no value stays as it is."""
    return PATTERN.sub(lambda found: found["text"] or values.get(found["name"], found[0]), template)


def filled_terms(templates: Iterable[str], values: Mapping[str, str]) -> list[str]:
    """Fill a list of key terms, and drop those that a blank cell leaves empty."""
    return [term for each in templates if (term := filled(each, values)).strip() or term == each]


def code_in(command: Sequence[str]) -> list[str]:
    """Return the arguments that name the program, or that a shell or an interpreter would run."""
    code = [command[0]]
    for at, argument in enumerate(command):
        program, rest = PureWindowsPath(argument).name.lower().removesuffix(".exe"), command[at + 1 :]
        if JOINING.fullmatch(program):
            code += rest
        for option in (option for name, option in CODE_OPTIONS.items() if re.fullmatch(name, program)):
            for place, each in enumerate(rest):
                if re.fullmatch(option, each):
                    code += [later for later in rest[place + 1 :] if not later.startswith("-")][:1]
                    break
                if re.search(r"\.(py|sh|pl|rb|js|R)$|^-m$", each):  # the options after a script are its own
                    break
    return code
