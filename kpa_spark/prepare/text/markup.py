"""Markup, blanked out so that every other character keeps its offset."""

import html
import re

# Stands where markup was. It takes no room: "<b>bold</b>ly" reads as one word.
GAP = "\x00"

_BLOCK_TAGS = "p|br|div|li|ul|ol|tr|td|th|table|tbody|thead|h[1-6]|hr|blockquote|html|body|pre"
_INLINE_TAGS = "a|b|i|u|s|em|strong|span|font|img|sup|sub|small|code|mark|center|meta|link|svg"

_BREAKS = re.compile(
    rf"""
      <(script|style|head)\b[^<>]{{0,500}}>(?s:(?!<\1\b).){{0,20000}}?</\1\s*>
    | <!--(?s:(?!<!--).){{0,5000}}?-->
    | </?(?:{_BLOCK_TAGS})\b[^<>]{{0,500}}>
    | \[quote\b[^\]]{{0,100}}\](?s:.{{0,5000}}?)\[/quote\]
    | (?<=\n)-{{2,9}}\ ?Original\ Message\ ?-{{0,9}}\r?\n(?s:.*)      # a mail program's copy
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_GAPS = re.compile(
    rf"""
      </?(?:{_INLINE_TAGS})\b[^<>]{{0,1000}}>
    | \[/?(?:b|i|u|url|color|size)\b[^\]]{{0,300}}\]
    | \[(?=[^\[\]]{{1,200}}\]\([^()\s]+\)) | \]\([^()\s]{{1,1000}}\)      # a Markdown link's syntax
    | \b(?:https?://|www\.)[^\s<>]*[^\s<>.,;:!?)]
    | \*{{2,3}} | (?<!\w)__|__(?!\w) | ~~ | `+
    | (?<![\w*])\*(?=\w) | (?<=[\w.!?])\*(?![\w*])
    | ^[ \t]{{0,8}}\#{{1,6}}[ \t]
    | [\x00-\x08\x0e-\x1f\x7f\u200b\ufeff]
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
# Before a number, ">" means "over".
QUOTED = re.compile(
    rf"^(?P<mark>[ \t]{{0,8}}>(?![ {GAP}]{{0,4}}[\d$£€]))(?P<rest>.*)", re.MULTILINE
)
_ENTITY = re.compile(r"&(?:[a-zA-Z]{2,8}|#\d{1,7}|#x[0-9a-fA-F]{1,6});")


def mask(text: str) -> str:
    """A text as long as `text`: blank lines for block markup, GAP for the rest.

    Beside the writer's own lines, a quoted one keeps its ">" for the role model to see.
    """
    text = _BREAKS.sub(lambda found: "\n" * len(found[0]), text)
    text = _GAPS.sub(lambda found: GAP * len(found[0]), text)
    text = _ENTITY.sub(lambda found: html.unescape(found[0]).ljust(len(found[0]), GAP), text)
    if re.search(r"\w", QUOTED.sub("", text)):
        return text
    return QUOTED.sub(lambda found: GAP * len(found["mark"]) + found["rest"], text)
