"""Reading a user's text file."""

from pathlib import Path

from se_symbolic import limits
from se_symbolic.errors import InputError


def read_text(path: str | Path, most: int = limits.FILE_CHARACTERS) -> str:
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read(most + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    if len(text) > most:
        raise InputError(f"{path} is longer than the limit of {most:,} characters.")
    return text
