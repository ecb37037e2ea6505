"""Markup and mail boilerplate, blanked out so that every other character keeps its offset."""

import html
import re

# Stands where markup was. It takes no room: "<b>bold</b>ly" reads as one word.
GAP = "\x00"

_BLOCK_TAGS = "p|br|div|li|ul|ol|tr|td|th|table|tbody|thead|h[1-6]|hr|blockquote|html|body|pre"
_INLINE_TAGS = "a|b|i|u|s|em|strong|span|font|img|sup|sub|small|code|mark|center|meta|link|svg"

_BREAKS = re.compile(
    rf"""
      <(script|style|head)\b[^<>]{{0,500}}>(?s:.{{0,20000}}?)</\1\s*>
    | <!--(?s:.{{0,5000}}?)-->
    | </?(?:{_BLOCK_TAGS})\b[^<>]{{0,500}}>
    | \[quote\b[^\]]{{0,100}}\](?s:.{{0,5000}}?)\[/quote\]
    | ^[ \t]*(?:>|&gt;).*(?=\n(?s:.*?)^[ \t]*[^\s>&])      # a quotation that is answered below
    | (?<=\n)On\ .{{5,120}}\ wrote:(?s:.*)
    | (?<=\n)-{{2,}}\ ?(?:Original\ Message\ ?-*)?\r?\n(?s:.*)
    | \bSent\ from\ my\ \w+(?:\ (?:phone|device|smartphone))?\.?
    | (?:^|(?<=[.!?]\ ))[ \t]*
      (?:(?:yours\ )?(?:sincerely|faithfully|truly)(?:\ yours)?|respectfully(?:\ submitted)?
        |(?:(?:best|kind|warm)\ )?regards|best(?:\ wishes)?|cheers|thanks|thank\ you|signed)
      (?:,?[ \t]*\r?\n(?:\s*(?-i:[A-Z0-9]\S*)(?:[ \t]+(?-i:[A-Z0-9]\S*)){{0,4}}(?<![.!?])$){{1,4}}
        |,[ \t]*(?:(?-i:[A-Z])[\w.'-]*\ ?){{1,3}})
      \s*\Z                                                  # a signature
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
    | ^[ \t]*(?:\#{{1,6}}[ \t]|>)
    | [\x00-\x08\x0e-\x1f\x7f\u200b\ufeff]
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_ENTITY = re.compile(r"&(?:[a-zA-Z]{2,8}|#\d{1,7}|#x[0-9a-fA-F]{1,6});")


def mask(text: str) -> str:
    """A text as long as `text`: blank lines for block markup and boilerplate, GAP for the rest."""
    text = _BREAKS.sub(lambda found: "\n" * len(found[0]), text)
    text = _GAPS.sub(lambda found: GAP * len(found[0]), text)
    return _ENTITY.sub(lambda found: html.unescape(found[0]).ljust(len(found[0]), GAP), text)
