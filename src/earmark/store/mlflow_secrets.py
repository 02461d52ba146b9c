"""Keeping the password in MLFLOW_TRACKING_URI out of everything that is printed."""

import logging
import os
import re
from urllib.parse import quote, unquote

# Users paste passwords unescaped, so the login runs up to the last @.
LOGIN = re.compile(r"(?<=://)(?!/)(.*)@")
PARAMETER = re.compile(r"(?:password|passwd|pwd|token|secret)(?:=|%3D)(.+?)(?=[&;]|%3B|$)", re.IGNORECASE)
HIDDEN = "[password]"


def without_login(uri: str) -> str:
    """Return the URI without its user name and password."""
    return re.sub(r"(?<=://)[^/]*@", "", uri, count=1)


def hidden(text: str) -> str:
    """Return the text with the password masked, whether it appears as given, escaped or unescaped."""
    uri = os.environ.get("MLFLOW_TRACKING_URI", "")
    secrets = PARAMETER.findall(uri)
    if login := LOGIN.search(uri if "://" in uri else f"://{uri}"):
        # A login with no password is a token.
        name, _, password = login[1].partition(":")
        secrets.append(password or name)
    # A URL parser cuts an unescaped password at these characters, and quotes the parts in its errors.
    parts = {part for secret in secrets for part in (secret, *re.split(r"[/?#@]", secret)) if part}
    forms = {form for part in parts for form in (part, unquote(part), quote(unquote(part), safe=""))}
    if not forms:
        return text
    any_form = "|".join(map(re.escape, sorted(forms, key=len, reverse=True)))
    return re.sub(rf"(?:(?<![^\W_])|(?<=%\w\w))(?:{any_form})(?![^\W_])", HIDDEN, text, flags=re.IGNORECASE)


def hide_in_record(record: logging.LogRecord) -> bool:
    """Mask the password in a log record. This is a filter for MLflow's log handlers."""
    traceback = f"\n{logging.Formatter().formatException(record.exc_info)}" if record.exc_info else ""
    record.msg, record.args, record.exc_info = hidden(record.getMessage() + traceback), None, None
    return True
