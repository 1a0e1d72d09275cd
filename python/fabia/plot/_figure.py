"""The style of all plots. It is set per figure, so matplotlib's rcParams stay unchanged."""

import io
from typing import Any

from matplotlib import figure, font_manager
from matplotlib.colors import LinearSegmentedColormap

POSITIVE_COLOR, NEGATIVE_COLOR, TEXT_COLOR, MUTED_COLOR = "#c8501e", "#2166ac", "#1f2933", "#66707a"
DIVERGING_COLORMAP = LinearSegmentedColormap.from_list(
    "signed", [NEGATIVE_COLOR, "#f6f6f4", POSITIVE_COLOR]
)
SEQUENTIAL_COLORMAP = LinearSegmentedColormap.from_list("amount", ["#f6f6f4", TEXT_COLOR])
FIGURE_WIDTH = 6.4  # inches; the text stays legible when scaled to a phone screen

# matplotlib's default font has no Chinese, Japanese or Korean glyphs.
_FALLBACK_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "WenQuanYi Micro Hei",
    "WenQuanYi Zen Hei",
    "Arial Unicode MS",
    "Microsoft YaHei",
)


class Figure(figure.Figure):
    """Renders in a notebook without pyplot, which keeps a reference to every figure."""

    def _repr_png_(self, dpi: int = 100) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", dpi=dpi)
        return buffer.getvalue()


def create_figure(title: str, height: float, width: float = FIGURE_WIDTH) -> Figure:
    result = Figure((width, height), layout="constrained")
    result.suptitle(title, x=0.01, ha="left", color=TEXT_COLOR)
    return result


def create_placeholder(text: str) -> Figure:
    """Return a figure with only `text`, in place of an empty plot."""
    return create_figure(text, 0.5)


def get_literal_text_style() -> dict[str, Any]:
    """Return text properties that disable mathtext and TeX, for labels from user data."""
    installed = font_manager.get_font_names()
    fonts = ["sans-serif", *(font for font in _FALLBACK_FONTS if font in installed)]
    return {"parse_math": False, "usetex": False, "fontfamily": fonts}


def truncate_label(name: object, max_length: int) -> str:
    """Fit `name` on one line. Elide the middle, because a one-hot name ends in its category."""
    text = " ".join(str(name).split())
    tail_length = max_length // 3
    if len(text) <= max_length:
        return text
    return f"{text[: max_length - tail_length - 1]}…{text[-tail_length:]}"


def validate_model_type(model: object, expected: type, plot_name: str, fit_function: str) -> None:
    if not isinstance(model, expected):
        raise TypeError(
            f"plot.{plot_name} needs a {expected.__name__}, from {fit_function}, "
            f"not a {type(model).__name__}"
        )
