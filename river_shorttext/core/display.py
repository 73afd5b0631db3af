"""Showing users' text so that it stays text."""

import regex

_UNSAFE = regex.compile(r"[\p{Control}\p{Surrogate}\p{Bidi_Control}\u2028\u2029]")


def printable(value: object) -> str:
    """`value` on one line, with escapes for anything that could steer a terminal or not encode."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], str(value))
