"""Keep every character of a user's names visible in a figure."""

from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text

_USUAL = "DejaVu Sans"


def legible(text: str) -> str:
    """A character that no installed font has is written as its code, such as <U+6B69>."""
    return "".join(c if c.isascii() or _family_with(c) else f"<U+{ord(c):04X}>" for c in text)


def add_fallbacks(figure: Figure) -> None:
    for label in figure.findobj(Text):
        if not (text := label.get_text()).isascii():
            label.set_fontfamily(
                list(dict.fromkeys([_USUAL, *filter(None, map(_family_with, text))]))
            )


@cache
def _family_with(character: str) -> str | None:
    if font_manager.get_font(font_manager.findfont(_USUAL)).get_char_index(ord(character)):
        return _USUAL
    # Matplotlib's own list of fonts is a cache, which misses those installed since.
    for path in _installed():
        with suppress(RuntimeError, OSError):  # a font that it cannot scale, such as emoji
            if (font := font_manager.get_font(path)).get_char_index(ord(character)):
                font_manager.fontManager.addfont(path)
                return font.family_name
    return None


@cache
def _installed() -> list[str]:
    return sorted(font_manager.findSystemFonts(), key=lambda path: ("bold" in path.lower(), path))
