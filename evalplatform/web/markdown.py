import threading
from functools import lru_cache

from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt

# Raw HTML is escaped and script links are refused. Images would tell another server who is rating.
_RENDERER = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")
# The parser builds its tables on first use, and a second thread would read them half built.
_parsing = threading.Lock()


@lru_cache(maxsize=512)
def render_markdown(text: str, inline: bool = False) -> SafeString:
    with _parsing:
        tokens = _RENDERER.parseInline(text) if inline else _RENDERER.parse(text)
    for token in tokens:
        if token.type in {"paragraph_open", "heading_open", "bullet_list_open", "ordered_list_open"}:
            token.attrSet("dir", "auto")
        for child in token.children or []:
            if child.type == "link_open":
                child.attrs.update(target="_blank", rel="noopener noreferrer")
    return mark_safe(_RENDERER.renderer.render(tokens, _RENDERER.options, {}))
